"""A result that has a past: it was loaded, or updated."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from evenhand.arrays import Floats, Ints
from evenhand.result.core import Result
from evenhand.result.summary import Summary


@dataclass(frozen=True)
class Batch:
    """What is remembered of an applied batch: one digest of each user's rows in it."""

    rows: int
    users: Ints  # ascending codes; -1 stands for all unnamed voters
    digests: Ints  # uint64


@dataclass(frozen=True)
class Backlog:
    """What has changed since rings and bursts were last looked for. Arrays are by item."""

    latest: float  # the time of the log's last vote, where herding makes that matter
    company: Floats  # the sums behind the audience term, kept up to date
    votes: Floats  # added or taken away
    unlikely: Floats  # new votes that their forecasts all but ruled out
    pull: Floats  # the sum of the new votes' slopes in quality
    information: Floats  # and of their curvatures


@dataclass(frozen=True)
class Origin:
    """The file that a result descends from, and the revisions of it that the result contains."""

    path: Path
    revisions: tuple[set[int], ...]  # one set for each ancestor, which grows when that is saved

    def descendant(self) -> Self:
        return type(self)(self.path, (*self.revisions, set()))

    def contains(self, revision: int) -> bool:
        return any(revision in saved for saved in self.revisions)


@dataclass(frozen=True, eq=False, repr=False)
class Kept(Result):
    batches: tuple[Batch, ...] = ()  # the first is the log as first fitted; none if that is all
    since_refit: int = 0  # rows added or taken away since the last full fit
    backlogs: dict[int, Backlog] = field(default_factory=dict)  # by aspect code
    origin: Origin | None = None
    news: Summary | None = None  # of the update that made this result

    def summary(self) -> Summary:
        usual = super().summary()
        if self.news is None:
            return usual
        facts = usual.facts | {"update": self.news.facts}
        return Summary([*self.news.sentences, *usual.sentences], facts)
