"""Titles, genres and locations of items, from beside the votes or from a second table."""

from dataclasses import replace

import numpy as np
import polars as pl

from evenhand.arrays import Ints
from evenhand.errors import EvenhandError
from evenhand.votes.cells import blanked
from evenhand.votes.ids import positions, spelled
from evenhand.votes.labels import Labels
from evenhand.votes.options import ReadOptions
from evenhand.votes.parsing import Parsed
from evenhand.votes.sheet import listed
from evenhand.votes.side import read_side_table
from evenhand.votes.table import Catalog

DETAILS = ("title", "genre", "location")
Details = dict[str, pl.DataFrame]  # by role: `item` codes, a `value`, and how many `rows` say so


def details_beside_votes(parsed: Parsed, item_ids: pl.Series) -> Details:
    details = {}
    for role in (role for role in DETAILS if role in parsed.labels):
        labels = parsed.labels[role]
        pairs = pl.LazyFrame({"item": parsed.labels["item"].codes, "value": labels.codes})
        pairs = pairs.filter(pl.min_horizontal("item", "value") >= 0)
        seen = pairs.group_by("item", "value").len("rows").collect()
        items = parsed.labels["item"].names.gather(seen["item"])
        details[role] = seen.with_columns(
            item=positions(items, item_ids), value=labels.names.gather(seen["value"])
        )
    return details


def details_from(
    options: ReadOptions, item_ids: pl.Series, item_column: str, *, must_match: bool
) -> tuple[Details, list[str]]:
    """Read `options.items`. Items that have no votes are passed over."""
    table = read_side_table(
        options.items,
        "item",
        optional=DETAILS,
        names={"item": [item_column]},
        options=ReadOptions(encoding=options.encoding),
    )
    if table.width == 1:
        raise EvenhandError("--items has no column named title, genre or location.")
    codes = _among_many(table["item"], item_ids)
    lacking = len(item_ids) - np.count_nonzero(np.bincount(codes + 1)[1:])
    if must_match and lacking == len(item_ids):
        raise EvenhandError(
            f"--items lists none of the items that have votes. It has ids such as "
            f"{listed(table['item'].head(3).to_list())}, and the votes have "
            f"{listed(item_ids.head(3).to_list())}."
        )
    details = {
        role: pl.DataFrame({"item": codes, "value": spelled(table[role])}).with_columns(
            rows=pl.lit(1, pl.UInt32)
        )
        for role in DETAILS
        if role in table.columns
    }
    said = [f"--items gave: {', '.join(details)}."]
    if lacking:
        said.append(f"{lacking:,} of the {len(item_ids):,} items are not in --items.")
    return details, said


def _among_many(items: pl.Series, item_ids: pl.Series) -> Ints:
    """As `positions`, but quicker where both are long."""
    both = Labels.of(pl.concat([item_ids, items.alias(item_ids.name)], rechunk=True))
    place = np.full(len(both.names), -1, np.int32)
    place[both.codes[: len(item_ids)]] = np.arange(len(item_ids))
    return place[both.codes[len(item_ids) :]]


def details_of(catalog: Catalog) -> Details:
    """What a catalog holds, in the form that `build_catalog` takes."""
    found = {}
    if catalog.titles is not None:
        found["title"] = np.arange(len(catalog.titles)), catalog.titles
    if catalog.genre_starts is not None and catalog.genre_codes is not None:
        sizes = np.diff(catalog.genre_starts)
        genres = pl.Series(catalog.genre_names, dtype=pl.String).gather(catalog.genre_codes)
        found["genre"] = np.repeat(np.arange(len(sizes)), sizes), genres
    if catalog.location is not None:
        known = np.flatnonzero(catalog.location >= 0)
        names = pl.Series(catalog.location_names, dtype=pl.String)
        found["location"] = known, names.gather(catalog.location[known])
    return {
        role: pl.DataFrame({"item": items.astype(np.int32), "value": values}).with_columns(
            rows=pl.lit(1, pl.UInt32)
        )
        for role, (items, values) in found.items()
    }


def build_catalog(n_items: int, layers: list[Details], known: Catalog) -> Catalog:
    """Where layers speak of the same item, the later wins. Known groups keep their codes."""
    catalog = Catalog()
    if (titles := _latest(layers, "title")) is not None:
        titles = _commonest(titles, "item", "value")
        blank = pl.Series("title", [], pl.String).extend_constant(None, n_items)
        catalog = replace(catalog, titles=blank.scatter(titles["item"], titles["value"]))
    if (genres := _latest(layers, "genre")) is not None:
        names, pairs = _genres(genres, known.genre_names)
        if names:
            starts = np.cumsum(np.bincount(pairs["item"].to_numpy() + 1, minlength=n_items + 1))
            codes = pairs["code"].to_numpy(writable=True)
            catalog = replace(catalog, genre_names=names, genre_starts=starts, genre_codes=codes)
    if (locations := _latest(layers, "location")) is not None:
        names, locations = _groups(locations, known.location_names)
        chosen = _commonest(locations, "item", "code")
        location = np.full(n_items, -1, np.int32)
        location[chosen["item"].to_numpy()] = chosen["code"].to_numpy()
        if names:
            catalog = replace(catalog, location_names=names, location=location)
    return catalog


def _latest(layers: list[Details], role: str) -> pl.DataFrame | None:
    found = None
    for layer in (layer[role] for layer in layers if role in layer):
        said = layer.select("item", "value", "rows").filter(pl.col("item") >= 0).drop_nulls()
        found = said if found is None else pl.concat([found.join(said, "item", "anti"), said])
    return found if found is not None and found.height else None


def _genres(table: pl.DataFrame, known: tuple[str, ...]) -> tuple[tuple[str, ...], pl.DataFrame]:
    """The names, and the pairs of `item` and `code` in order. Each distinct list is split once."""
    lists = table.group_by(whole="value").agg(pl.col("rows").sum())
    parts = pl.col("whole").str.replace_all(
        r"""^[\[{]['"]?|['"]?[\]}]$|['"]?\s*[,;]\s*['"]?""", "|"
    )
    names, coded = _groups(lists.with_columns(value=parts.str.split("|")).explode("value"), known)
    pairs = table.join(coded.select("code", value="whole"), on="value")
    width = max(len(names), 1)
    keys = np.sort(pairs["item"].to_numpy().astype(np.int64) * width + pairs["code"].to_numpy())
    item, code = np.divmod(keys[np.diff(keys, prepend=-1) > 0], width)
    return names, pl.DataFrame({"item": item, "code": code.astype(np.int32)})


def _commonest(table: pl.DataFrame, owner: str, value: str) -> pl.DataFrame:
    if table[owner].n_unique() == table.height:
        return table
    totals = table.group_by(owner, value).agg(pl.col("rows").sum())
    return totals.sort("rows", value, descending=[True, False]).unique(owner, keep="first")


def _group_key(names: pl.Series) -> pl.Series:
    """Equal for names that differ only in case, spacing, full stops or Latin accents."""
    bare = names.str.normalize("NFKD").str.to_lowercase()
    return bare.str.replace_all(r"[\s_.\-\u0300-\u036f]+", "")


def _groups(table: pl.DataFrame, known: tuple[str, ...]) -> tuple[tuple[str, ...], pl.DataFrame]:
    """Group names, each in its commonest spelling, and the table with a `code` for each row."""
    spellings = table.group_by("value").agg(pl.col("rows").sum())
    tidy = blanked(spellings["value"].str.replace_all(r"\s+", " "))
    spellings = spellings.with_columns(name=tidy, key=_group_key(tidy))
    spellings = spellings.filter(~pl.col("key").is_in(["", "(nogenreslisted)"]))
    known_keys = _group_key(pl.Series(known, dtype=pl.String))
    new = _commonest(spellings, "key", "name").sort("key")
    new = new.filter(positions(new["key"], known_keys) < 0)
    codes = positions(spellings["key"], pl.concat([known_keys, new["key"]]))
    return (*known, *new["name"]), table.join(spellings.select("value", code=codes), on="value")
