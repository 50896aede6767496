from itertools import islice

import pytest

from alsobought.engine.live import follower as following
from alsobought.engine.warm_up import warm_up_queries
from alsobought.store.changes import DATABASE_VARIABLE


@pytest.fixture(autouse=True)
def quick_followers_and_no_outside_database(monkeypatch):
    monkeypatch.delenv(DATABASE_VARIABLE, raising=False)
    monkeypatch.setattr(following, "CHANGES_POLL_SECONDS", 0.02)
    monkeypatch.setattr(following, "SNAPSHOT_POLL_SECONDS", 0.02)
    monkeypatch.setattr(following, "warm_up_queries", lambda e: islice(warm_up_queries(e), 2))
