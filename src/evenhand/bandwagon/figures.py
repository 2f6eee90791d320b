"""The paper's Figures 2, 3 and 4, drawn from our runs."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evenhand.bandwagon.reproduction import CORRECTIONS, Band, Bands, P

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = {
    "mean": "#6b6b6b",
    "affine": "#0072b2",
    "affine-weighted": "#009e73",
    "mle": "#d55e00",
    "none": "#0072b2",
    "weak": "#009e73",
    "strong": "#d55e00",
    "selected": "#cc79a7",
    "inconsistent": "#e69f00",
}
_ESTIMATORS = {
    "affine": "Affine, equal weights",
    "affine-weighted": "Affine, weights λ",
    "mle": "Maximum likelihood",
}
_SETTINGS = {
    "none": "No bandwagon: λ = 1",
    "weak": r"Weak: $\lambda_i = 0.6 + 0.4 \cdot 0.9^{i-1}$",
    "strong": r"Strong: $\lambda_i = 0.1 + 0.9 \cdot 0.95^{i-1}$",
    "misestimated": r"Strong, taken for $0.33 + 0.67 \cdot 0.92^{i-1}$",
}
_KEY = "Lines: the average over runs. Bands: the middle 90% of runs. Dotted: the truth, p = 0.4."


def figures(bands: Bands) -> dict[str, Figure]:
    return {
        "figure-2": _figure_2(bands),
        "figure-3": _figure_3(bands),
        "figure-4": _figure_4(bands),
    }


def _figure_2(bands: Bands) -> Figure:
    figure, panels = _grid("Bias and consistency are different things", 3, 1, (8, 7.5))
    titles = {
        "none": "Unbiased and consistent: independent votes",
        "selected": "Biased and inconsistent: up votes are recorded 1.5 times as often",
        "inconsistent": r"Unbiased and inconsistent: a bandwagon with $\lambda_i = 0.9^{i-1}$",
    }
    for (axes,), (setting, title) in zip(panels, titles.items(), strict=True):
        _draw(axes, bands[setting, "mean"], _COLOURS[setting])
        axes.set_title(title, loc="left", fontsize=10)
        axes.set(ylim=(0, 1), ylabel="Sample mean")
    return figure


def _figure_3(bands: Bands) -> Figure:
    figure, panels = _grid("A bandwagon slows the sample mean down", 3, 1, (8, 7.5))
    for (axes,), setting in zip(panels, ("none", "weak", "strong"), strict=True):
        band = bands[setting, "mean"]
        _draw(axes, band, _COLOURS[setting])
        axes.set_title(_SETTINGS[setting], loc="left", fontsize=10)
        axes.set(ylim=(0.1, 0.7), ylabel="Sample mean")
        for error, style in ((0.05, "-"), (0.01, "--")):
            n = band.within(error)
            if n is None:
                words = f"not within {error} by {band.n[-1]:,} votes"
                axes.text(0.99, 0.93, words, transform=axes.transAxes, ha="right", fontsize=9)
                break
            axes.axvline(n, color="black", linestyle=style, linewidth=0.9)
            words = f" within {error}\n from {n:,}"
            axes.text(n, 0.97, words, transform=axes.get_xaxis_transform(), va="top", fontsize=9)
    return figure


def _figure_4(bands: Bands) -> Figure:
    figure, panels = _grid("Three corrections beside the sample mean", 3, 3, (12.5, 9))
    for row, setting in zip(panels, ("weak", "strong", "misestimated"), strict=True):
        for axes, name in zip(row, CORRECTIONS, strict=True):
            _draw(axes, bands[setting, "mean"], _COLOURS["mean"], "Sample mean")
            _draw(axes, bands[setting, name], _COLOURS[name], _ESTIMATORS[name])
            axes.set_title(_SETTINGS[setting], loc="left", fontsize=10)
            axes.legend(loc="upper right", frameon=False, fontsize=9)
        row[0].set(ylim=(-0.15, 1.05), ylabel="Estimate")
    return figure


def _grid(
    title: str, rows: int, columns: int, inches: tuple[float, float]
) -> tuple[Figure, list[list[Axes]]]:
    figure = Figure(inches, dpi=140, layout="constrained")
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
    figure.suptitle(title, fontweight="bold")
    figure.supxlabel(_KEY, fontsize=9, color="#444444")
    for axes in np.ravel(panels):
        axes.set_xscale("log")
        axes.margins(x=0)
        axes.axhline(P, color="black", linestyle=":", linewidth=1, zorder=3)
        axes.spines[["top", "right"]].set_visible(False)
    for axes in panels[-1]:
        axes.set_xlabel("Votes")
    return figure, panels.tolist()


def _draw(axes: Axes, band: Band, colour: str, label: str | None = None) -> None:
    axes.fill_between(band.n, band.low, band.high, color=colour, alpha=0.2, linewidth=0)
    axes.plot(band.n, np.transpose([band.low, band.high]), color=colour, linewidth=0.6)
    axes.plot(band.n, band.mean, color=colour, linewidth=2, label=label)
