"""Finding the votes in a sheet: from its columns to a frame with a column per role."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from evenhand.errors import EvenhandError
from evenhand.votes.answers import is_answer, is_missing
from evenhand.votes.cells import as_text, column, text_of
from evenhand.votes.options import ReadOptions
from evenhand.votes.roles import (
    NAMES,
    column_named,
    key_of,
    match_roles,
    stated_columns,
    words_of,
)
from evenhand.votes.sheet import LINE, SURPLUS, Sheet, listed, quoted, stem_of
from evenhand.words import many
lazy from evenhand.votes.wide import arrange_wide

_NOT_A_VOTE = frozenset(
    "average avg mean median count counts num number n total date time timestamp id weighted "  # noqa: SIM905
    "predicted true previous old imdb text comment reason scale max min".split()
)
ROW_NUMBER = "the row number"

_ASIN, _AMAZON_USER = r"^(B[0-9A-Z]{9}|\d{9}[\dX])$", r"^A[0-9A-Z]{10,}$"


@dataclass(frozen=True)
class Arranged:
    """A sheet with a row per vote, and columns named by their roles."""

    sheet: Sheet  # the roles, LINE, and perhaps SURPLUS
    columns: dict[str, str]  # role -> where it came from
    assumptions: tuple[str, ...] = ()
    scale: Any = None  # where the kind of export settles it
    is_one_rater: bool = False


@dataclass
class Plan:
    """What is known so far of a sheet's columns."""

    roles: dict[str, str] = field(default_factory=dict)  # all but the rating
    ratings: list[str] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)


def arrange(sheet: Sheet, options: ReadOptions) -> Arranged:
    if not sheet.names:
        raise EvenhandError(f"{sheet.name} is empty.")
    if options.columns is None and (export := _personal_export(sheet)):
        return export
    plan = _plan(sheet, options)
    if "item" not in plan.roles and list(map(key_of, plan.ratings)) == ["votedup"]:
        return _steam_export(sheet, plan)
    if options.layout == "long" or (options.layout == "auto" and _is_long(plan, sheet)):
        return long_form(sheet, plan)
    return arrange_wide(sheet, plan, options)


def _is_long(plan: Plan, sheet: Sheet) -> bool:
    return not sheet.has_header or ("item" in plan.roles and bool(plan.ratings))


def _steam_export(sheet: Sheet, plan: Plan) -> Arranged:
    """Steam gives a game's reviews without naming the game."""
    game = pl.lit(stem_of(sheet.name)).alias("the file name")
    plan.roles["item"] = "the file name"
    plan.assumptions.append("No column names the game, so each file is one game.")
    return long_form(sheet.changed(lambda rows: rows.with_columns(game)), plan)


def _plan(sheet: Sheet, options: ReadOptions) -> Plan:
    stated = stated_columns(options.columns)
    order = stated.in_order
    plan = Plan()
    if not order and not stated.by_name and not sheet.has_header:
        if options.layout not in ("auto", "long"):
            return plan
        order = _usual_order(sheet)
        plan.assumptions.append(
            f"There is no header, so the columns were taken as {', '.join(filter(None, order))}. "
            "--columns gives another order."
        )
    if len(order) > len(sheet.names):
        raise EvenhandError(
            f"--columns lists {len(order)} columns, but {sheet.name} has {len(sheet.names)}."
        )
    pairs = [(role, name) for role, name in zip(order, sheet.names, strict=False) if role]
    for role, names in stated.by_name.items():
        pairs += [(role, column_named(name, sheet.names, sheet.name)) for name in names]
    plan.roles = {role: name for role, name in pairs if role != "rating"}
    plan.ratings = [name for role, name in pairs if role == "rating"]
    if not order:
        _add_usual_names(plan, sheet, set(stated.by_name))
    return plan


def _add_usual_names(plan: Plan, sheet: Sheet, settled: set[str]) -> None:
    free = [name for name in sheet.names if name not in (*plan.roles.values(), *plan.ratings)]
    wanted = {role: names for role, names in NAMES.items() if role not in settled}
    keys = {key_of(name): name for name in free}
    if "title" in wanted and keys.keys() & {"text", "body", "review", "reviewtext", "comment"}:
        wanted["title"] = wanted["title"][:-2]  # a plain "title" is then the review's own
    if "user" in wanted and keys.keys() & set(NAMES["item"][:-2]):
        wanted["user"] += ("author",) * ("title" not in keys and "book" not in keys)
    found = match_roles(free, wanted)
    if key_of(found.get("title", "")) == "name":  # as likely the rater's as the item's
        plan.assumptions += [
            f"The column {quoted(found['title'])} was not used. If it names the rater, "
            f"add --columns user={found['title']}."
        ] * ("user" not in found and "user" not in settled)
        del found["title"]
    for role in ("item", "user", "rating"):
        if role in found:
            twins = [n for n in free if key_of(n.removesuffix(" (2)")) == key_of(found[role])]
            if len(twins) > 1:
                raise EvenhandError(
                    f"{sheet.name} has two {role} columns, {listed(twins)}. "
                    f'Choose one with --columns "{role}={twins[1]}".'
                )
    main = found.pop("rating", None)
    plan.roles |= found
    if "rating" not in settled:
        plan.ratings = [main] if main else []
        if "aspect" not in plan.roles:
            plan.ratings += _more_ratings(sheet, [n for n in free if n not in found.values()], main)


def _more_ratings(sheet: Sheet, names: list[str], main: str | None) -> list[str]:
    """Columns such as `food_rating`."""
    marks = {"rating", "stars"} | (set() if main else {"score", "vote", "grade"})
    return [
        name
        for name in names
        if name != main
        and marks & (words := set(words_of(name)))
        and not words & _NOT_A_VOTE
        and not any(map(str.isdecimal, words))  # "5 stars" counts votes, "rating 2" is a rater
        and not (main and key_of(name.partition(".")[0]) in NAMES["item"] + NAMES["user"])
        and not (main and words & {*NAMES["item"], *NAMES["user"]} - {"place", "product"})
        and holds_answers(sheet.sample[name])
    ]


def holds_answers(cells: pl.Series) -> bool:
    """Whether most filled cells are answers. One typo must not hide a column."""
    if cells.dtype.is_nested() or cells.dtype.is_temporal() or cells.dtype == pl.Object:
        return False
    filled = [cell for cell in text_of(cells).drop_nulls().head(200) if not is_missing(cell)]
    return 2 * sum(map(is_answer, filled)) > len(filled)


def _usual_order(sheet: Sheet) -> tuple[str, ...]:
    filled = [k for k, name in enumerate(sheet.names) if sheet.sample[name].count()] or [0]
    used = sheet.names[filled[0] : filled[-1] + 1]
    if len(used) < 2 or len(used) > 4:
        raise EvenhandError(
            f"{sheet.name} has no header and {many(len(used), 'column')}. Say what they are, as in "
            "--columns user,item,-,rating, or add --layout survey or --layout matrix for a grid. "
            "If the fields were not split, add --separator."
        )
    order = ["item", "rating"] if len(used) == 2 else ["user", "item", "rating", "time"]
    first, second = (text_of(sheet.sample[name]).drop_nulls() for name in used[:2])
    if (
        len(used) > 2
        and first.str.contains(_ASIN).all()
        and second.str.contains(_AMAZON_USER).all()
    ):
        order[:2] = "item", "user"
    roles = dict(zip(used, order, strict=False))
    return tuple(roles.get(name, "") for name in sheet.names)


def missing_column(sheet: Sheet, role: str, more: str = "") -> EvenhandError:
    return EvenhandError(
        f"{sheet.name} has no {role} column. It has {listed(sheet.names)}. "
        f"Name the right one with --columns {role}=NAME{more}."
    )


def role_columns(sheet: Sheet, roles: dict[str, str]) -> list[pl.Expr]:
    """The columns that carry over to each vote, under the names of their roles."""
    chosen = {role: column(name) for role, name in roles.items()}
    if "time" in roles and (day := _date_beside_clock(sheet, roles["time"])):
        parts = [column(day).cast(pl.String).str.strip_suffix(" 00:00:00")]
        parts.append(chosen["time"].cast(pl.String).str.strip_prefix("1899-12-31 ").fill_null(""))
        chosen["time"] = pl.concat_str(parts, separator=" ")
    kept = [name for name in (LINE, SURPLUS) if name in sheet.frame.collect_schema()]
    return [cells.alias(role) for role, cells in chosen.items()] + [pl.col(name) for name in kept]


def _date_beside_clock(sheet: Sheet, time: str) -> str | None:
    day = next((name for name in sheet.names if key_of(name) == "date" and name != time), None)
    if day is None:
        return None
    clocks = text_of(sheet.sample[time]).drop_nulls()
    return day if clocks.str.contains(r"^\s*(1899-12-31 )?\d{1,2}:\d\d").all() else None


def long_form(sheet: Sheet, plan: Plan) -> Arranged:
    """A row is a vote, or with several rating columns one vote on each aspect."""
    if "item" not in plan.roles or not plan.ratings:
        raise missing_column(sheet, "rating" if "item" in plan.roles else "item")
    carried = role_columns(sheet, plan.roles)
    columns = {**plan.roles, "rating": ", ".join(plan.ratings)}
    assumptions = list(plan.assumptions)
    if len(plan.ratings) == 1:
        votes = sheet.changed(lambda rows: rows.select(*carried, rating=column(plan.ratings[0])))
    elif "aspect" in plan.roles:
        raise EvenhandError("Give either an aspect column or several rating columns, not both.")
    else:
        votes = stacked(sheet, carried, {name: name for name in plan.ratings}, "aspect")
        columns["aspect"] = "the column names"
        assumptions.append(
            f"Each of the columns {listed(plan.ratings)} was taken as an aspect. "
            "--columns rating=NAME reads only one."
        )
    return Arranged(votes, columns, tuple(assumptions), _own_order(sheet, plan.ratings))


def _own_order(sheet: Sheet, ratings: list[str]) -> list[str] | None:
    """An Enum lists its words in order, unless they are ones whose order is known."""
    kind, *others = {sheet.schema[name] for name in ratings}
    if others or not isinstance(kind, pl.Enum):
        return None
    words = [word for word in kind.categories if not is_missing(word)]
    return None if all(map(is_answer, words)) else words


def stacked(sheet: Sheet, carried: list[pl.Expr], labels: dict[str, str], role: str) -> Sheet:
    """A row for each cell of some columns, with the column's label as its `role`."""
    cells = [as_text(column(n), sheet.schema[n]).alias(str(k)) for k, n in enumerate(labels)]
    index = [expression.meta.output_name() for expression in carried]
    value = "count" if role == "rating" else "rating"
    names = pl.Series(list(labels.values()), dtype=pl.String)
    return sheet.changed(
        lambda rows: (
            rows.select(*carried, *cells)
            .unpivot(index=index, variable_name=role, value_name=value)
            .with_columns(pl.lit(names).gather(pl.col(role).cast(pl.UInt32)).alias(role))
        )
    )


def _personal_export(sheet: Sheet) -> Arranged | None:
    """Goodreads, Letterboxd and IMDb give each person a file, and their own meaning to 0."""
    name = {key_of(name): name for name in sheet.names}

    def text(key: str) -> pl.Expr:
        return as_text(column(name[key]), sheet.schema[name[key]]).replace("", None)

    scale: tuple[float, float]
    dates: tuple[str, ...]
    if {"bookid", "myrating"} <= name.keys():
        site, scale, dates = "Goodreads", (1, 5), ("dateread", "dateadded")
        roles = {"item": "bookid", "rating": "myrating", "title": "title"}
    elif {"letterboxduri", "name", "year", "rating"} <= name.keys():
        site, scale, dates = "Letterboxd", (0.5, 5), ("watcheddate", "date")
        roles = {"item": "name", "rating": "rating"}
    elif {"const", "yourrating"} <= name.keys():
        site, scale, dates = "IMDb", (1, 10), ("daterated",)
        roles = {"item": "const", "rating": "yourrating", "title": "title", "genre": "genres"}
    else:
        return None
    columns = {role: name[key] for role, key in roles.items() if key in name}
    mended = []
    if site == "Letterboxd":  # a diary's links lead to its entries, not to the films
        film = pl.format("{} ({})", text("name"), text("year")).fill_null(text("name"))
        mended.append(film.alias(name["name"]))
    if times := [key for key in dates if key in name]:
        columns["time"] = name[times[0]]
        mended.append(pl.coalesce(map(text, times)).alias(columns["time"]))
    carried = role_columns(sheet, columns)
    votes = sheet.changed(lambda rows: rows.with_columns(mended).select(carried))
    said = f"This is an export from {site}: each file is one rater, and 0 means unrated."
    return Arranged(votes, columns, (said,), scale, is_one_rater=True)
