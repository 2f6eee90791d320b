import gc
import socket
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

import evenhand
from evenhand import EvenhandError
from evenhand.cluster.connection import Connection
from evenhand.cluster.held import Held, detached
from evenhand.cluster.parts import DaskParts
from evenhand.simulate import simulate_site


@pytest.fixture
def votes(tmp_path):
    simulate_site(items=30).votes.write_csv(tmp_path / "votes.csv")
    return tmp_path / "votes.csv"


def test_an_unreachable_scheduler_is_refused_in_seconds(run, votes):
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))  # but nobody listens
        address, start = f"tcp://127.0.0.1:{taken.getsockname()[1]}", time.monotonic()
        ran = run("score", votes, "--scheduler", address)
    assert time.monotonic() - start < 15
    assert ran.status == 1
    assert ran.err.startswith(f"evenhand: Cannot reach a Dask scheduler at {address}.")
    assert ran.err.count("\n") == 1


def test_a_cluster_without_workers_is_given_up(votes, monkeypatch):
    monkeypatch.setattr("evenhand.cluster.connection.WORKERLESS_SECONDS", 0)
    empty = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with empty, pytest.raises(EvenhandError, match="no worker"):
        evenhand.fit(votes, scheduler=empty)


def test_a_closed_client_is_explained(client):
    with Client(client.scheduler.address, set_as_default=False) as own:
        parts = DaskParts.of(Connection.to(own), [[1], [2]])
    with pytest.raises(EvenhandError, match="closed or lost"):
        parts.total(len)


def test_another_version_on_the_cluster_is_refused(client, monkeypatch):
    found = client.get_versions(packages=["evenhand", "polars"])
    found["scheduler"]["packages"]["evenhand"] = None
    monkeypatch.setattr(client, "get_versions", lambda packages: found)
    with pytest.raises(EvenhandError, match="the scheduler has none"):
        Connection.to(client)


def test_a_missing_extra_and_a_formula_are_explained(run, votes, monkeypatch):
    assert "Only the model" in run("score", votes, "--scheduler", "local", "--method", "mean").err
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "evenhand[dask]" in run("score", votes, "--scheduler", "local").err


def test_a_local_cluster_is_private_and_lives_as_long_as_its_result(votes, monkeypatch):
    monkeypatch.setenv("EVENHAND_THREADS", "1")
    me = psutil.Process()
    before = set(me.children())
    result = evenhand.fit(votes, scheduler="local")
    gc.collect()
    assert len(result.raters)
    workers = [one for one in set(me.children()) - before if "spawn_main" in str(one.cmdline())]
    assert len(workers) == 1
    sockets = [found for process in (me, *workers) for found in process.net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    del result
    gc.collect()
    assert not psutil.wait_procs(workers, timeout=20)[1]


def test_the_command_ends_quietly_with_its_own_cluster(votes, monkeypatch):
    monkeypatch.setenv("EVENHAND_THREADS", "1")
    command = sys.executable, "-m", "evenhand", "score", votes, "--scheduler", "local"
    ran = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert ran.stdout.startswith("Read 600 votes")


def test_workers_keep_only_the_parts_in_use(client):
    with Client(client.scheduler.address, set_as_default=False) as own:
        parts = DaskParts.of(Connection.to(own), [np.full(3, k) for k in range(5)])
        for _ in range(10):
            parts, total = parts.advance(np.divmod, 1000)
        assert total.tolist() == [0, 0, 0]
        deadline = time.monotonic() + 10
        while old := [k for keys in own.has_what().values() for k in keys if "divmod" in k[0]]:
            assert time.monotonic() < deadline, old
        assert parts.collect(len) == [3] * 5


def test_a_held_part_knows_its_size_and_a_piece_keeps_no_more_alive():
    column = np.zeros(10_000)
    assert 80_000 <= sys.getsizeof(Held({"a": column, "b": [column]})) < 81_000
    assert not np.shares_memory(detached({"a": column[:5]})["a"], column)
