import os

import pytest
from hypothesis import HealthCheck, Phase, settings

from alsobought.pipeline import build
from alsobought.store import Store
from tests import shops
from tests.live.postgres import PostgresServer, find_programs
from tests.live.shop import LiveShop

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


@pytest.fixture(scope="session")
def postgres_server():
    if (programs := find_programs()) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    server = PostgresServer(programs)
    yield server
    server.remove()


@pytest.fixture
def postgres(postgres_server):
    postgres_server.start()
    return postgres_server


@pytest.fixture(scope="session")
def snapshot(shop_store):
    return Store(shop_store).open_live()


@pytest.fixture
def shop(tmp_path, snapshot):
    return LiveShop(tmp_path / "store", snapshot)


@pytest.fixture
def postgres_shop(tmp_path, snapshot, postgres):
    return LiveShop(tmp_path / "postgres-store", snapshot, postgres.new_database())


@pytest.fixture(params=["shop", "postgres_shop"])
def either_shop(request):
    return request.getfixturevalue(request.param)
