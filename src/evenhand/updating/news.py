"""What an update did, in words and as JSON."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Self

import numpy as np

from evenhand.model.parts import add
from evenhand.result.summary import Summary
from evenhand.updating.editing import Edit, Tally
from evenhand.votes.table import RowNote
from evenhand.words import many

NOTHING, LOCAL, WARM, REFIT = "none", "local", "warm", "refit"
_WORK_IN_WORDS = {
    NOTHING: "No score needed to change",
    LOCAL: "Refitted the touched raters and their items",
    WARM: "Went over all votes, starting from the last fit",
    REFIT: "Fitted all votes afresh",
}


@dataclass(frozen=True)
class News:
    work: str = NOTHING
    reason: str = ""
    tally: Tally = field(default_factory=Tally)
    replayed: bool = False
    notes: tuple[RowNote, ...] = ()  # on the batch's rows
    retractions: int = 0  # that have found no vote
    erased: int = 0
    strangers: int = 0  # users to erase of whom nothing was kept

    def after(self, edits: Sequence[Edit], work: str, reason: str) -> Self:
        heeded = len(np.unique(np.concatenate([edit.heeded for edit in edits])))
        tally = reduce(add, (edit.tally for edit in edits))
        return replace(
            self, work=work, reason=reason, tally=tally, retractions=self.retractions - heeded
        )

    def summary(self) -> Summary:
        skipped = sum(note.count for note in self.notes if note.kind.startswith("skipped"))
        counts = {
            "new": (self.tally.new, "new vote", ""),
            "changed": (self.tally.changed, "changed vote", ""),
            "known": (self.tally.known, "vote", " that the model had already"),
            "skipped": (skipped, "row", " that held no vote"),
            "retracted": (self.tally.retracted, "vote", " retracted"),
            "retractions_not_found": (self.retractions, "retraction", " that matched no vote"),
            "erased": (self.erased, "user", " erased"),
            "erased_not_found": (self.strangers, "user", " to erase whom the model does not know"),
        }
        said = [many(count, noun) + rest for count, noun, rest in counts.values() if count]
        sentences = [f"Update: {', '.join(said)}."] if said else []
        if self.replayed:
            sentences.append(
                "This batch was applied before, so it was passed over. If its votes are new after"
                " all, give it a name with --batch."
            )
        sentences.append(_WORK_IN_WORDS[self.work] + (f" ({self.reason})." if self.reason else "."))
        facts = {"work": self.work, "reason": self.reason, "replayed": self.replayed}
        return Summary(sentences, facts | {name: count for name, (count, *_) in counts.items()})
