import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from evenhand import EvenhandError
from evenhand.simulate import simulate_site


def test_a_seed_fixes_the_site():
    first, again, other = (simulate_site(items=30, days=9, seed=seed) for seed in (1, 1, 2))
    assert first.votes.equals(again.votes)
    assert first.truth.equals(again.truth)
    assert not first.votes.equals(other.votes)
    assert first.votes["time"].is_sorted()


@settings(max_examples=20)
@given(
    counts=st.lists(st.integers(1, 40), min_size=3, max_size=25),
    panels=st.integers(1, 3),
    raters=st.sampled_from([None, 120, 2000]),
    activity_sd=st.floats(0, 4),
)
def test_counts_are_exact_and_nobody_votes_twice_or_outside_their_panel(
    counts, panels, raters, activity_sd
):
    site = simulate_site(
        votes_per_item=counts, panels=panels, raters=raters, activity_sd=activity_sd
    )
    assert site.votes.group_by("item").len().sort("item")["len"].to_list() == counts
    assert not site.votes.select("user", "item").is_duplicated().any()
    joined = site.votes.join(site.truth, on="item").join(site.raters, on="user")
    assert len(joined) == sum(counts)
    assert (joined["panel"] == joined["panel_right"]).all()


@pytest.mark.parametrize(
    ("link", "chance", "prior", "levels"),
    [
        ("probit", stats.norm(), "heavy-tailed", (1, 2, 3, 4, 5)),
        ("logistic", stats.logistic(scale=3**0.5 / np.pi), "skewed", (-10, -1, 0.5, 10)),
        ("probit", stats.norm(), "normal", (0, 1)),
    ],
)
def test_truth_is_the_expected_vote_summed_rater_by_rater(link, chance, prior, levels):
    site = simulate_site(items=60, link=link, prior=prior, levels=levels, genres=3)
    planted, crowd = site.planted, site.planted.crowd
    cuts = planted.response.cut_points[:, None, None] / crowd.spread - crowd.offset
    below = chance.cdf(
        (cuts - planted.quality[:, None]) / (planted.polarisation[:, None] * crowd.noise)
    )
    weight = site.raters["votes"].to_numpy() / len(site.votes)
    chances = np.diff(below, axis=0, prepend=0, append=1) @ weight
    mean = np.array(levels) @ chances
    sd = np.sqrt(np.array(levels) ** 2 @ chances - mean**2)
    assert site.truth["score"].to_numpy() == pytest.approx(mean, abs=2e-4 * np.ptp(levels))
    assert site.truth["disagreement"].to_numpy() == pytest.approx(sd, abs=2e-3 * np.ptp(levels))


@pytest.mark.parametrize("link", ["probit", "logistic"])
def test_many_votes_average_to_the_truth(link):
    site = simulate_site(votes_per_item=[20_000] * 5, link=link, one_vote_each=True)
    assert site.votes["user"].is_unique().all()
    means = site.votes.drop("user").group_by("item").mean().sort("item")["rating"].to_numpy()
    assert means == pytest.approx(site.truth["score"].to_numpy(), abs=0.03)


def test_merit_leaves_out_the_groups():
    site = simulate_site(items=200, merit_sd=0, polarisation_sd=0, genres=["a", "b"], locations=4)
    assert site.truth["merit"].std() < 1e-6 < 0.05 < site.truth["score"].std()
    assert set(site.items["genre"]) == {"a", "b", "a|b", "b|a"}
    assert site.items["location"].n_unique() == 4


@pytest.mark.parametrize(
    ("knobs", "message"),
    [
        ({"prior": "flat"}, "Choose from"),
        ({"offset_sd": -1}, "offset_sd"),
        ({"levels": (3, 2)}, "ascending"),
        ({"shares": (1, 1)}, "each level"),
        ({"votes_per_item": [5, 0]}, "1 or more"),
        ({"votes_per_item": [50], "raters": 10}, "nobody votes twice"),
    ],
)
def test_impossible_designs_are_refused(knobs, message):
    with pytest.raises(EvenhandError, match=message):
        simulate_site(**knobs)
