"""`evenhand explain`: why a score is not the mean, and how sure a ranking is."""

from typing import Annotated

from cyclopts import Parameter

from evenhand.cli.terminal import say, say_json, say_table
from evenhand.errors import EvenhandError
from evenhand.words import many
lazy from evenhand.explain.ranks import rank_table
lazy from evenhand.explain.subjects import fit_for
lazy from evenhand.explain.wording import chance_in_words
lazy from evenhand.output import check_targets, shown, write_table
lazy from evenhand.result import Result
lazy from evenhand.store import load

_MOST_SHOWN, _NEEDY = 50, 5


def explain(
    model: str,
    item: str | None = None,
    /,
    *,
    user: str | None = None,
    versus: str | None = None,
    top: int | None = None,
    aspect: str | None = None,
    output: Annotated[str | None, Parameter(alias="-o")] = None,
    json: bool = False,
) -> None:
    """Say why a score is not the mean, and how sure a ranking is.

    Parameters
    ----------
    model
        A file written by evenhand score --save.
    item
        An item's id, or its title.
    user
        Explain this rater instead.
    versus
        Give the chance that ITEM is really better than this item.
    top
        Instead, give plausible ranks, each item's chance of being among this many best, and the
        items that most need another vote.
    aspect
        Which aspect, where the log has several.
    output
        With --top, write the ranks of all items to this table.
    json
        Print the answer as JSON.
    """
    if sum(asked is not None for asked in (item, user, top)) != 1:
        raise EvenhandError("Give one of: an ITEM, --user ID, or --top N.")
    if versus is not None and item is None:
        raise EvenhandError("--versus needs an ITEM to compare with.")
    if output is not None and (top is None or json):
        raise EvenhandError("--output writes the ranks of --top, and does not go with --json.")
    check_targets([output], [model])
    result = load(model)
    if top is not None:
        _ranks(result, top, aspect, output, json)
    elif versus is not None:
        _comparison(result, item, versus, aspect, json)
    elif json:
        say_json(result.explain(item, user=user, aspect=aspect).to_dict())
    else:
        say(str(result.explain(item, user=user, aspect=aspect)))


def _comparison(result: Result, a: str | None, b: str, aspect: str | None, json: bool) -> None:
    chance = result.compare(a, b, aspect=aspect)
    first, second = (result.explain(item, aspect=aspect) for item in (a, b))
    if json:
        say_json({"item": first.id, "versus": second.id, "chance_better": chance})
        return
    for one in first, second:
        say(f"{one.name}: {one.headline}")
    say(f"The chance that {first.name} is really the better one is {chance_in_words(chance)}.")


def _ranks(result: Result, top: int, aspect: str | None, output: str | None, json: bool) -> None:
    if aspect is not None or output is None:
        fit_for(result, aspect, "ranges of ranks")
    table = rank_table(result, top)
    if aspect is not None:
        table = table.filter(aspect=aspect)
    if output is not None:
        write_table(table, output, name="ranks")
        say(f"Wrote {many(len(table), 'row')} to {shown(output)}.", aside=output == "-")
        return
    needy = table.filter(table["need"] > 0).sort("need", descending=True, maintain_order=True)
    if json:
        say_json({"top": table.head(top).to_dicts(), "need": needy.head(_NEEDY).to_dicts()})
        return
    say(
        f"Plausible ranks, at {100 * result.options.confidence:g}% confidence, and the chance of"
        f" being in the top {top:,}:"
    )
    say_table(table.columns, table.head(min(top, _MOST_SHOWN)).rows(), digits=2)
    if len(needy):
        say("\nAnother vote would settle the most on:")
        say_table(table.columns, needy.head(_NEEDY).rows(), digits=2)
