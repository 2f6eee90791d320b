"""`evenhand evaluate`: is it better than the mean on my data, and by how much?"""

from typing import Annotated

from cyclopts import Parameter

from evenhand.cli.groups import Fitting, Reading
from evenhand.cli.terminal import say, say_json, say_table
from evenhand.evaluation.options import EvaluateOptions
from evenhand.options import FitOptions
from evenhand.votes.options import DEFAULTS
lazy from evenhand.evaluation import verdict
lazy from evenhand.evaluation.comparison import Comparison
lazy from evenhand.evaluation.evaluate import run_evaluation
lazy from evenhand.votes import describe
lazy from evenhand.votes.read import read_votes

_PLAN, _FITTING = EvaluateOptions(), FitOptions()


def evaluate(
    votes: list[str],
    /,
    *,
    plan: Annotated[EvaluateOptions, Parameter(name="*")] = _PLAN,
    fitting: Fitting = _FITTING,
    reading: Reading = DEFAULTS,
    json: bool = False,
) -> None:
    """Measure how much better than the mean the scores are on your log.

    Parameters
    ----------
    votes
        Files, a folder, a database URL, or - for standard input.
    json
        Print the same as JSON.
    """
    log = read_votes(votes, reading)
    evaluation = run_evaluation(log, reading, fitting, plan)
    if json:
        say_json({"read": describe.facts(log), **evaluation.facts()})
        return
    for sentence in describe.sentences(log):
        say(sentence)
    for comparison in evaluation.comparisons:
        say()
        _show(comparison, evaluation.confidence)


def _show(comparison: Comparison, confidence: float) -> None:
    say(verdict.setting(comparison))
    say()
    say_table(
        ["method", "RMSE", "rank correlation", "gain over the mean", "the model's gain over it"],
        [
            (
                standing.method,
                standing.rmse,
                standing.rank_correlation,
                verdict.percentages(standing.gain_over_mean),
                verdict.percentages(standing.model_gain),
            )
            for standing in comparison.standings
        ],
    )
    say()
    say(f"A gain is the share of RMSE saved, with its {100 * confidence:g}% interval.")
    for sentence in (*verdict.omissions(comparison), "", *verdict.verdict(comparison)):
        say(sentence)
