"""Against values derived by enumeration and dynamic programming, without the paper's theorems."""

import json
from fractions import Fraction
from pathlib import Path

import pytest

from evenhand import bandwagon

EXACT = json.loads(Path(__file__).with_name("exact_values.json").read_text())
SCHEDULES = {"geometric_0_9": "geometric:0.9", "harmonic": "power:1"}


def exactly(value):
    return pytest.approx(value, rel=1e-9, abs=1e-15)


@pytest.mark.parametrize("name", EXACT["schedules"])
def test_variances_and_quantiles(name):
    schedule, p = SCHEDULES.get(name, name), EXACT["p"]
    for text, expected in EXACT["schedules"][name].items():
        n = int(text)
        low, high = bandwagon.mean_quantiles(schedule, p, n)
        assert expected == exactly(
            {
                "var_sample_mean": bandwagon.mean_variance(schedule, p, n),
                "var_affine_mean": bandwagon.affine_variance(schedule, p, n),
                "var_affine_weighted": bandwagon.affine_variance(schedule, p, n, "lambda"),
                "var_affine_lambda2": bandwagon.affine_variance(schedule, p, n, "lambda2"),
                "q05": low,
                "q95": high,
            }
        )


@pytest.mark.parametrize("case", EXACT["sequences"])
def test_estimators(case):
    votes, lambdas = case["votes"], case["lambdas"]
    found = {
        "sample_mean": bandwagon.sample_mean(votes),
        "affine_mean": bandwagon.affine(votes, lambdas),
        "affine_weighted": bandwagon.affine(votes, lambdas, "lambda"),
        "posterior_mean": bandwagon.posterior(votes, lambdas).mean,
        "mle": bandwagon.mle(votes, lambdas),
    }
    assert found == exactly({name: case[name] for name in found})
    for name, fraction in case["exact"].items():
        assert found[name] == exactly(float(Fraction(fraction)))
    terms = [float(Fraction(term)) for term in case["rhat"]]
    assert bandwagon.affine_terms(votes, lambdas).tolist() == exactly(terms)
