"""`evenhand people`: what a saved model knows of its raters."""

from collections.abc import Callable
from typing import Annotated, Literal

from cyclopts import Parameter
lazy import polars as pl

from evenhand.cli.terminal import say, say_table
from evenhand.errors import EvenhandError
from evenhand.output.options import DEFAULTS, WriteOptions
from evenhand.words import many
lazy from evenhand.output import check_targets, shown, write_table
lazy from evenhand.people import People
lazy from evenhand.store import load

Topic = Literal[
    "clusters",
    "cluster-scores",
    "behaviour",
    "expertise",
    "preferences",
    "informed",
    "reweighted",
    "personal",
    "top",
    "similar",
    "newcomer",
]
_SIDE = "visits", "stated"
# The options that each topic needs, and those that it also takes.
_OPTIONS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "preferences": ((), ("user", *_SIDE)),
    "informed": ((), _SIDE),
    "reweighted": (("mix",), ("location", "aspect", *_SIDE)),
    "personal": (("user",), _SIDE),
    "top": (("user",), ("aspect",)),
    "similar": (("user",), ("aspect", *_SIDE)),
    "newcomer": (("votes",), ()),
}


def people(
    model: str,
    topic: Topic = "clusters",
    /,
    *,
    user: str | None = None,
    aspect: str | None = None,
    votes: str | None = None,
    mix: str | None = None,
    location: str | None = None,
    visits: str | None = None,
    stated: str | None = None,
    top: int = 10,
    output: Annotated[str | None, Parameter(name=("--output", "-o"))] = None,
    writing: Annotated[WriteOptions, Parameter(name="*")] = DEFAULTS,
) -> None:
    """Describe raters: clusters, behaviour, preferences, one user's top items.

    Parameters
    ----------
    model
        A file written by score --save.
    topic
        The table to make.
    user
        For personal, top, similar and preferences: whose.
    aspect
        For top, similar and reweighted, where the votes have aspects.
    votes
        For newcomer: a table of item and rating.
    mix
        For reweighted: shares of genres, such as Thai=1,Pizza=3.
    location
        For reweighted: whose voters. By default, the whole log's.
    visits
        A table of user, then item or else genre and location, and perhaps count.
    stated
        A table of user, preference (0 to 1), and genre, location or both.
    top
        How many rows to print, and how many top items to find.
    output
        Write the whole table to a file, a database URL, or - for standard output.
    """
    given = {"user": user, "aspect": aspect, "votes": votes, "mix": mix, "location": location}
    _check_options(topic, given | {"visits": visits, "stated": stated}, top)
    check_targets([output], [model, votes, visits, stated])
    table, notes = _table(load(model).people.given(visits=visits, stated=stated), topic, given, top)
    for note in notes:
        say(note, aside=output == "-")
    if output is None:
        part = table.head(top).drop("^p_.*$")
        say_table(part.columns, part.rows(), digits=2)
        if len(table) > top:
            say(f"These are {top:,} of {len(table):,} rows. Write them all with -o FILE.")
        return
    write_table(table, output, writing, name=topic.replace("-", "_"))
    if output != "-":
        say(f"Wrote {many(len(table), 'row')} to {shown(output)}.")


def _check_options(topic: str, given: dict[str, str | None], top: int) -> None:
    needed, allowed = _OPTIONS.get(topic, ((), ()))
    for name, value in given.items():
        if value is None and name in needed:
            raise EvenhandError(f"{topic} needs --{name}.")
        if value is not None and name not in needed + allowed:
            raise EvenhandError(f"--{name} has no bearing on {topic}. Leave it out.")
    if top < 1:
        raise EvenhandError("--top must be at least 1.")


def _table(
    people: People, topic: str, given: dict[str, str | None], top: int
) -> tuple[pl.DataFrame, list[str]]:
    """The table, and sentences to go before it."""
    user, aspect = given["user"], given["aspect"]
    if topic == "newcomer":
        new = people.newcomer_tables(given["votes"])
        place = f"Cluster {new.cluster}, with a chance of {new.chances[new.cluster]:.0%}"
        return new.items, [f"{place}. This rater: {new.traits['profile']}."]
    if topic == "reweighted":
        found = people.reweighted_tables(
            _shares(given["mix"] or ""), given["location"], aspect=aspect
        )
        moves = [
            f"{genre} {before:.0%} to {after:.0%} (asked: {target:.0%})"
            for genre, before, target, after in found.mix.rows()
            if target
        ]
        return found.items, [f"The voters' mix moved: {', '.join(moves)}."]
    makers: dict[str, Callable[[], pl.DataFrame]] = {
        "clusters": lambda: people.cluster_table,
        "cluster-scores": lambda: people.cluster_score_table,
        "behaviour": people.behaviour_table,
        "expertise": people.expertise_table,
        "preferences": lambda: people.preference_table(user),
        "informed": people.informed_table,
        "personal": lambda: people.personal_table(user),
        "top": lambda: people.top_table(user, top, aspect=aspect),
        "similar": lambda: people.similarity_table(user, aspect=aspect),
    }
    return makers[topic](), []


def _shares(mix: str) -> dict[str, float]:
    parts = [part.rpartition("=") for part in mix.split(",")]
    try:
        return {name.strip(): float(share) for name, _, share in parts}
    except ValueError:
        raise EvenhandError(f"--mix must look like Thai=1,Pizza=3, not {mix!r}.") from None
