import gc

import pytest

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="package")
def client():
    """A real scheduler, and two worker processes."""
    from evenhand.cluster.connection import local_cluster

    with local_cluster(2) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client
        gc.collect()  # results that opened a client of their own close it now


@pytest.fixture
def connection(client):
    from evenhand.cluster.connection import Connection

    return Connection.to(client)
