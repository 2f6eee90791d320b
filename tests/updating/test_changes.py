"""What an update does to the votes. Logs this small are fitted afresh."""

import io
import json
import zipfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evenhand
from evenhand import EvenhandError
from evenhand.simulate import simulate_site
from evenhand.updating import ledger, update_file


def table(*rows, columns=("user", "item", "rating", "time")):
    return pl.DataFrame(list(rows), schema=columns[: len(rows[0])], orient="row")


def means_of(*rows, columns=("user", "item", "rating", "time"), **keywords):
    return evenhand.fit(table(*rows, columns=columns), method="mean", scale="1..5", **keywords)


def seen(result):
    return {row[0]: row[1:] for row in result.item_table.select("item", "votes", "mean").rows()}


def news(result):
    return result.summary().facts["update"]


@pytest.fixture(scope="module")
def site():
    return simulate_site(items=40, genres=3, days=90)


@pytest.fixture(scope="module")
def result(site):
    return evenhand.fit(site.votes, items=site.items)


CHANGES = st.tuples(st.sampled_from("uvw"), st.sampled_from("abc"), st.integers(0, 5))


@given(st.lists(st.lists(CHANGES, min_size=1, max_size=4, unique_by=lambda c: c[:2]), max_size=4))
def test_updates_behave_like_a_dictionary(days):
    """A rating of 0 stands for a retraction."""
    truth, result = {("x", "a"): 3}, means_of(("x", "a", 3))
    for day, changes in enumerate(days):
        votes = [change for change in changes if change[2]]
        retract = [change[:2] for change in changes if not change[2]]
        result = result.update(table(*votes) if votes else None, retract=retract, batch=str(day))
        truth |= {change[:2]: change[2] for change in changes}
    ratings = {i: [r for (_, item), r in truth.items() if item == i and r] for i in "abc"}
    assert seen(result) == {i: (len(r), np.mean(r)) for i, r in ratings.items() if r}


@pytest.mark.parametrize(
    ("time", "mean", "rows"), [(9, 1, 2), (10, 5, 1), (11, 5, 2), (None, 5, 1)]
)
def test_a_changed_vote_counts_unless_it_is_older(time, mean, rows):
    new = table(("u", "a", 5, time)) if time else table(("u", "a", 5))
    updated = means_of(("u", "a", 1, 10)).update(new)
    assert seen(updated) == {"a": (1, mean)}
    assert len(updated.log.votes) == rows


def test_kept_repeats_add_up():
    updated = means_of(("u", "a", 1), keep_repeats=True).update(table(("u", "a", 5)))
    assert seen(updated) == {"a": (2, 3)}


@pytest.mark.parametrize("columns", [["item", "rating"], ["user", "item", "rating", "time"]])
def test_the_same_batch_counts_once(site, tmp_path, columns):
    first, batch = site.votes.select(columns)[:600], site.votes.select(columns)[600:]
    evenhand.fit(first, method="mean").save(tmp_path / "model")
    once = update_file(tmp_path / "model", batch)
    assert len(once.log.votes) == len(site.votes)
    for again in batch.reverse(), first:
        twice = update_file(tmp_path / "model", again)
        assert news(twice)["replayed"]
        assert twice.item_table.equals(once.item_table)


def test_named_batches_with_equal_rows_both_count():
    columns = ("item", "rating")
    result, batch = means_of(("a", 1), columns=columns), table(("a", 4), columns=columns)
    for name in "monday", "tuesday", "monday":
        result = result.update(batch, batch=name)
    assert seen(result) == {"a": (3, 3)}


def test_the_same_vote_of_another_user_is_no_replay():
    result = means_of(("u", "a", 5)).update(table(("v", "a", 5))).update(table(("w", "a", 5)))
    assert seen(result) == {"a": (3, 5)}


def test_a_replay_brings_back_nothing():
    batch = table(("ann", "a", 5), ("bob", "a", 4), ("cy", "a", 3))
    result = means_of(("u", "a", 1)).update(batch).update(table(("cy", "a", 2)))
    result = result.update(erase="ann", retract=[("bob", "a")]).update(batch)
    assert seen(result) == {"a": (2, 1.5)}
    assert "ann" not in result.log.user_ids


def test_a_digest_never_changes():
    votes = means_of(("u", "a", 1, 10), ("u", "b", 2, 11)).log.votes
    assert ledger.remembered(votes, ()).digests.tolist() == [15670905176158026501]


def test_a_retraction_heeds_aspect_and_time():
    columns = ("user", "item", "aspect", "rating", "time")
    result = means_of(("u", "a", "food", 1, 10), ("u", "a", "view", 2, 20), columns=columns)
    for retraction in {"aspect": "food"}, {"time": 15}:
        updated = result.update(retract=pl.DataFrame({"user": "u", "item": "a", **retraction}))
        assert updated.item_table.select("aspect", "mean").rows() == [("view", 2)]
    missed = result.update(retract=[("u", "b"), ("nobody", "a")])
    assert (news(missed)["retracted"], news(missed)["retractions_not_found"]) == (0, 2)


def test_an_erased_user_leaves_no_trace(site, result, tmp_path):
    name = "zz-secret-person"
    theirs = site.votes.unique("item", maintain_order=True).with_columns(user=pl.lit(name))
    theirs.write_csv(tmp_path / f"{name}.csv")
    updated = result.update(tmp_path / f"{name}.csv", trust={name: 0.5})
    assert name in updated.rater_table["user"]
    updated.update(erase=[name]).save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as file:
        for member in file.namelist():
            data = file.read(member)
            if member.endswith(".parquet"):
                data = pl.read_parquet(io.BytesIO(data)).write_csv().encode()
            assert name.encode() not in data
        assert json.loads(file.read("evenhand.json"))["batches"] == [len(site.votes)]
    assert evenhand.load(tmp_path / "model").item_table.equals(result.item_table)


def test_erasing_keeps_the_other_users_votes_theirs(site, result):
    user = result.log.user_ids[3]
    updated = result.update(erase=[user, "stranger"])
    fresh = evenhand.fit(site.votes.filter(pl.col("user") != user), items=site.items)
    assert updated.rater_table.equals(fresh.rater_table)
    assert (news(updated)["erased"], news(updated)["erased_not_found"]) == (1, 1)


def test_exclusion_reaches_a_user_who_comes_later(site):
    result = evenhand.fit(site.votes, exclude=["late"])
    updated = result.update(site.votes[:3].with_columns(user=pl.lit("late")))
    assert updated.rater_table.filter(user="late")["trust"].item() == 0


def test_new_aspects_worlds_and_columns():
    result = means_of(("u", "a", "food", 1), columns=("user", "item", "aspect", "rating"))
    columns = ("item", "aspect", "rating", "world", "time")
    batch = table(("a", "food", 3, "app", 5), ("a", "view", 4, "app", 6), columns=columns)
    updated = result.update(batch, scale="1..5")
    assert updated.item_table.select("aspect", "mean").rows() == [("food", 2), ("view", 4)]
    assert set(updated.log.world_ids) == {"app", "(no world)"}


def test_scales_grow_finer_and_on_request_wider():
    result = means_of(("u", "a", 1))
    assert len(result.update(table(("v", "a", 3.5))).log.scale.levels) == 9
    with pytest.raises(EvenhandError, match="outside the scale"):
        result.update(table(("v", "a", 9)))
    assert seen(result.update(table(("v", "a", 9)), scale="1..10")) == {"a": (2, 5)}
    with pytest.raises(EvenhandError, match="The model"):
        result.update(table(("v", "a", 9)), scale="2..10")


def test_details_of_items_follow_the_batch(site, result):
    old = site.items["item"][0]
    columns = ("item", "rating", "genre", "title", "location")
    batch = table(
        ("new", 4, "noir|genre 1", "New", None), (old, 2, "noir", None, "X"), columns=columns
    )
    quick = result.update(batch).log
    slow = evenhand.votes.read.read_votes(batch, known=result.log)
    assert quick.item_ids.equals(slow.item_ids)
    for name, values in vars(slow.catalog).items():
        assert list(getattr(quick.catalog, name)) == list(values)
    renamed = result.update(items=pl.DataFrame({"item": [old], "title": ["Renamed"]}))
    assert renamed.lookup(old)["title"] == "Renamed"


def test_a_batch_is_read_as_the_log_was(tmp_path):
    (tmp_path / "first.csv").write_text("1,10,5\n1,11,4\n2,10,1\n")
    (tmp_path / "later.csv").write_text("2,12,3\n")
    result = evenhand.fit(tmp_path / "first.csv", columns="item,user,rating", method="mean")
    result.save(tmp_path / "model")
    assert seen(update_file(tmp_path / "model", tmp_path / "later.csv"))["2"] == (2, 2)
    with pytest.raises(EvenhandError, match="'user' would be taken for the item"):
        result.update(table(("12", "2", 3)))
    assert seen(result.update(table(("12", "2", 3)), columns=None))["2"] == (2, 2)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"erase": "u"}, "no votes to score"),
        ({"retract": [("u",)]}, "pairs"),
        ({"keep_repeats": True}, "cannot change"),
        ({"erasure": "u"}, "Unknown keyword"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(EvenhandError, match=message):
        means_of(("u", "a", 1)).update(**keywords)


def test_the_command(run, site, tmp_path):
    model, today, scores = tmp_path / "model", tmp_path / "today.csv", tmp_path / "scores.csv"
    evenhand.fit(site.votes[:700]).save(model)
    site.votes[700:].write_csv(today)
    site.votes[:1].select("user", "item").write_csv(tmp_path / "gone.csv")
    ran = run("update", model, today, "--retract", tmp_path / "gone.csv", "-o", scores)
    assert "Update: 100 new votes, 1 vote retracted." in ran.out
    assert pl.read_csv(scores)["votes"].sum() == len(evenhand.load(model).log.votes) == 799
    assert "applied before" in run("update", model, today).out

    assert run("update", model, "--exclude", site.votes["user"][9], "-o", scores).status == 0

    before, user = model.read_bytes(), site.votes["user"][5]
    ran = run("update", model, "--erase", user, "--save", tmp_path / "other", "--json")
    assert json.loads(ran.out)["update"]["erased"] == 1
    assert user not in evenhand.load(tmp_path / "other").log.user_ids
    today.write_text("user,item,rating\nu,a,77\n")
    for arguments in [], [today], ["--refit", "--report", model], [today, "--save", today]:
        assert run("update", model, *arguments).status == 1
    assert model.read_bytes() == before
