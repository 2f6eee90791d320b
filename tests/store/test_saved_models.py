import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import evenhand
from evenhand import EvenhandError
from evenhand.simulate import simulate_site
from evenhand.store.archive import Archive

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def site():
    return simulate_site(items=60, genres=3, locations=2, days=90)


@pytest.fixture(scope="module")
def result(site):
    return evenhand.fit(site.votes, items=site.items)


@pytest.fixture(scope="module")
def content(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model"
    result.save(path)
    return path.read_bytes()


@pytest.fixture
def model(content, tmp_path):
    (tmp_path / "model").write_bytes(content)
    return tmp_path / "model"


def rewrite(path, member, change):
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    changed = change(members[member])
    assert changed != members[member]
    with zipfile.ZipFile(path, "w") as file:
        for name, data in (members | {member: changed}).items():
            file.writestr(name, data)


def test_a_loaded_model_is_the_saved_one(result, model):
    loaded = evenhand.load(model)
    for table in "item_table", "rater_table", "group_table":
        assert getattr(loaded, table).equals(getattr(result, table))
    assert loaded.summary() == result.summary()


def test_saving_a_loaded_model_gives_the_same_bytes(model, content):
    evenhand.load(model).save(model)
    assert model.read_bytes() == content


@pytest.mark.parametrize(
    ("columns", "keywords"),
    [
        (["user", "item", "rating"], {"method": "bayesian-average"}),
        (["item", "rating"], {}),
        (["user", "item", "rating", "aspect", "world", "weight"], {"ideal": [1, 2, 3, 2, 1]}),
        (["user", "item", "rating"], {"link": "stick-breaking", "without": "noise"}),
    ],
)
def test_other_logs_and_options_are_kept(site, tmp_path, columns, keywords):
    row = pl.int_range(pl.len())
    votes = site.votes.with_columns(aspect=row % 2, world=row % 3, weight=1 + row % 5)
    result = evenhand.fit(votes.select(columns), **keywords)
    result.save(tmp_path / "model")
    loaded = evenhand.load(tmp_path / "model")
    assert loaded.items.equals(result.items)
    assert loaded.options.without == result.options.without


def test_pandas_and_numeric_ids_come_back(tmp_path):
    pd = pytest.importorskip("pandas")
    votes = pd.DataFrame({"item": [7, 7, 8, 8], "rating": ["good", "poor", "fair", "excellent"]})
    result = evenhand.fit(votes, scale="poor,fair,good,excellent")
    result.save(tmp_path / "model")
    pd.testing.assert_frame_equal(evenhand.load(tmp_path / "model").items, result.items)


def test_the_version_1_file_opens_whole():
    loaded, votes = (
        evenhand.load(HERE / "version-1.evenhand"),
        pl.read_csv(HERE / "version-1-votes.csv"),
    )
    log = loaded.log
    kept = {
        "user": log.user_ids.gather(log.votes.user),
        "item": log.item_ids.gather(log.votes.item),
    }
    kept = pl.DataFrame({**kept, "rating": log.votes.rating, "time": log.votes.time})
    assert_frame_equal(kept, votes.drop("batch"), check_row_order=False, check_dtypes=False)
    assert (len(log.catalog.genre_names), len(log.catalog.location_names)) == (3, 2)
    assert loaded.options.confidence == 0.9
    assert dict(loaded.options.trust.rows()) == {votes["user"][0]: 0, "to come": 0}
    # A later release may fit the votes again, and a little differently.
    scores = pl.read_csv(HERE / "version-1-scores.csv").sort("item")
    assert_frame_equal(loaded.item_table.select(scores.columns).sort("item"), scores, abs_tol=0.2)
    for batch in votes.partition_by("batch", include_key=False):
        assert loaded.update(batch).summary().facts["update"]["replayed"]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(b'"meaning": "', b'"meaning": "older '),
        lambda text: text.replace(b'"cuts"', b'"cut_points"'),
        lambda text: text.replace(b"items:Items", b"items:Gone"),
        lambda text: text.replace(b"evenhand.model.items:Items", b"this:Items"),
        lambda text: text.replace(b"evenhand.model.items:Items", b"evenhand.model.items:replace"),
    ],
)
def test_a_state_of_other_records_is_fitted_again(result, model, change):
    rewrite(model, "state.json", change)
    assert evenhand.load(model).item_table.equals(result.item_table)
    assert "this" not in sys.modules


def test_a_newer_file_asks_for_an_upgrade(model):
    rewrite(model, "evenhand.json", lambda text: json.dumps({"version": 2}).encode())
    with pytest.raises(EvenhandError, match=r"format 2.*Upgrade"):
        evenhand.load(model)


def test_other_files_are_named_as_such(site, tmp_path):
    site.votes.write_csv(tmp_path / "votes.csv")
    np.savez(tmp_path / "arrays.npz", np.zeros(3))
    (tmp_path / "empty").touch()
    for name in "votes.csv", "arrays.npz", "empty":
        with pytest.raises(EvenhandError, match="is not a saved model"):
            evenhand.load(tmp_path / name)
    for path in tmp_path / "absent", tmp_path:
        with pytest.raises(EvenhandError, match="Cannot read"):
            evenhand.load(path)


@given(place=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_damage_is_reported_or_harmless(result, content, tmp_path_factory, place, cut):
    damaged, at = bytearray(content), int(place * len(content))
    damaged[at] ^= 0x55
    path = tmp_path_factory.mktemp("damaged") / "model"
    path.write_bytes(content[:at] if cut else damaged)
    try:
        loaded = evenhand.load(path)
    except EvenhandError as error:
        said = str(error)
    else:  # ZIP headers have fields that nothing reads
        assert not cut
        assert loaded.item_table.equals(result.item_table)
        return
    assert "damaged" in said or "not a saved model" in said


def test_codes_that_point_nowhere_are_damage(model):
    rewrite(model, "votes/item.npy", lambda data: data[:-4] + b"\xff\xff\xff\x0f")
    with pytest.raises(EvenhandError, match="damaged"):
        evenhand.load(model)


def test_no_folder_is_saved_and_stated_trust_outlives_its_file(site, tmp_path):
    folder = tmp_path / "private-folder"
    folder.mkdir()
    pl.concat([site.votes, site.votes[:1].with_columns(rating=None)]).write_csv(
        folder / "votes.csv"
    )
    user = site.votes["user"][0]
    (folder / "trust.csv").write_text(f"user,trust\n{user},0.25\n")
    result = evenhand.fit(folder / "votes.csv", trust=str(folder / "trust.csv"))
    (folder / "trust.csv").unlink()
    result.save(tmp_path / "model")
    assert b"private-folder" not in (tmp_path / "model").read_bytes()
    again = evenhand.load(tmp_path / "model").update(refit=True)
    assert again.rater_table.filter(user=user)["trust"].item() == 0.25
    assert again.log.reading.sources == ("votes.csv",)


def test_a_full_disk_leaves_the_old_file(result, model, content, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Archive, "put_array", full)
    with pytest.raises(EvenhandError, match="No space left"):
        result.save(model)
    assert model.read_bytes() == content
    assert not list(model.parent.glob("*partial*"))


STALLED_SAVE = """
import sys, time
import evenhand
from evenhand.store import state

def stall(archive, kept):
    archive.file.fp.flush()
    print("midway", flush=True)
    time.sleep(120)

state.write = stall
evenhand.load(sys.argv[1]).save(sys.argv[1])
"""


def test_a_killed_save_leaves_the_old_file(result, model, content):
    command = [sys.executable, "-c", STALLED_SAVE, model]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as saving:
        said = saving.stdout.readline()
        saving.kill()
    assert said == "midway\n"
    (scratch,) = model.parent.glob("*partial*")
    assert 0 < scratch.stat().st_size < len(content)
    assert model.read_bytes() == content
    result.save(model)  # the lock died with its holder
    assert not scratch.exists()


def test_two_updates_at_once_lose_nothing(site, model):
    commands = []
    for name in "ann", "bob":
        path = model.with_name(f"{name}.csv")
        site.votes.unique("item", maintain_order=True).with_columns(user=pl.lit(name)).write_csv(
            path
        )
        commands.append([sys.executable, "-m", "evenhand", "update", model, path])
    # Both start while the lock is held, so they are sure to meet.
    with evenhand.store.locked(model):
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        running = [subprocess.Popen(command, **pipes) for command in commands]
        waiting = [any("Waiting" in line for line in process.stderr) for process in running]
    for process in running:
        process.communicate(timeout=300)
    assert waiting == [True, True]
    assert [process.returncode for process in running] == [0, 0]
    assert len(evenhand.load(model).log.votes) == len(site.votes) + 2 * 60


def test_a_stale_result_does_not_undo_an_update(site, model):
    one, other = evenhand.load(model), evenhand.load(model)
    first = one.update(site.votes[:1].with_columns(user=pl.lit("ann")))
    second = first.update(site.votes[:1].with_columns(user=pl.lit("bob")))
    first.save(model)
    second.save(model)
    with pytest.raises(EvenhandError, match="has changed since"):
        other.update(site.votes[:1].with_columns(user=pl.lit("cy"))).save(model)
    assert len(evenhand.load(model).log.votes) == len(site.votes) + 2
