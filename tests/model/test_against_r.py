"""The plain model beside R's `ordinal::clmm`. clmm/fit.R made the stored values."""

import json
from pathlib import Path

import numpy as np
import pytest

import evenhand
from evenhand.options import TERMS
from evenhand.votes.options import ReadOptions
from evenhand.votes.read import read_votes

FOLDER = Path(__file__).parent / "clmm"
CLMM = json.loads((FOLDER / "values.json").read_text())


@pytest.fixture(scope="module")
def log():
    return read_votes(FOLDER / "votes.csv", ReadOptions())


@pytest.fixture(scope="module")
def model(log):
    return evenhand.fit(log, without=[term for term in TERMS if term != "offset"]).model


def test_cut_points_agree(model):
    ours, theirs = np.array(model.parameters()["cut_points"]), np.array(CLMM["cut_points"])
    assert ours - ours.mean() == pytest.approx(theirs - theirs.mean(), rel=0.05)
    # Where zero lies is a convention, of which 5% means nothing: our raters' mean offset moves with
    # their number of votes, and clmm's does not. It is held to half its standard error.
    standard_error = np.hypot(CLMM["item_sd"] / 150**0.5, CLMM["rater_sd"] / 100**0.5)
    assert ours.mean() == pytest.approx(theirs.mean(), abs=standard_error / 2)


@pytest.mark.parametrize("name", ["item_sd", "rater_sd"])
def test_standard_deviations_agree(model, name):
    assert model.parameters()[name] == pytest.approx(CLMM[name], rel=0.05)


def test_item_effects_agree(model, log):
    effects = [CLMM["item_effects"][item] for item in log.item_ids]
    assert np.corrcoef(model.quality, effects)[0, 1] > 0.995
