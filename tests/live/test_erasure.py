import shutil

import pytest

from alsobought.data.cells.text import erasure_key
from alsobought.engine.admin import Admin
from alsobought.engine.recommender import Recommender
from alsobought.pipeline import build
from alsobought.store.changes import ChangeSource, erased_users, erasures
from tests import shops
from tests.live.shop import has_history

UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("ann@example.com", "Ann@Example.com", True),
        (UUID, UUID.upper(), True),
        ("7", "7.0", True),
        ("7", "007", False),
        ("aB3x", "Ab3X", False),
        ("aB@3x", "Ab@3X", False),
    ],
)
def test_which_ids_are_one_person(one, other, same):
    assert (erasure_key(one) == erasure_key(other)) == same
    assert erasure_key(erasure_key(other)) == erasure_key(other)


def test_an_address_is_erased_in_any_case_and_an_opaque_id_only_in_its_own(tmp_path):
    orders = shops.orders().replace({"user_id": {"u1": "Ann@Example.com", "u2": "aB", "u3": "Ab"}})
    config = {"relations": {"similar": {"enabled": False}, "together": {"enabled": False}}}
    build(orders, store=tmp_path, config=config)
    recommender = Recommender(tmp_path)
    assert Admin(recommender).erase_users(["ann@example.COM", "aB"]) == 2
    served = [has_history(recommender, id_) for id_ in ("Ann@Example.com", "aB", "Ab")]
    assert served == [False, False, True]
    assert not {"Ann@Example.com", "aB"} & set(recommender.engine.user_ids())
    assert erased_users(recommender.source.store) == {"ann@example.com", "aB"}
    build(orders, store=tmp_path)
    stored = recommender.source.store.open_live().contents.histories.user_ids.to_pylist()
    assert set(orders["user_id"]) - set(stored) == {"Ann@Example.com", "aB"}


def test_erasure_has_no_limit_and_a_refresh_reads_only_the_new(shop, monkeypatch):
    ChangeSource(shop.store).database().erase(f"gone {number}" for number in range(200_001))
    shop.recommender.refresh()
    read = []
    monkeypatch.setattr(erasures, "erasure_key", lambda id_: read.append(id_) or id_)
    shop.admin.erase_user("u1")
    assert set(read) == {"u1"}
    assert shop.recommender.status().erased_users == 200_002
    assert not has_history(shop.recommender, "u1")


def test_an_erasure_after_a_restored_backup_reaches_running_servers(shop, tmp_path):
    shop.admin.erase_user("u1")
    shutil.copy(shop.path / "changes.sqlite", tmp_path / "backup")
    shop.admin.erase_users(["u2", "u3"])
    shutil.copy(tmp_path / "backup", shop.path / "changes.sqlite")
    Admin(shop.open()).erase_user("u4")
    shop.recommender.refresh()
    assert not has_history(shop.recommender, "u4")
