"""`evenhand plan`"""

from dataclasses import asdict, astuple

from evenhand.cli.terminal import say, say_json, say_table
lazy from evenhand.bandwagon import planning, theory
lazy from evenhand.bandwagon.checks import check_share
lazy from evenhand.bandwagon.schedules import parse_schedule


def plan(
    *,
    herding: str = "weak",
    error: float = 0.05,
    confidence: float = 0.95,
    p: float = 0.5,
    lambda_error: float = 0.1,
    items: int = 1,
    votes_per_bin: int | None = None,
    json: bool = False,
) -> None:
    """Work out how many thumbs an estimate needs, and how many an experiment to measure λ.

    Parameters
    ----------
    herding
        The bandwagon to plan for: none, weak, strong, A,B, geometric:C, power:K or list:1,0.8,...
    error
        How near to the true share of up votes an estimate must come.
    confidence
        How often it must come that near.
    p
        The true share of up votes. 0.5 needs the most votes.
    lambda_error
        How near to the true λ the experiment's curve must come, at each position.
    items
        How many items take part in the experiment.
    votes_per_bin
        Votes on each item in each bin. By default several sizes are shown.
    json
        Print the plan as JSON.
    """
    check_share("--lambda-error", lambda_error)
    schedule = parse_schedule(herding)
    needed = planning.votes_needed(schedule, error, p=p, confidence=confidence)
    sizes = planning.VOTES_PER_BIN if votes_per_bin is None else [votes_per_bin]
    experiments = planning.experiment_needed(
        schedule, lambda_error, items=items, votes_per_bin=sizes, p=p, confidence=confidence
    )
    verdict, floor = theory.consistency(schedule), theory.limit_variance(schedule, p) ** 0.5
    if json:
        say_json(
            {
                "herding": str(schedule),
                "consistent": asdict(verdict),
                "limit_sd_of_mean": floor,
                "estimators": [asdict(row) for row in needed],
                "experiments": [asdict(row) for row in experiments],
            }
        )
        return

    often = f"{confidence * 100:g}% of the time"
    say(f"Votes to come within ±{error:g} of p = {p:g}, {often}, with herding {schedule}:\n")
    rows = [
        (
            row.estimator,
            _count(row.votes),
            _count(row.guaranteed) if row.estimator in planning.ESTIMATORS else "",
        )
        for row in needed
    ]
    say_table(("estimator", "votes", "guaranteed for any p"), rows)
    say(f"\n{verdict}")
    if floor:
        say(f"The sample mean's standard deviation levels off at {floor:.3g}.")
    on = "1 item" if items == 1 else f"{items:,} items"
    say(f"\nExperiments on {on} that measure λ within ±{lambda_error:g}, {often}:\n")
    say_table(("votes per bin", "bins per item", "votes in all"), map(astuple, experiments))


def _count(votes: int | None) -> str:
    return "out of reach" if votes is None else f"{votes:,}"
