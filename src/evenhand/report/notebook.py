"""Results in a notebook: plain HTML with no script, in the notebook's own colours."""

from evenhand.explain.wording import Wording
from evenhand.report.markup import TEMPLATES
lazy from evenhand.explain import Explanation
lazy from evenhand.result import Result

_TOP, _MOST_ASPECTS = 10, 6


def result_html(result: Result) -> str:
    table, log = result.item_table, result.log
    parts = [
        (aspect, (table if aspect is None else table.filter(aspect=aspect)), Wording(scale))
        for aspect, scale in zip(log.aspect_ids[:_MOST_ASPECTS] or [None], log.scales, strict=False)
    ]
    return TEMPLATES.get_template("notebook_result.html").render(
        sentences=result.summary().sentences, parts=parts, top=_TOP
    )


def explanation_html(explanation: Explanation) -> str:
    return TEMPLATES.get_template("notebook_explanation.html").render(why=explanation)
