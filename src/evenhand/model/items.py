"""What is believed of the items: their prior, and each one's posterior.

    quality = centre + width * merit

The centre and the logarithm of the width are sums of pooled group effects; merit has the learned
shape. Each item also has its own noise, since some divide opinion.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from evenhand.arrays import Floats
from evenhand.model.groups import OVERALL, Effects, Layout
from evenhand.model.shape import NORMAL, Bumps, Shape, mixture_moments, weigh_bumps
from evenhand.model.variances import Support, improved_variance, marginal, square_sum
from evenhand.threads import in_threads, spans

# Weak beliefs, in units where feelings have variance 1. They matter only on tiny logs.
USUAL_VARIANCE = 0.3
USUAL_NOISE_VARIANCE = 0.15**2
_USUAL_GROUP_SD, _USUAL_WIDTH_SD = 0.2, 0.15

_LEAST_PRECISION = np.float32(1e-6)
_LEAST_PRIOR_SHARE = 0.1  # of a normal prior's precision, where a heavy tail would offer none
_TELLING_VOTES = 5  # with fewer, an item's evidence is too far from normal to show a shape
BLOCK_ITEMS = 4096


class Evidence(NamedTuple):
    """What the votes say of each item, float32."""

    precision: Floats
    shift: Floats  # precision times the quality they point at
    noise_information: Floats
    noise_shift: Floats

    @classmethod
    def nothing(cls, n_items: int) -> Self:
        return cls(np.full(n_items, _LEAST_PRECISION), *np.zeros((3, n_items), np.float32))


@dataclass(frozen=True)
class ItemPrior:
    layout: Layout
    middle: float  # the quality that earns the middle of the scale
    shifts: Effects  # of the centre, from `middle`
    variance: float  # of quality within an average group
    widths: Effects | None = None  # of the logarithm of the width
    shape: Shape | None = None
    noise_variance: float = 0.0
    noise_mean: float = 0.0  # of the evidence: the raters' noise takes it over
    noise_support: Support | None = None

    @classmethod
    def usual(cls, layout: Layout, middle: float) -> Self:
        shifts = Effects.none(layout, 2 * USUAL_VARIANCE, _USUAL_GROUP_SD)
        shifts.value[0] = -middle
        return cls(layout, middle, shifts, USUAL_VARIANCE)

    def with_widths(self) -> Self:
        if len(self.layout.family) == 1:
            return self
        return replace(self, widths=Effects.none(self.layout, 0.0, _USUAL_WIDTH_SD))

    @property
    def overall(self) -> float:
        return float(self.middle + self.shifts.value[OVERALL])

    def bumps(self) -> Bumps:
        return NORMAL if self.shape is None else self.shape.bumps()

    def centre(self) -> Floats:
        return self.layout.spread_out(self.middle + self.layout.to_cells(self.shifts.value))

    def width(self) -> Floats:
        logs = np.zeros(1) if self.widths is None else self.layout.to_cells(self.widths.value)
        return self.layout.spread_out(np.sqrt(self.variance) * np.exp(logs))

    def improved(self, evidence: Evidence, votes: Floats) -> Self:
        """One step toward the prior that best explains the evidence.

        Centres and widths are fitted as if the shape were normal, which finds the mean and the
        variance whatever the shape is.
        """
        layout, precision = self.layout, evidence.precision
        width = self.width()
        variance = width * width
        gradient, information = marginal(
            precision, evidence.shift - precision * self.centre(), variance
        )
        shifts = self.shifts.improved(layout, layout.summed(gradient), layout.summed(information))
        moved = replace(self, shifts=shifts)

        centre = moved.centre()
        gradient, information = marginal(precision, evidence.shift - precision * centre, variance)
        free = 1 - np.minimum(information * layout.spread_out(layout.to_cells(shifts.doubt, 2)), 1)
        gradient, information = gradient * width, information * variance * free
        ratio = improved_variance(1.0, gradient, information, USUAL_VARIANCE / self.variance)
        moved = replace(moved, variance=self.variance * ratio)

        if self.widths is not None:
            by_width = gradient * gradient / ratio - information
            about_width = 2 * information * information
            # Heavy tails make widths harder to tell apart than a normal shape would.
            trusted = min(about_width.sum() / (square_sum(by_width) + 1e-9), 1)
            sums = trusted * layout.summed(by_width), trusted * layout.summed(about_width)
            moved = replace(moved, widths=self.widths.improved(layout, *sums))
        if self.shape is not None:
            width = moved.width()
            value = (evidence.shift / precision - centre) / width
            doubt = 1 / (precision * width * width)
            shape = self.shape.improved(value, doubt, votes**2 / (votes**2 + _TELLING_VOTES**2))
            moved = replace(moved, shape=shape)
        return moved._with_better_noise(evidence) if self.noise_variance else moved

    def _with_better_noise(self, evidence: Evidence) -> Self:
        old = self.noise_variance
        gradient, information = marginal(evidence.noise_information, evidence.noise_shift, old)
        mean = float(gradient.sum(dtype=np.float64) / (information.sum(dtype=np.float64) + 1))
        gradient = gradient - information * mean
        return replace(
            self,
            noise_variance=improved_variance(old, gradient, information, USUAL_NOISE_VARIANCE),
            noise_mean=mean,
            noise_support=Support.of_members(old, gradient, information),
        )


class Mixture(NamedTuple):
    """Posteriors of quality less the centre, (bumps, items). Shares do not yet sum to 1."""

    share: Floats
    mean: Floats
    variance: Floats


@dataclass(frozen=True)
class Items:
    """Float32 arrays by item code."""

    evidence: Evidence
    centre: Floats  # of the prior, as the other items place it
    centre_doubt: Floats
    width: Floats
    bumps: Floats  # Bumps.single()
    quality: Floats  # the posterior mean
    doubt: Floats  # the posterior variance
    noise: Floats  # logarithm

    @classmethod
    def believed(cls, prior: ItemPrior, evidence: Evidence) -> Self:
        layout, precision = prior.layout, evidence.precision
        centre, width = prior.centre(), prior.width()
        gradient, information = marginal(precision, evidence.shift - precision * centre, width**2)
        # An item has helped to place its own groups. Taking that out avoids counting it twice.
        doubt = layout.spread_out(layout.to_cells(prior.shifts.doubt, 2))
        centre_doubt = doubt / np.maximum(1 - information * doubt, np.float32(0.3))
        centre = centre - centre_doubt * gradient

        residual = evidence.noise_shift - evidence.noise_information * np.float32(prior.noise_mean)
        noise = marginal(evidence.noise_information, residual, prior.noise_variance)[0]
        noise = np.clip(noise * np.float32(prior.noise_variance), -1.5, 1.5)
        quality, doubt = np.empty((2, len(centre)), np.float32)
        bumps = prior.bumps().single()
        items = cls(evidence, centre, centre_doubt, width, bumps, quality, doubt, noise)
        for _ in in_threads(items._fill_in, spans(len(centre), 8 * BLOCK_ITEMS)):
            pass
        return items

    def _fill_in(self, some: slice) -> None:
        for start in range(some.start, some.stop, BLOCK_ITEMS):
            block = slice(start, min(start + BLOCK_ITEMS, some.stop))
            moments = np.empty((3, block.stop - start), np.float32)
            mixture_moments(*self.mixture(block), moments)
            self.quality[block] = self.centre[block] + moments[1]
            self.doubt[block] = np.maximum(moments[2], 1e-12)

    def mixture(self, some: slice) -> Mixture:
        precision = self.evidence.precision[some]
        residual = self.evidence.shift[some] - precision * self.centre[some]
        found = Mixture(*np.empty((3, self.bumps.shape[1], len(precision)), np.float32))
        weigh_bumps(
            precision, residual, self.width[some], self.centre_doubt[some], self.bumps, *found
        )
        return found

    def new_evidence(self, sums: Floats, votes: Floats, step: float) -> Evidence:
        """From the sums of a sweep that started from these beliefs."""
        precision, shift, information, gradient = np.ascontiguousarray(sums.T, np.float32)
        # An item's surprises share the error in its quality, so their sum varies all the more.
        known = np.minimum(precision * self.doubt, np.float32(0.9))
        others = np.maximum(votes - 1, 0)
        information *= 1 + others * (known / (others + 1 - known)) ** 2
        noise = np.array([information, gradient + information * self.noise])
        if step < 1:
            noise += (1 - step) * (np.array(self.evidence[2:]) - noise)
        said = precision > _LEAST_PRECISION
        return Evidence(np.maximum(precision, _LEAST_PRECISION), shift * said, *noise)

    def for_sweep(self) -> Floats:
        """`Broadcast.items`."""
        table = np.empty((len(self.quality), 4), np.float32)
        least = _LEAST_PRIOR_SHARE / (self.width * self.width)
        precision = np.maximum(1 / self.doubt, self.evidence.precision + least)
        table[:, 0], table[:, 1] = precision, precision * self.quality
        table[:, 2], table[:, 3] = self.noise, least
        return table
