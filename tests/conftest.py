import pytest
from hypothesis import HealthCheck, Phase, settings

from alsobought.pipeline import build
from tests import shops

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    # Many examples build a snapshot, so shrinking a failure would take minutes.
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shop_store(tmp_path_factory):
    store = tmp_path_factory.mktemp("shop")
    build(shops.orders(), shops.catalog(), store=store)
    return store


@pytest.fixture(scope="session")
def ratings_store(tmp_path_factory):
    store = tmp_path_factory.mktemp("ratings")
    build(shops.ratings(), store=store)
    return store
