"""The part of a saved model that every later release reads. It is enough to fit again.

docs/saved-models.md describes it. A change that older releases would misread needs a new VERSION,
and the older versions must still be read.
"""

import re
from dataclasses import asdict, fields, replace
from importlib.metadata import version
from typing import Any

import numpy as np
import polars as pl

from evenhand.options import FitOptions
from evenhand.result.frames import Style
from evenhand.store.archive import Archive
from evenhand.store.kept import Batch, Kept
from evenhand.votes.addresses import is_database
from evenhand.votes.table import Catalog, Reading, RowNote, Scale, VoteLog, Votes

MANIFEST = "evenhand"
VERSION = 1

_CATALOG_ARRAYS = ("genre_starts", "genre_codes", "location")


def write(archive: Archive, kept: Kept) -> None:
    """`kept.options` holds stated trust as a table, never as a path."""
    log, catalog = kept.log, kept.log.catalog
    trust: Any = kept.options.trust
    options: dict[str, Any] = {**vars(kept.options), "trust": None, "exclude": None}
    if not isinstance(options["ideal"], str):
        options["ideal"] = [float(share) for share in options["ideal"]]
    manifest = {
        "version": VERSION,
        "release": version("evenhand"),
        "options": options,
        "scales": [asdict(scale) for scale in log.scales],
        "worlds": log.world_ids,
        "aspects": log.aspect_ids,
        "genres": catalog.genre_names,
        "locations": catalog.location_names,
        "votes": list(log.votes.columns()),
        "catalog": [name for name in _CATALOG_ARRAYS if getattr(catalog, name) is not None],
        "has_users": log.user_ids is not None,
        "has_trust": trust is not None,
        "reading": asdict(_without_places(log.reading)),
        "tables": kept.style.kind,
        "batches": [batch.rows for batch in kept.batches],
        "since_refit": kept.since_refit,
    }
    archive.put_json(MANIFEST, manifest)
    titles = {} if catalog.titles is None else {"title": catalog.titles}
    archive.put_table("items", pl.DataFrame({"item": log.item_ids, **titles}))
    if log.user_ids is not None:
        archive.put_table("users", log.user_ids.to_frame("user"))
    if trust is not None:
        archive.put_table("trust", trust)
    for name, values in log.votes.columns().items():
        archive.put_array(f"votes/{name}", values)
    for name in _CATALOG_ARRAYS:
        if (values := getattr(catalog, name)) is not None:
            archive.put_array(f"catalog/{name}", values)
    if kept.batches:
        sizes = [len(batch.users) for batch in kept.batches]
        columns = {
            "batch": np.repeat(np.arange(len(sizes), dtype=np.int32), sizes),
            "user": np.concatenate([batch.users for batch in kept.batches]),
            "digest": np.concatenate([batch.digests for batch in kept.batches]),
        }
        archive.put_table("batches", pl.DataFrame(columns))


def read(archive: Archive, manifest: dict[str, Any]) -> Kept:
    """A result that has no scores yet."""
    items = archive.table("items")
    log = VoteLog(
        votes=Votes(**{name: archive.array(f"votes/{name}") for name in manifest["votes"]}),
        scales=tuple(Scale(**_with_tuples(scale)) for scale in manifest["scales"]),
        item_ids=items["item"],
        user_ids=archive.table("users")["user"] if manifest["has_users"] else None,
        world_ids=tuple(manifest["worlds"]),
        aspect_ids=tuple(manifest["aspects"]),
        catalog=Catalog(
            titles=items.get_column("title", default=None),
            genre_names=tuple(manifest["genres"]),
            location_names=tuple(manifest["locations"]),
            **{name: archive.array(f"catalog/{name}") for name in manifest["catalog"]},
        ),
        reading=_reading(manifest["reading"]),
    )
    _check(log)
    options = _with_tuples(manifest["options"])
    if manifest["has_trust"]:
        options["trust"] = archive.table("trust")
    style = Style(manifest["tables"], log.reading)
    batches = _batches(archive, manifest["batches"])
    return Kept(log, FitOptions(**options), (), style, batches, manifest["since_refit"])


def _with_tuples(named: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in named.items()}


def _reading(saved: dict[str, Any]) -> Reading:
    known = {field.name: saved[field.name] for field in fields(Reading) if field.name in saved}
    notes = tuple(RowNote(**_with_tuples(note)) for note in saved["notes"])
    return replace(Reading(**_with_tuples(known)), notes=notes)


def _batches(archive: Archive, rows: list[int]) -> tuple[Batch, ...]:
    if not rows:
        return ()
    batch, user, digest = (column.to_numpy() for column in archive.table("batches"))
    ends = np.searchsorted(batch, np.arange(1, len(rows)))
    return tuple(map(Batch, rows, np.split(user, ends), np.split(digest, ends), strict=True))


def _check(log: VoteLog) -> None:
    """Compiled code trusts the codes, so they must point at something."""
    columns = log.votes.columns()
    if any(values.shape != (len(log.votes),) for values in columns.values()):
        raise ValueError("the columns of votes differ in length")
    counts = log.n_items, log.n_users, len(log.world_ids), len(log.aspect_ids)
    for role, count in zip(("item", "user", "world", "aspect"), counts, strict=True):
        codes, least = columns.get(role), -1 if role == "user" else 0
        if codes is not None and not least <= codes.min() <= codes.max() < count:
            raise ValueError(f"a vote has an unknown {role}")


def _without_places(reading: Reading) -> Reading:
    """Sources keep their names, but not their folders, hosts or logins."""
    short = {
        source: "a database" if is_database(source) else re.split(r"[/\\]", source)[-1]
        for source in reading.sources
    }
    longest_first = sorted((s for s in short if short[s] != s), key=len, reverse=True)

    def shortened(text: str) -> str:
        for source in longest_first:
            text = text.replace(source, short[source])
        return text

    return replace(
        reading,
        sources=tuple(short[source] for source in reading.sources),
        assumptions=tuple(map(shortened, reading.assumptions)),
        notes=tuple(replace(n, examples=tuple(map(shortened, n.examples))) for n in reading.notes),
    )
