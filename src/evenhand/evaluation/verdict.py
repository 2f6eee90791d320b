"""A comparison of methods in plain words."""

import math

from evenhand.evaluation.comparison import Comparison
from evenhand.evaluation.measures import Span
from evenhand.words import many


def setting(comparison: Comparison) -> str:
    """What was measured."""
    hiding, items = comparison.hiding, f"{comparison.items:,} items"
    opening = "Scored" if comparison.aspect is None else f"For {comparison.aspect}: scored"
    if hiding is None:
        return f"{opening} {items} from all their votes, and compared with their true scores."
    rounds = f" Done {comparison.rounds} times." if comparison.rounds > 1 else ""
    return (
        f"{opening} the {items} that have {hiding.enough} or more votes from"
        f" {many(hiding.keep, 'random vote')} each, and compared with the mean of their hidden"
        f" votes.{rounds}"
    )


def verdict(comparison: Comparison) -> list[str]:
    """How the model did beside the mean, and beside the best of the other formulas."""
    others = (s for s in comparison.standings if s.method not in ("model", "mean"))
    best = next(others, None)
    sentences = [_beside("the plain mean", comparison["mean"].model_gain)]
    if best is not None and best.rmse < comparison["mean"].rmse:
        sentences.append(_beside(f"the best formula, {best.method}", best.model_gain))
    match, gain = comparison.votes_to_match, comparison["mean"].model_gain
    if match is not None and gain is not None and match.low > 1 and gain.low > 0:
        sentences.append(_matching(match, comparison.votes_per_item))
    return sentences


def omissions(comparison: Comparison) -> list[str]:
    """The methods left out, gathered by reason."""
    by_reason: dict[str, list[str]] = {}
    for method, reason in comparison.skipped.items():
        by_reason.setdefault(reason.replace(f"{method} needs", "Needs"), []).append(method)
    return [f"Left out {', '.join(methods)}. {reason}" for reason, methods in by_reason.items()]


def percentages(gain: Span | None) -> str:
    return "" if gain is None else f"{gain.value:+.1%} ({gain.low:+.1%} to {gain.high:+.1%})"


def _beside(rival: str, gain: Span | None) -> str:
    if gain is None:
        return f"There is no gain to measure over {rival}: one of the two makes no error."
    if gain.low <= 0 <= gain.high:
        return f"This log cannot tell the model from {rival}."
    side = "below" if gain.value > 0 else "above"
    return f"The model's error is {abs(gain.value):.1%} {side} that of {rival}."


def _matching(times: Span, votes: float) -> str:
    if math.isinf(times.low):
        return "More votes would not bring the plain mean level with the model."
    if math.isinf(times.value):
        return f"To match the model, the plain mean needs at least {times.low:.1f} times the votes."
    upper = "or more" if math.isinf(times.high) else f"to {times.high:.1f}"
    return (
        f"To match the model, the plain mean needs {times.value:.1f} times the votes"
        f" ({times.low:.1f} {upper}): {times.value * votes:,.1f} an item instead of {votes:,.1f}."
    )
