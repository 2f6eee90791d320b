"""Showing a result: as one HTML page, as matplotlib figures and in a notebook."""

from os import PathLike

from evenhand.files import written_whole
lazy from evenhand.report.page import page_html
lazy from evenhand.result import Result


def write_report(
    result: Result,
    path: str | PathLike[str],
    *,
    name_raters: bool = False,
    title: str | None = None,
) -> None:
    """Write one self-contained page. Raters get pseudonyms unless `name_raters` is set."""
    with written_whole(path) as scratch:
        scratch.write_bytes(page_html(result, name_raters, title).encode("utf-8", "replace"))
