"""Putting the page together."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from evenhand import progress
from evenhand.report import plots
from evenhand.report.figures import Picture, inline_svg
from evenhand.report.findings import Finding, findings, herding_verdict
from evenhand.report.listing import Listing, listing
from evenhand.report.markup import TEMPLATES
from evenhand.report.view import View, clipped
from evenhand.words import many
lazy from evenhand.result import Result

MOST_BYTES = 4_900_000
_MOST_ASPECTS = 6
_SLACK = 2000  # for each aspect: the frame of its JSON, and the counts in the text
_PLOTS: dict[str, tuple[Callable[[View], Picture | None], str]] = {
    "movers": (plots.movers, "The biggest movers"),
    "stars": (plots.stars, "Stars before and after"),
    "scores": (plots.scores, "Score against plain mean"),
    "causes": (plots.causes, "What moves the scores"),
    "raters": (plots.raters, "The rater map"),
    "genres": (lambda view: plots.groups(view, "genre"), "Genres"),
    "locations": (lambda view: plots.groups(view, "location"), "Locations"),
    "herding": (plots.herding, "The herding curve"),
}


@dataclass(frozen=True)
class _Part:
    """The page's sections for one aspect."""

    view: View
    findings: list[Finding]
    plots: dict[str, tuple[str, str]]  # by name: the heading and the SVG


def page_html(result: Result, name_raters: bool, title: str | None) -> str:
    progress.step("Writing the report")
    aspects = result.log.aspect_ids[:_MOST_ASPECTS] or (None,)
    parts = [_part(View.of(result, aspect), k) for k, aspect in enumerate(aspects)]
    summary, script = result.summary(), _asset("page.js")
    # The reader has no use for the sender's folders.
    sources = {source: PurePath(source).name for source in summary.facts["sources"]}
    sentences = summary.sentences
    for source, name in sources.items():
        sentences = [sentence.replace(source, name) for sentence in sentences]
    if title is None:
        title = f"Scores from {name}" if len(sources) == 1 and "." in name else "Scores"
    context: dict[str, Any] = {
        "title": title,
        "result": result,
        "parts": parts,
        "facts": summary.facts,
        "sentences": sentences,
        "name_raters": name_raters,
        "alias": str if name_raters else _pseudonyms(),
        "style": _asset("page.css"),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "limits": plots,
        "clipped": clipped,
        "many": many,
        "count": "{:,.0f}".format,
        "when": _when,
        "herding_verdict": herding_verdict,
    }
    template = TEMPLATES.get_template("page.html")
    frame = template.render(context, listings=[Listing("", 0)] * len(parts))
    budget = (MOST_BYTES - len(frame.encode("utf-8", "replace"))) // len(parts) - _SLACK
    return template.render(context, listings=[listing(p.view, budget, name_raters) for p in parts])


def _part(view: View, index: int) -> _Part:
    drawn = {
        name: (heading, inline_svg(figure, f"{name}{index}", heading))
        for name, (draw, heading) in _PLOTS.items()
        if (figure := draw(view)) is not None
    }
    return _Part(view, findings(view), drawn)


def _asset(name: str) -> str:
    return (files("evenhand.report") / "templates" / name).read_text("utf-8")


def _pseudonyms() -> Callable[[str], str]:
    """Raters are numbered as the page mentions them, so no guess at an id can be checked."""
    names: dict[str, str] = defaultdict(lambda: f"Rater {len(names) + 1}")
    return names.__getitem__


def _when(start: datetime | float, end: datetime | float) -> str:
    ends = (f"{t:%Y-%m-%d}" if isinstance(t, datetime) else f"{t:g}" for t in (start, end))
    return " to ".join(dict.fromkeys(ends))
