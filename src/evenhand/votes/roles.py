"""Which column plays which role: by its usual names, or as the user says."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from evenhand.errors import EvenhandError, check_choice
from evenhand.votes.sheet import listed, quoted

_THINGS = """item movie film product business place restaurant hotel book app game song track paper
    submission stimulus video clip course listing beer anime joke recipe task object seller"""
_PEOPLE = """user rater reviewer voter respondent participant worker annotator judge listener
    assessor observer evaluator customer member student subject person"""


def _names(*lists: str) -> tuple[str, ...]:
    return tuple(name for names in lists for name in names.split())


def _each(nouns: str, *endings: str) -> str:
    return " ".join(noun + ending for ending in endings for noun in nouns.split())


# Earlier names win, so `business_id` is the item and `name` is then free to be its title.
NAMES = {
    "item": _names(
        "item itemid parentasin asin",
        _each(_THINGS, "id", ""),
        "sku isbn imdbid tconst const beerbeerid ratingstimulus",
        "pvs filename file question condition system target",
        _each(_THINGS, "name", "title"),
        "items title name",
    ),
    "user": _names(
        "user userid",
        _each(_PEOPLE, "id", ""),
        "authorsteamid steamid authorid",
        _each(_PEOPLE, "name"),
        "users profilename reviewprofilename sessionuuid",
        "responseid email emailaddress yourname",
    ),
    "rating": _names(
        "rating myrating yourrating userrating stars starrating overall overallrating votedup vote",
        "reviewrating reviewscore reviewoverall ratingscore",
        "score ratings star grade opinionscore answer",
        "response thumbs thumb liked recommended label value",
    ),
    "time": _names(
        "timestamp unixreviewtime datetime time createdat timestampcreated ratedat votedat",
        "submittedat reviewedat date reviewtime reviewdate ratingdate daterated recordeddate",
        "created updatedat timestampupdated enddate completiontime ts at",
    ),
    "genre": _names("genre genres category categories cuisine cuisines productcategory"),
    "location": _names("location city region"),
    "title": _names(_each(_THINGS, "title", "name"), "title name"),
    "world": _names("world worldid"),
    "shown": _names("shown shownaverage averageshown"),
    "aspect": _names("aspect criterion criteria question"),
    "position": _names("position"),
    "weight": _names("weight"),
    "count": _names("count"),
}
ROLES = tuple(NAMES)
ALL_NAMES = frozenset(name for names in NAMES.values() for name in names) | {"id"}


def key_of(name: str) -> str:
    """A name without case, accents, spaces, signs or a closing note such as (1-5)."""
    bare = re.sub(r"(?<=\w)\s*[(\[](?:[^)\]]*\d\D+\d[^)\]]*|UTC|GMT)[)\]]\s*$", "", name)
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", bare).casefold()))


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


@dataclass(frozen=True)
class StatedColumns:
    in_order: tuple[str, ...] = ()  # a role, or "" for a column to pass over
    by_name: dict[str, tuple[str, ...]] = field(default_factory=dict)  # () switches a role off


def stated_columns(given: Any) -> StatedColumns:
    """Understand `--columns`. Only `rating` may name several columns."""
    if given is None:
        return StatedColumns()
    if isinstance(given, Mapping):
        pairs = [
            (str(role), "" if name is None else str(name))
            for role, names in given.items()
            for name in (names if isinstance(names, list | tuple) else [names])
        ]
    else:
        # A comma ends a name only where a role follows, since names may hold commas.
        between = r",(?=\s*\w+\s*=)" if "=" in str(given) else ","
        parts = re.split(between, given) if isinstance(given, str) else [p or "" for p in given]
        if not any("=" in part for part in parts):
            return StatedColumns(in_order=_roles_in_order(parts))
        pairs = [(role, name) for role, _, name in (part.partition("=") for part in parts)]
    by_name: dict[str, tuple[str, ...]] = {}
    for spelled, name in pairs:
        role = spelled.strip().lower()
        check_choice("role in --columns", role, ROLES)
        by_name[role] = by_name.get(role, ()) + ((name.strip(),) if name.strip() else ())
        if len(by_name[role]) > 1 and role != "rating":
            raise EvenhandError(f"--columns names two {role} columns.")
    return StatedColumns(by_name=by_name)


def _roles_in_order(parts: Iterable[str]) -> tuple[str, ...]:
    roles = tuple(part.strip().lower().strip("-_") for part in parts)
    for role in filter(None, roles):
        check_choice("role in --columns", role, (*ROLES, "-"))
        if roles.count(role) > 1 and role != "rating":
            raise EvenhandError(f"--columns names two {role} columns.")
    return roles


def column_named(wanted: str, names: Sequence[str], source: str) -> str:
    if wanted in names:
        return wanted
    alike = [name for name in names if key_of(name) == key_of(wanted)]
    if len(alike) != 1:
        raise EvenhandError(
            f"{source} has no column {quoted(wanted)}. It has {listed(list(names))}."
        )
    return alike[0]


def match_roles(names: Sequence[str], wanted: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Give each role the column with the best of its usual names, using no column twice."""
    by_key: dict[str, str] = {}
    for name in names:
        by_key.setdefault(key_of(name), name)
    for name in names:  # a nested field also goes by its last parts, as review.user.id does
        parts = re.split(r"[./]", name) if " " not in name else []
        for depth in range(1, len(parts)):
            if not (key_of(parts[depth - 1]) in _OWNERS and key_of(parts[depth]) in _OWNED):
                by_key.setdefault(key_of("".join(parts[depth:])), name)
    found: dict[str, str] = {}
    for role, usual in wanted.items():
        free = (by_key[key] for key in usual if key in by_key and by_key[key] not in found.values())
        if (best := next(free, None)) is not None:
            found[role] = best
    return found


# `author.name` is not the item's name, nor `business.stars` the vote.
_OWNERS = frozenset(_names(_PEOPLE, _THINGS, "author"))
_OWNED = frozenset(_names("name title", *NAMES["rating"], *NAMES["time"]))
