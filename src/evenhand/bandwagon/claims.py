"""What the paper says of its figures (§6.2 and §6.3), beside what our runs show."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evenhand.bandwagon import process, theory
from evenhand.bandwagon.reproduction import (
    CORRECTIONS,
    INCONSISTENT,
    MISESTIMATED,
    Bands,
    P,
    stays_within,
)

# The paper's words for when the sample mean's band closes in: setting, error, words.
_THRESHOLDS = (
    ("none", 0.05, "under 300"),
    ("none", 0.01, "about 5,000"),
    ("weak", 0.05, "over 1,000"),
    ("weak", 0.01, "over 25,000"),
)
_EXACT_UP_TO = 32_000
LEGEND = (
    "A band holds the middle 90% of runs. Figures with slashes are for the affine, the weighted"
    " affine\nand the maximum likelihood estimator; (sd) compares standard deviations instead."
)


@dataclass(frozen=True)
class Claim:
    claim: str
    paper: str
    ours: str
    exact: str = ""  # without simulation, where that can be done


def claims(bands: Bands) -> list[Claim]:
    return [*_on_the_mean(bands), *_on_bias(bands), *_on_the_corrections(bands)]


def _on_the_mean(bands: Bands) -> Iterator[Claim]:
    most = int(bands["none", "mean"].n[-1])
    n = np.arange(1, _EXACT_UP_TO + 1)
    exact = {name: process.mean_quantiles(name, P, n).T for name in ("none", "weak")}

    def votes(count: int | None) -> str:
        return f"over {most:,}" if count is None else f"{count:,}"

    for name, error, words in _THRESHOLDS:
        yield Claim(
            f"Votes until the mean is within {error}: {name}",
            words,
            votes(bands[name, "mean"].within(error)),
            votes(stays_within(n, exact[name][0], exact[name][1], error)),
        )
    strong = bands["strong", "mean"]
    yield Claim(
        "Votes until the mean is within 0.05: strong", "over 1,000,000", votes(strong.within(0.05))
    )
    for name, schedule, words in (
        ("strong", "strong", "still falling"),
        ("inconsistent", INCONSISTENT, "levels off"),
    ):
        band = bands[name, "mean"]
        middle = int(np.searchsorted(band.n, np.sqrt(most)))
        sd = np.sqrt(theory.mean_variance(schedule, P, band.n[[middle, -1]]))
        yield Claim(
            f"Mean's sd at {most:,} votes over that at {band.n[middle]:,}: {name}",
            words,
            _ratio(band.standard_error[-1], band.standard_error[middle]),
            f"{sd[1] / sd[0]:.2f}",
        )


def _on_bias(bands: Bands) -> Iterator[Claim]:
    for name, exact in (("mean", "0"), ("affine", "0"), ("affine-weighted", "0"), ("mle", "")):
        herded = [bands[setting, name] for setting in ("weak", "strong", "misestimated")]
        bias = np.concatenate([band.mean - P for band in herded])
        noise = np.concatenate([band.standard_error for band in herded])
        worst = np.abs(bias).argmax()
        ours = f"{bias[worst]:+.3f} (se {noise[worst]:.3f})"
        yield Claim(f"Largest bias at any n: {name}", "negligible", ours, exact)


def _on_the_corrections(bands: Bands) -> Iterator[Claim]:
    n = bands["none", "mean"].n

    def widths(setting: str, stop: int) -> str:
        mean = bands[setting, "mean"].width[stop]
        return " / ".join(_ratio(bands[setting, name].width[stop], mean) for name in CORRECTIONS)

    def exact_widths(setting: str, assumed: str, stop: int) -> str:
        mean = theory.mean_variance(setting, P, n[stop])
        affine = (
            theory.affine_variance(setting, P, n[stop], weights, assumed=assumed)
            for weights in ("uniform", "lambda")
        )
        return " / ".join(f"{np.sqrt(variance / mean):.2f}" for variance in affine) + " (sd)"

    hundred = min(int(np.searchsorted(n, 100)), len(n) - 1)
    for setting, true, assumed, stop, words in (
        ("weak", "weak", "weak", hundred, "no clear gain"),
        ("weak", "weak", "weak", -1, "no clear gain"),
        ("strong", "strong", "strong", hundred, "affine wider, MLE not"),
        ("strong", "strong", "strong", -1, "much narrower"),
        ("misestimated", "strong", str(MISESTIMATED), hundred, "less early variance"),
        ("misestimated", "strong", str(MISESTIMATED), -1, "moderately narrower"),
    ):
        yield Claim(
            f"Band over the mean's at {n[stop]:,}: {setting}",
            words,
            widths(setting, stop),
            exact_widths(true, assumed, stop),
        )

    counts = np.arange(1, 10**4)
    mean = theory.mean_variance("strong", P, counts)
    exact = counts[theory.affine_variance("strong", P, counts) > mean].max()
    wider = n[bands["strong", "affine"].width > bands["strong", "mean"].width]
    yield Claim(
        "Affine is wider than the mean until: strong",
        "about 1,000",
        f"{wider.max(initial=0):,}",
        f"{exact:,} (sd)",
    )


def _ratio(above: float, below: float) -> str:
    return f"{above / below:.2f}" if below else "-"
