"""Fitting: sweep the votes, improve the priors from the sums, and repeat until nothing moves."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evenhand import progress
from evenhand.arrays import Floats
from evenhand.model import groups
from evenhand.model.census import Census
from evenhand.model.expected import ExpectedVotes
from evenhand.model.items import USUAL_NOISE_VARIANCE, Evidence, ItemPrior, Items
from evenhand.model.link import Feeling, Link
from evenhand.model.parts import Parts
from evenhand.model.raters import TRAITS, RaterPrior, activity
from evenhand.model.shape import Shape
from evenhand.model.shards import OFFSET, Shard
from evenhand.model.sweep import Broadcast, Sums, sweep
from evenhand.votes.table import Catalog, Scale

PRECISE = 0.01  # the change in a sweep, in posterior standard deviations, at which a fit is done
ROUGH = 0.05  # enough for a fit that only feeds the stages
MOST_SWEEPS = 60
# Sweeps made before the finer terms join, and before the log is asked whether it supports them.
_REFINED_AFTER, _JUDGED_AFTER = 2, 5
_POLISHED, _POLISHING_STEP, _MOST_POLISHING = 0.001, 0.6, 25
_SPARE_WORK = 3e6  # votes times sweeps: about a tenth of a second
_LEAST_STEP = 0.2
_SWING = 0.1  # small, so that a harmless common stretch never holds a fit up
_FIRST_SLIP = 0.005
_SURE_ENOUGH = 0.03**2  # a smaller doubt about a quality asks for no further precision
_RAREST = 1e-4  # the share that a level starts with, so that float32 can tell its cuts apart
_NEGLIGIBLE = 0.05**2  # a variance of feelings, whose own variance is 1


@dataclass(frozen=True)
class Model:
    """A fit, finished or under way."""

    shards: Parts[Shard]
    scale: Scale
    census: Census
    wanted: frozenset[str]  # the terms that the user allows and the log has the columns for
    link: Link
    raters: RaterPrior
    prior: ItemPrior
    items: Items
    sweeps: int = 0
    change: float = np.inf  # in the last sweep
    step: float = 1.0  # below 1 where full steps would swing to and fro

    @property
    def quality(self) -> Floats:
        return self.items.quality

    @property
    def converged(self) -> bool:
        return self.change <= ROUGH

    @property
    def expected(self) -> ExpectedVotes:
        return ExpectedVotes(self.link, np.array(self.scale.levels))

    def broadcast(self) -> Broadcast:
        return Broadcast(self.link, self.raters, self.items.for_sweep(), self.expected, self.step)

    def terms(self) -> list[str]:
        """The terms of the core model that are on."""
        prior = self.prior
        on = dict(zip(TRAITS, self.raters.active, strict=True))
        on |= {"disagreement": prior.noise_variance > 0, "shape": prior.shape is not None}
        for family in groups.GENRE, groups.LOCATION:
            on[groups.FAMILIES[family]] = prior.shifts.variance[[family, groups.PAIR]].any()
        return [term for term, is_on in on.items() if is_on]

    def parameters(self) -> dict[str, Any]:
        """In units of a typical vote's noise, around the average item, as R's `clmm` has them."""
        raters, practice = self.shards.total(_practice)
        offset, spread, log_noise = self.raters.mean[0] + self.raters.mean[1] * practice / raters
        noise = np.exp(log_noise)
        return {
            "cut_points": (
                (self.link.cuts - offset - spread * self.prior.overall) / noise
            ).tolist(),
            "item_sd": float(spread * np.sqrt(self.prior.variance) / noise),
            "rater_sd": float(np.sqrt(self.raters.covariance[OFFSET, OFFSET]) / noise),
        }


def _practice(shard: Shard) -> tuple[int, float]:
    return shard.n_raters, float(activity(np.diff(shard.starts)).sum())


def start(
    shards: Parts[Shard],
    scale: Scale,
    census: Census,
    catalog: Catalog,
    wanted: Collection[str],
    link_type: type[Link],
) -> Model:
    """A model that knows only how often each level was chosen."""
    n_levels, n_items = len(scale.levels), len(census.votes)
    shares = census.levels + max(2 / n_levels, _RAREST * float(census.levels.sum()))
    link = link_type.matching(shares / shares.sum(), 0.0)
    layout = groups.Layout.of(catalog, n_items, "genre" in wanted, "location" in wanted)
    prior = ItemPrior.usual(layout, _middle(link, scale))
    raters = RaterPrior.usual(np.array(["offset" in wanted, False, False]))
    items = Items.believed(prior, Evidence.nothing(n_items))
    return Model(shards, scale, census, frozenset(wanted), link, raters, prior, items)


def _middle(link: Link, scale: Scale) -> float:
    """The feeling whose expected vote lies halfway up the scale."""
    feeling = np.linspace(-4, 4, 81, dtype=np.float32)
    chances = link.probabilities(Feeling(feeling, np.zeros_like(feeling), np.ones_like(feeling)))
    return float(np.interp((scale.low + scale.high) / 2, np.array(scale.levels) @ chances, feeling))


def solve(model: Model, tolerance: float = PRECISE, most_sweeps: int = MOST_SWEEPS) -> Model:
    """Sweep until qualities settle, starting from whatever the model already knows."""
    model = replace(model, change=np.inf)
    for done in range(most_sweeps):
        before = model.change
        progress.step("Fitting", done, None)
        spent = done > 0 and not model.shards.repeats_tasks
        shards, sums = model.shards.advance(sweep, model.broadcast(), spent)
        model = _learn(replace(model, shards=shards), sums)
        if model.sweeps == _REFINED_AFTER:
            model = _with_finer_terms(model)
        if model.sweeps == _JUDGED_AFTER:
            model = _without_unsupported_terms(model, sums)
        if model.sweeps > _JUDGED_AFTER and model.change < tolerance:
            break
        if model.sweeps > _JUDGED_AFTER + 1 and model.change > 0.9 * before:
            model = replace(model, step=max(0.7 * model.step, _LEAST_STEP))
    return model


def finish(model: Model) -> Model:
    """Solve precisely. Weakly known priors creep on after that, by a small part of any interval;
    where sweeps are cheap, follow them too, so that a fit and an updated one end up alike."""
    model = solve(model)
    polished = replace(model, step=max(model.step, _POLISHING_STEP))
    for _ in range(min(_MOST_POLISHING, int(_SPARE_WORK / model.census.votes.sum()))):
        polished = solve(polished, most_sweeps=1)
        if polished.change < _POLISHED:
            break
    return polished if polished.change <= max(model.change, ROUGH) else model


def _learn(model: Model, sums: Sums) -> Model:
    if not np.isfinite(sums.link).all():  # the kernels index tables by what follows
        raise FloatingPointError("The fit broke down. Please report this log's shape as a bug.")
    votes = model.census.votes.astype(np.float32)
    evidence = model.items.new_evidence(sums.items, votes, model.step)
    prior = model.prior.improved(evidence, votes)
    items = Items.believed(prior, evidence)
    # Two levels cannot tell noise from the spread of quality. The raters' mean spread only helps
    # the first sweeps to find the scale; left free, it would trade with the items' without end.
    noise_shows = model.link.n_levels > 2 and int(np.count_nonzero(model.census.levels)) > 1
    raters = model.raters.improved(sums.raters, noise_shows, model.sweeps < _JUDGED_AFTER)
    return replace(
        model,
        link=model.link.improved(sums.link),
        raters=raters,
        prior=prior,
        items=items,
        sweeps=model.sweeps + 1,
        change=max(_change(model.items, items), _swing(model.items, items)),
    )


def _change(old: Items, new: Items) -> float:
    """How far qualities moved, in standard deviations, apart from a common shift and stretch,
    which the raters undo."""
    every = slice(None, None, max(len(new.quality) // 20_000, 1))
    weight = 1 / (new.doubt[every].astype(np.float64) + _SURE_ENOUGH)
    quality, moved = new.quality[every], new.quality[every] - old.quality[every]
    if len(quality) < 10:
        return float(np.sqrt(np.mean(weight * moved**2)))
    quality = quality - np.average(quality, weights=weight)
    moved = moved - np.average(moved, weights=weight)
    moved -= quality * np.sum(weight * moved * quality) / (np.sum(weight * quality**2) + 1e-9)
    return float(np.sqrt(np.mean(weight * moved**2)))


def _swing(old: Items, new: Items) -> float:
    """Where nearly all votes are alike, the items can swing together, which `_change` takes for a
    common shift. Their doubts give it away."""
    return _SWING * abs(float(np.log(new.doubt.mean() / old.doubt.mean())))


def _with_finer_terms(model: Model) -> Model:
    wanted, prior = model.wanted, model.prior.with_widths()
    if "disagreement" in wanted:
        prior = replace(prior, noise_variance=USUAL_NOISE_VARIANCE)
    if "shape" in wanted:
        prior = replace(prior, shape=Shape.normal())
    raters = model.raters.joined_by(np.array([trait in wanted for trait in TRAITS]))
    slip = _FIRST_SLIP if "noise" in wanted or "disagreement" in wanted else 0.0
    return replace(model, prior=prior, raters=raters, link=replace(model.link, slip=slip))


def _without_unsupported_terms(model: Model, sums: Sums) -> Model:
    """Finer terms must prove themselves. Offsets and group shifts stay as long as they could
    matter, so that the doubt about them reaches the intervals."""
    support = model.raters.support(sums.raters)
    keep = np.array([trait.convincing for trait in support])
    keep[OFFSET] = support[OFFSET].at_most > _NEGLIGIBLE
    prior = model.prior
    could_matter = np.array([family.at_most > _NEGLIGIBLE for family in prior.shifts.support])
    could_matter[groups.PAIR] = prior.shifts.support[groups.PAIR].convincing
    prior = replace(prior, shifts=prior.shifts.only(could_matter))
    if prior.widths is not None:
        proven = np.array([family.convincing for family in prior.widths.support])
        prior = replace(prior, widths=prior.widths.only(proven) if proven.any() else None)
    if prior.noise_support is not None and not prior.noise_support.convincing:
        prior = replace(prior, noise_variance=0.0)
    if prior.shape is not None and not prior.shape.convincing:
        prior = replace(prior, shape=None)
    return replace(model, raters=model.raters.only(keep & model.raters.active), prior=prior)
