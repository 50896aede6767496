import pytest

from alsobought.store import Store
from alsobought.store.events import store, waiting
from tests.events.steps import opened
from tests.live.conftest import quick_followers_and_no_outside_database  # noqa: F401
from tests.live.shop import LiveShop


@pytest.fixture(scope="session")
def snapshot(shop_store):
    """Without its ranker, it is quicker to publish and to open."""
    return Store(shop_store).open_live().without_ranker()


@pytest.fixture(scope="module")
def shared_recommender(tmp_path_factory, snapshot):
    return opened(LiveShop(tmp_path_factory.mktemp("events") / "store", snapshot))


@pytest.fixture(autouse=True)
def patient_waits(monkeypatch):
    """A slow machine is no outage."""
    monkeypatch.setattr(store, "READ_SECONDS", 60)
    monkeypatch.setattr(waiting, "WRITE_SECONDS", 60)
