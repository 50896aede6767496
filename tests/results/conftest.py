import pytest

from tests.live.conftest import quick_followers_and_no_outside_database  # noqa: F401
from tests.results.log import Log


@pytest.fixture
def log(shop, monkeypatch):
    return Log(shop.recommender, monkeypatch)


@pytest.fixture
def either_log(either_shop, monkeypatch):
    return Log(either_shop.recommender, monkeypatch)
