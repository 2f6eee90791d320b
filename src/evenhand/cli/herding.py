"""`evenhand herding`: is there a bandwagon here, and how strong?"""

from evenhand.cli.groups import Reading
from evenhand.cli.terminal import say, say_json, say_table
from evenhand.errors import EvenhandError
from evenhand.options import FitOptions
from evenhand.votes.options import DEFAULTS
lazy from evenhand.model.herding.finding import NONE_FOUND, Herding
lazy from evenhand.output import check_targets
lazy from evenhand.report.herding_plot import write_curves
lazy from evenhand.scoring import fit_model
lazy from evenhand.votes import describe
lazy from evenhand.votes.read import read_votes
lazy from evenhand.votes.table import VoteLog

_EVIDENCE = {
    "worlds": "voters follow their own world's average",
    "shown": "votes follow leaps of the average shown",
    "rounding": "votes are drawn to the rounded average",
    "order": "the best herding curve explains the order",
    "clinging": "the part of that which drift cannot mimic",
    "drift": "drift and early fans explain the order",
    "echo": "a vote resembles the one before it",
}


def herding(
    votes: list[str],
    /,
    *,
    plot: str | None = None,
    json: bool = False,
    blind: tuple[str, ...] = (),
    confidence: float = 0.95,
    without: tuple[str, ...] = (),
    reading: Reading = DEFAULTS,
) -> None:
    """Look for a bandwagon, and measure it.

    Parameters
    ----------
    votes
        Files, a folder, a database URL, or - for standard input. The log needs times.
    plot
        Draw the curve in this .png, .svg or .pdf file.
    json
        Print the same as JSON.
    blind
        Worlds whose voters saw no average, as controls.
    confidence
        Of the range around the curve.
    without
        Terms of the model to switch off, as for score.
    """
    options = FitOptions(blind=blind, confidence=confidence, without=without)
    if "herding" in options.without:
        raise EvenhandError("--without herding leaves this command nothing to do.")
    if plot is not None:
        if not plot.lower().endswith((".png", ".svg", ".pdf")):
            raise EvenhandError(f"--plot must name a .png, .svg or .pdf file, not {plot}.")
        check_targets([], [votes, reading.items], others=[plot])
    log = read_votes(votes, reading)
    if log.votes.time is None:
        raise EvenhandError(
            "Finding herding needs a time column, since row order is not time. A counter will do."
        )
    found = {}
    for aspect, part in zip(log.aspect_ids or ("",), log.by_aspect(), strict=True):
        one = fit_model(part, options).findings.get("herding")
        found[aspect] = one if isinstance(one, Herding) else Herding(NONE_FOUND)
    if plot is not None:
        write_curves(found, plot)
    if json:
        facts = {aspect: one.facts(log) for aspect, one in found.items()}
        say_json(
            {"read": describe.facts(log), **({"fits": facts} if log.aspect_ids else facts[""])}
        )
        return
    for sentence in describe.sentences(log):
        say(sentence)
    for aspect, one in found.items():
        say(f"\nAspect {aspect}:" if log.aspect_ids else "")
        _show(one, log)
    if plot is not None:
        say(f"\nWrote the curve to {plot}.")


def _show(found: Herding, log: VoteLog) -> None:
    for sentence in found.sentences(log):
        say(sentence)
    if not found.evidence:
        return
    say()
    rows = [(_EVIDENCE[name], float(gain)) for name, gain in found.evidence.items()]
    say_table(["Evidence that", "log-likelihood ratio"], rows, digits=1)
    say("A ratio of 5 is convincing. For curves that make votes cling, 2.2 can widen intervals.")
    if abs(found.narrowing - 1) >= 0.05:
        say(f"Late votes have {found.narrowing:.2f} times the variance of the first.")
    if found.evidence["echo"] >= 5:
        say(f"Neighbouring votes have a correlation of {found.echo:.2f}.")
    say()
    if found.schedule != "none":
        condition = "" if found.corrects else "If herding is the cause, "
        say(f"{condition}λ = A + (1-A)·B^(i-1) with A,B = {found.schedule}.")
    curve = zip(
        found.position.astype(int).tolist(), found.own, found.own_low, found.own_high, strict=True
    )
    say_table(["vote", "λ", "low", "high"], curve, digits=2)
    say(
        "λ is the share of a vote that is the voter's own opinion. Low and high span the curves"
        f" that the votes do not rule out, at {found.confidence * 100:g}%."
    )
