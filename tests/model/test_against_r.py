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
    # 5% of a cut that happens to lie near zero would mean nothing, so that one gets 0.01.
    assert model.parameters()["cut_points"] == pytest.approx(CLMM["cut_points"], rel=0.05, abs=0.01)


@pytest.mark.parametrize("name", ["item_sd", "rater_sd"])
def test_standard_deviations_agree(model, name):
    assert model.parameters()[name] == pytest.approx(CLMM[name], rel=0.05)


def test_item_effects_agree(model, log):
    effects = [CLMM["item_effects"][item] for item in log.item_ids]
    assert np.corrcoef(model.quality, effects)[0, 1] > 0.995
