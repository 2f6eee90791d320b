"""The report's plots, as matplotlib figures. None of them touches pyplot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from evenhand.errors import EvenhandError
from evenhand.explain.items import LABELS
from evenhand.model.shards import nearest_level
from evenhand.report.figures import Picture, blank, finished, label_rows, legend
from evenhand.report.herding_plot import draw_herding
from evenhand.report.style import ACCENT, FAINT, INK, MUTED, PAPER, SERIES, WARM
from evenhand.report.view import View
from evenhand.result import Result
from evenhand.votes.table import Scale

MOST_POINTS, MOST_MOVERS = 1000, 12
MOST_BARS = 21


@dataclass(frozen=True)
class Plots:
    """Each method returns a new figure. Name the `aspect` where the log has several."""

    result: Result

    def top(self, count: int = 12, *, aspect: str | None = None) -> Figure:
        """The best items, with their intervals and plain means."""
        return self._drawn(top, aspect, "no item has a score", count)

    def movers(self, count: int = MOST_MOVERS, *, aspect: str | None = None) -> Figure:
        """The well-voted items whose scores lie furthest from their means."""
        return self._drawn(movers, aspect, "no score differs from its mean", count)

    def stars(self, *, aspect: str | None = None) -> Figure:
        """How many items show each level, by rounded mean and after the corrections."""
        return self._drawn(stars, aspect, "no item has a score")

    def scores(self, *, aspect: str | None = None) -> Figure:
        """Scores against plain means."""
        return self._drawn(scores, aspect, "no item has a score")

    def causes(self, *, aspect: str | None = None) -> Figure:
        """How far each step of an explanation moves the average item."""
        return self._drawn(causes, aspect, "only the model explains its scores")

    def raters(self, *, aspect: str | None = None) -> Figure:
        """A map of the trusted raters, coloured by cluster."""
        return self._drawn(raters, aspect, "the fit tells no raters apart")

    def genres(self, *, aspect: str | None = None) -> Figure:
        """What each genre adds to a score."""
        return self._drawn(groups, aspect, "the fit has no genre effects", "genre")

    def locations(self, *, aspect: str | None = None) -> Figure:
        """What each location adds to a score."""
        return self._drawn(groups, aspect, "the fit has no location effects", "location")

    def herding(self, *, aspect: str | None = None) -> Figure:
        """How much of a vote is the voter's own, by its place in line."""
        return self._drawn(herding, aspect, "the fit has no herding curve")

    def _drawn(
        self, draw: Callable[..., Picture | None], aspect: str | None, lack: str, *more: Any
    ) -> Figure:
        figure = draw(View.of(self.result, aspect), *more)
        if figure is None:
            raise EvenhandError(f"There is nothing to plot: {lack}.")
        return figure


def top(view: View, count: int) -> Picture | None:
    items = view.items.drop_nulls("score").head(count)
    if items.is_empty():
        return None
    axes = label_rows(items["name"])
    _intervals(axes, items["score"], items["low"], items["high"], [ACCENT] * len(items), "Score")
    _means(axes, items["mean"])
    legend(axes)
    return finished(axes, "Score")


def movers(view: View, count: int = MOST_MOVERS) -> Picture | None:
    items = view.movers.head(count).sort("move", descending=True, maintain_order=True)
    if items.is_empty():
        return None
    axes, rows = label_rows(items["name"]), np.arange(len(items))
    _means(axes, items["mean"])
    mean, score = items["mean"].to_numpy(), items["score"].to_numpy()
    for some, colour, label in (score > mean, ACCENT, "Up"), (score < mean, WARM, "Down"):
        if some.any():
            axes.hlines(rows[some], mean[some], score[some], colour, lw=2.5, alpha=0.45)
            axes.plot(score[some], rows[some], "o", color=colour, ms=6.5, label=label)
    legend(axes)
    return finished(axes, "From plain mean to score")


def stars(view: View) -> Picture | None:
    items, scale = view.items.drop_nulls("score"), view.scale
    if items.is_empty():
        return None
    series = {"Plain mean": ("mean", MUTED), "Score": ("score", ACCENT)}
    levels = np.array(scale.levels)
    if not 2 < len(levels) <= MOST_BARS:
        levels = np.linspace(scale.low, scale.high, 11)
    elif "display" in items:
        series["Display"] = "display", SERIES[2]
    axes, width = blank(), 0.8 / len(series)
    for k, (label, (column, colour)) in enumerate(series.items()):
        level = nearest_level(items[column].to_numpy().astype(float), Scale(tuple(levels)))
        places = np.arange(len(levels)) + width * (k + 0.5) - 0.4
        counts = np.bincount(level, minlength=len(levels))
        axes.bar(places, counts, 0.92 * width, color=colour, label=label)
    every = 1 + len(levels) // 12
    axes.set_xticks(range(0, len(levels), every), [f"{level:.3g}" for level in levels[::every]])
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.grid(axis="y", color=FAINT, lw=0.6)
    legend(axes)
    return finished(axes, "Nearest level", "Items")


def scores(view: View) -> Picture | None:
    items = _sample(view.items.drop_nulls("score"), "mean", "score")
    if items.is_empty():
        return None
    axes, ends = blank(), [view.scale.low, view.scale.high]
    axes.plot(ends, ends, color=FAINT, lw=1.2)
    few = items["votes"] < 10
    for some, colour, label in (few, WARM, "Under 10 votes"), (~few, ACCENT, "10 votes or more"):
        _dots(axes, items.filter(some), "mean", "score", colour, label)
    legend(axes)
    return finished(axes, "Plain mean", "Score")


def causes(view: View) -> Picture | None:
    sizes = {cause: size for cause, size in view.step_sizes.items() if view.say.shows(10 * size)}
    if not sizes:
        return None
    axes = label_rows([LABELS[cause] for cause in sizes], row_height=0.4)
    bars = axes.barh(range(len(sizes)), list(sizes.values()), 0.6, color=ACCENT)
    axes.bar_label(bars, fmt=f"%.{view.say.digits + 1}f", padding=4, color=INK)
    axes.margins(x=0.22)
    return finished(axes, "Average size of the step")


def raters(view: View) -> Picture | None:
    if view.known_raters.is_empty():
        return None
    upward = next((trait for trait in ("noise", "spread") if trait in view.terms), "votes")
    table, axes = _sample(view.known_raters, "offset", upward), blank(3.4)
    axes.axvline(0, color=FAINT, lw=1.2)
    clusters = table["cluster"].to_numpy()
    for cluster in np.unique(clusters):
        colour = SERIES[(cluster - 1) % len(SERIES)]
        _dots(axes, table.filter(cluster=cluster), "offset", upward, colour, f"Cluster {cluster}")
    if np.ptp(clusters):
        legend(axes)
    if upward == "votes":
        axes.set_yscale("symlog", linthresh=10)
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    words = {"noise": "Steady ← noise → erratic", "spread": "Narrow ← spread → wide"}
    return finished(axes, "Harsh ← points from the crowd → generous", words.get(upward, "Votes"))


def groups(view: View, kind: str) -> Picture | None:
    table = view.main_groups(kind)
    if table.is_empty():
        return None
    axes, low, high = label_rows(table["name"]), table["shift_low"], table["shift_high"]
    axes.axvline(0, color=MUTED, lw=0.8)
    colours = np.select([low > 0, high < 0], [ACCENT, WARM], MUTED).tolist()
    _intervals(axes, table["shift"], low, high, colours)
    return finished(axes, "Points added to a score")


def herding(view: View) -> Picture | None:
    if view.herding is None or not len(view.herding.position):
        return None
    axes = blank(2.8)
    draw_herding(axes, view.herding)
    axes.grid(axis="y", color=FAINT, lw=0.6)
    axes.legend(loc="lower left", frameon=False, labelcolor=INK)
    return finished(axes)


def _intervals(
    axes: Axes,
    middle: pl.Series,
    low: pl.Series,
    high: pl.Series,
    colours: Sequence[str],
    label: str | None = None,
) -> None:
    rows = np.arange(len(middle))
    axes.hlines(rows, low.to_numpy(), high.to_numpy(), colours, lw=4, alpha=0.35)
    axes.scatter(middle.to_numpy(), rows, 40, colours, linewidths=0, label=label, zorder=3)


def _means(axes: Axes, mean: pl.Series) -> None:
    look: dict[str, Any] = {"mfc": PAPER, "mec": MUTED, "ms": 6, "mew": 1.3, "zorder": 2.5}
    axes.plot(mean.to_numpy(), np.arange(len(mean)), "o", label="Plain mean", **look)


def _dots(axes: Axes, table: pl.DataFrame, x: str, y: str, colour: str, label: str) -> None:
    if len(table):
        axes.plot(
            *table.select(x, y).to_numpy().T, "o", color=colour, ms=4, mew=0, alpha=0.6, label=label
        )


def _sample(table: pl.DataFrame, *order: str) -> pl.DataFrame:
    """Sorted by what is drawn, so that the order of the points tells nothing of their ids."""
    table = table.sort(order)
    some = np.random.default_rng(0).permutation(len(table))[:MOST_POINTS]
    return table[np.sort(some)]
