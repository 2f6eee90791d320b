"""What the trust stage reports."""

from dataclasses import dataclass
from typing import Any, Self

from evenhand.model.stages import Finding
from evenhand.model.trust.judge import Judge
from evenhand.model.trust.notes import Reason
from evenhand.model.trust.ring_trial import Verdict
from evenhand.votes.sheet import listed
from evenhand.votes.table import VoteLog

_RINGS_IN_WORDS, _ITEMS_IN_WORDS = 5, 4


@dataclass(frozen=True)
class Ring:
    items: tuple[int, ...]  # codes
    size: int  # raters
    direction: str  # "up" or "down"
    votes: int  # of its members on those items

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        items = tuple(verdict.items.tolist())
        return cls(items, len(verdict.users), verdict.direction, verdict.votes)


@dataclass(frozen=True)
class TrustFinding(Finding):
    raters: int
    distrusted: dict[str, int]  # raters below trust 1/2, by reason in words
    lost_share: float  # of the votes' weight
    rings: tuple[Ring, ...]  # a rater's `ring` note is 1 + the place here
    judge: Judge | None  # None where histories were not judged

    def terms(self) -> tuple[str, ...]:
        mattered = self.judge is not None and bool(set(self.distrusted) - {Reason.RING.words})
        return ("trust",) * mattered + ("rings",) * bool(self.rings)

    def facts(self, log: VoteLog) -> dict[str, Any]:
        rings = [{**vars(ring), "items": _ids(ring, log)} for ring in self.rings]
        counts = {"raters": self.raters, "distrusted": self.distrusted}
        return {**counts, "lost_share": round(self.lost_share, 6), "rings": rings}

    def sentences(self, log: VoteLog) -> list[str]:
        lost = f"the votes lost {self.lost_share:.1%} of their weight"
        if not self.distrusted:
            return [f"No rater's trust fell below one half; {lost}."] * (self.lost_share >= 0.001)
        reasons = ", ".join(
            f"{count:,} {'in rings' if reason == Reason.RING.words else reason}"
            for reason, count in self.distrusted.items()
        )
        said = [
            f"Distrusted {sum(self.distrusted.values()):,} of {self.raters:,} raters ({reasons});"
            f" {lost}."
        ]
        said += [
            f"A ring of {ring.size:,} raters pushed {len(ring.items):,} items {ring.direction}:"
            f" {listed(_ids(ring, log), _ITEMS_IN_WORDS)}."
            for ring in self.rings[:_RINGS_IN_WORDS]
        ]
        if len(self.rings) > _RINGS_IN_WORDS:
            said.append(f"The summary as JSON lists all {len(self.rings):,} rings.")
        return said


def _ids(ring: Ring, log: VoteLog) -> list[str]:
    return log.item_ids.gather(list(ring.items)).to_list()
