import grpc
import pytest

from alsobought.engine.recommender import Recommender
from alsobought.v1.recommender_pb2_grpc import RecommenderServiceStub
from tests.server.harness import KEY, http_client, serving, with_second_snapshot


@pytest.fixture(scope="session")
def engine(shop_store):
    return Recommender(shop_store)


@pytest.fixture
def own_store(shop_store, tmp_path):
    """A store that a test may change, with two snapshots."""
    with_second_snapshot(shop_store, tmp_path / "store")
    return tmp_path / "store"


@pytest.fixture(scope="session")
def server(engine):
    with serving(engine, key=KEY) as server:
        yield server


@pytest.fixture(scope="session")
def http(server):
    """Sends no key."""
    with http_client(server) as client:
        yield client


@pytest.fixture(scope="session")
def channel(server):
    with grpc.insecure_channel(server.grpc_address) as channel:
        yield channel


@pytest.fixture(scope="session")
def stub(channel):
    return RecommenderServiceStub(channel)
