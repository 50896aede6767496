import pytest

from alsobought.client import AdminClient, Client
from tests.live.conftest import quick_followers_and_no_outside_database  # noqa: F401
from tests.live.shop import LiveShop
from tests.rules.steps import remove_all
from tests.server.harness import ADMIN_KEY, KEY, http_client, serving


@pytest.fixture(scope="module")
def served(tmp_path_factory, snapshot):
    site = LiveShop(tmp_path_factory.mktemp("rules"), snapshot)
    with (
        serving(site.recommender, admin_key=ADMIN_KEY) as server,
        AdminClient(server.grpc_address, ADMIN_KEY) as site.client,
        Client(server.grpc_address, KEY, timeout=60) as site.keyed,
        Client(server.grpc_address, timeout=60) as site.keyless,
        http_client(server) as site.http,
    ):
        yield site


@pytest.fixture
def served_shop(served):
    yield served
    remove_all(served.admin)
