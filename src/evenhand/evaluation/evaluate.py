"""`evenhand.evaluate`: every method on the user's own log."""

import math
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import polars as pl

from evenhand.errors import EvenhandError, check_choice
from evenhand.evaluation import verdict
from evenhand.evaluation.comparison import Comparison, compare_on_hidden, compare_with_truth
from evenhand.evaluation.folds import plan_hiding
from evenhand.evaluation.options import EvaluateOptions
from evenhand.evaluation.truth import read_truth
from evenhand.methods import NAMES
from evenhand.options import FitOptions
from evenhand.result.frames import Style
from evenhand.votes.options import ReadOptions
from evenhand.votes.read import Source, read_votes
from evenhand.votes.table import VoteLog


@dataclass(frozen=True, repr=False)
class Evaluation:
    """One comparison for each aspect, or just one."""

    comparisons: tuple[Comparison, ...]
    confidence: float
    style: Style

    @property
    def table(self) -> Any:
        """A row for each method, the smallest RMSE first. Each gain has its interval."""
        rows = []
        for comparison in self.comparisons:
            aspect = {} if comparison.aspect is None else {"aspect": comparison.aspect}
            for standing in comparison.standings:
                row: dict[str, Any] = aspect | asdict(standing)
                for name in ("gain_over_mean", "model_gain"):
                    span = row.pop(name) or {}
                    row[name] = span.get("value")
                    row |= {f"{name}_{end}": span.get(end) for end in ("low", "high")}
                rows.append(row)
        return self.style.handed_back(pl.DataFrame(rows))

    def summary(self) -> str:
        """What was measured and how the model did, in plain words."""
        parts = ([verdict.setting(one), *verdict.verdict(one)] for one in self.comparisons)
        return "\n\n".join("\n".join(lines) for lines in parts)

    def facts(self) -> dict[str, Any]:
        """Ready for JSON, which has no infinity: an endless number of votes is None."""

        def finite(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            return {name: None if value == math.inf else value for name, value in pairs}

        comparisons = [asdict(one, dict_factory=finite) for one in self.comparisons]
        return {"comparisons": comparisons, "confidence": self.confidence}

    def __repr__(self) -> str:
        return self.summary()


def evaluate(source: Source, **keywords: Any) -> Evaluation:
    """Compare the model with the usual formulas, on hidden votes or against `truth`.

    `source` is anything that `fit` takes. The keywords are the fields of `EvaluateOptions`,
    `FitOptions` and `ReadOptions`.
    """
    kinds = (ReadOptions, FitOptions, EvaluateOptions)
    names = [[field.name for field in fields(kind)] for kind in kinds]
    for keyword in keywords:
        check_choice("keyword", keyword, (name for own in names for name in own))
    reading, fitting, plan = ({k: keywords[k] for k in own if k in keywords} for own in names)
    return run_evaluation(
        source, ReadOptions(**reading), FitOptions(**fitting), EvaluateOptions(**plan)
    )


def run_evaluation(
    source: Source, reading: ReadOptions, fitting: FitOptions, plan: EvaluateOptions
) -> Evaluation:
    log = source if isinstance(source, VoteLog) else read_votes(source, reading)
    chosen = plan.methods if fitting.method == "model" else (*plan.methods, fitting.method)
    methods = list(dict.fromkeys(("model", "mean", *(chosen or NAMES))))
    truths = None if plan.truth is None else read_truth(plan.truth, log, reading)
    comparisons = []
    for code, part in enumerate(log.by_aspect()):
        aspect = log.aspect_ids[code] if log.aspect_ids else None
        try:
            if truths is None:
                hiding = plan_hiding(part, plan.keep, plan.enough)
                found = compare_on_hidden(part, hiding, methods, fitting, plan.rounds, plan.seed)
            else:
                found = compare_with_truth(part, truths[code], methods, fitting)
        except EvenhandError as error:
            if aspect is None:
                raise
            raise EvenhandError(f"For the aspect {aspect!r}: {error}") from error
        comparisons.append(replace(found, aspect=aspect))
    return Evaluation(tuple(comparisons), fitting.confidence, Style.of(source, log))
