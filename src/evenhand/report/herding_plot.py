"""The herding curve as a picture."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evenhand.files import written_whole
from evenhand.model.herding.finding import CAUSE_OPEN, STATED, Herding
from evenhand.report.style import ACCENT, MUTED


def draw_herding(axes: Axes, finding: Herding) -> None:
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


def write_curves(findings: dict[str, Herding], path: str) -> None:
    """One panel for each aspect, in the format that the path's ending names."""
    figure = Figure((6, 3.6 * len(findings)), layout="constrained")
    panels = figure.subplots(len(findings), squeeze=False)[:, 0]
    for axes, (aspect, finding) in zip(panels, findings.items(), strict=True):
        draw_herding(axes, finding)
        title = f"Herding{' in ' * bool(aspect)}{aspect}: {finding.verdict}"
        axes.set_title(title, parse_math=False, usetex=False)
    with written_whole(path) as scratch:
        figure.savefig(scratch, dpi=150)
