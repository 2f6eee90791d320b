"""Why a score is not the mean, and how sure a ranking is."""

import numpy as np

from evenhand.errors import EvenhandError
from evenhand.explain.explanation import Explanation, Step, Vote
from evenhand.explain.items import explain_items
from evenhand.explain.raters import explain_rater
from evenhand.explain.steps import item_steps
from evenhand.explain.subjects import fit_for, item_code, once, user_code
lazy from evenhand.result import Result

__all__ = ["Explanation", "Step", "Vote", "explain"]

_MOST_VOTES = 5


def explain(
    result: Result, item: object = None, *, user: object = None, aspect: str | None = None
) -> Explanation:
    """The steps from the plain mean to the score, for one item or one rater."""
    if (item is None) == (user is None):
        raise EvenhandError("Name either an item or a user to explain.")
    fitted = fit_for(result, aspect, "an explanation")
    if user is not None:
        return explain_rater(fitted, user_code(result.log, user), aspect, _MOST_VOTES)
    codes = np.array([item_code(fitted, item)])
    return next(explain_items(fitted, once(result, fitted, item_steps), codes, aspect, _MOST_VOTES))
