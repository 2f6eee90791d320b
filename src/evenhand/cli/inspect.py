"""`evenhand inspect`: what was understood of my file?"""

from dataclasses import replace

from evenhand.cli.groups import Reading
from evenhand.cli.terminal import say, say_json, say_table
from evenhand.votes.options import DEFAULTS
lazy from evenhand.votes import describe
lazy from evenhand.votes.read import read_votes


def inspect(
    votes: list[str],
    /,
    *,
    reading: Reading = DEFAULTS,
    json: bool = False,
) -> None:
    """Show what was understood of a file.

    Parameters
    ----------
    votes
        Files, a folder, a database URL, or - for standard input.
    json
        Print the same as JSON.
    """
    log = read_votes(votes, reading)
    if json:
        say_json(describe.facts(log))
        return
    for sentence in describe.sentences(replace(log, reading=replace(log.reading, notes=()))):
        say(sentence)
    say()
    say_table(["role", "taken from"], log.reading.columns.items())
    say()
    if log.reading.notes:
        rows = [(note.count, note.kind, "; ".join(note.examples)) for note in log.reading.notes]
        say_table(["rows", "what happened", "examples"], rows)
    else:
        say("No row was skipped or replaced.")
