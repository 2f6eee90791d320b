"""The herding curve as a picture."""

from typing import TYPE_CHECKING

from evenhand.model.herding.finding import CAUSE_OPEN, STATED, Herding
from evenhand.report.style import ACCENT, MUTED

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_herding(axes: "Axes", finding: Herding) -> None:
    """λ by position, with the range that the votes leave open."""
    position, is_open = finding.position, finding.verdict == CAUSE_OPEN
    axes.axhline(1, color=MUTED, linewidth=0.8, linestyle=":")
    if len(position):
        label = "if herding is the cause" if is_open else finding.verdict
        axes.plot(position, finding.own, "--" if is_open else "-", color=ACCENT, label=label)
        if finding.verdict != STATED:
            band = f"not ruled out ({finding.confidence * 100:g}%)"
            ends = finding.own_low, finding.own_high
            axes.fill_between(position, *ends, color=ACCENT, alpha=0.2, linewidth=0, label=band)
        axes.set_xscale("log")
        axes.set_xlim(1, position[-1])
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.tick_params(axis="x", which="minor", labelbottom=False)
        axes.legend(loc="lower left", frameon=False)
    axes.set(ylim=(0, 1.04), xlabel="Vote number on an item", ylabel="Share of own opinion (λ)")
