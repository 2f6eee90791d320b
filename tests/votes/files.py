"""Writing small inputs into the current folder, and looking at what was read."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from evenhand.errors import EvenhandError
from evenhand.votes.options import ReadOptions
from evenhand.votes.read import read_votes


def saved(content, name="votes.csv", encoding="utf-8"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode(encoding) if isinstance(content, str) else content)
    return name


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def read(source, known=None, **options):
    """Text with a line end in it is the content of a CSV file."""
    if isinstance(source, str) and "\n" in source:
        source = saved(source)
    return read_votes(source, ReadOptions(**options), known=known)


def refusal(source, **options):
    with pytest.raises(EvenhandError) as raised:
        read(source, **options)
    return str(raised.value)


def rows(log, columns="user item rating"):
    """The votes that count, with ids for codes."""
    votes = log.votes.take(log.votes.share > 0)
    ids = {"user": log.user_ids, "item": log.item_ids}
    ids |= {"aspect": log.aspect_ids, "world": log.world_ids}
    found = []
    for name in columns.split():
        values = getattr(votes, name).tolist()
        if name in ids:
            names = [*ids[name], ""]
            values = [names[code] for code in values]
        found.append(values)
    return sorted(zip(*found, strict=True))


def notes(log):
    return {note.kind: note.count for note in log.reading.notes}


def genres(log):
    catalog = log.catalog
    spans = zip(log.item_ids, catalog.genre_starts, catalog.genre_starts[1:], strict=False)
    return {
        item: {catalog.genre_names[code] for code in catalog.genre_codes[start:end]}
        for item, start, end in spans
    }


def titles(log):
    return dict(zip(log.item_ids, log.catalog.titles, strict=True))


def at(*moment):
    return datetime(*moment, tzinfo=UTC).timestamp()
