"""`evenhand update`: today's votes, without starting again."""

from typing import Annotated

from cyclopts import Parameter

from evenhand.cli.groups import Reading, Writing
from evenhand.cli.outputs import Outputs
from evenhand.errors import EvenhandError
from evenhand.votes.options import DEFAULTS, ReadOptions
lazy from evenhand import store, updating
lazy from evenhand.stated_trust import file_in


def update(
    model: str,
    votes: list[str] | None = None,
    /,
    *,
    retract: str | None = None,
    erase: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None,
    refit: bool = False,
    batch: str = "",
    trust: str | None = None,
    exclude: str | None = None,
    save: str | None = None,
    outputs: Writing = Outputs(),
    reading: Reading = ReadOptions(),
) -> None:
    """Add today's votes to a saved model.

    Parameters
    ----------
    model
        A file from evenhand score --save. It is replaced by the updated model.
    votes
        New and changed votes: files, a folder, a database URL, or - for standard input.
    retract
        Votes to take away: a table with the columns user and item.
    erase
        A user of whom nothing is to stay in the model. Repeat it for more.
    refit
        Fit all votes afresh, even if less would do.
    batch
        A name, such as the date. Batches with different names all count, even with equal rows.
    trust
        A table of user and trust (0 to 1), to add to what was stated before.
    exclude
        More users whose votes count for nothing: a file that lists them, or ids joined by commas.
    save
        Write the updated model here, and leave the old one as it is.
    """
    if not (votes or retract or erase or refit or trust or exclude or reading.items):
        raise EvenhandError("Give new votes, or --retract, --erase or --refit.")
    target = model if save is None else save
    inputs = [*reading.places(votes or []), retract, trust, file_in(exclude)]
    outputs.check([*inputs, model])
    outputs.check(inputs, also=target)
    given = {
        name: value for name, value in vars(reading).items() if value != getattr(DEFAULTS, name)
    }
    given |= {"retract": retract, "erase": erase, "trust": trust, "exclude": exclude}
    with store.locked(target):
        result = updating.update(store.load(model), votes, refit=refit, batch=batch, **given)
        tables = outputs.tables(result)
        result.save(target)
        # Still under the lock, so that the latest update's tables are the ones that stay.
        outputs.deliver(result, tables)
