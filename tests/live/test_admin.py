import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from alsobought.api.admin import ItemChange
from alsobought.api.queries import Query
from alsobought.engine.admin import Admin
from alsobought.engine.recommender import Recommender
from alsobought.errors import ConfigError, InvalidRequestError
from alsobought.store.changes import erased_users, erasures, fields
from tests.live.shop import NEW, has_history, hide, priced, shown, unhide


def test_changes_show_at_once_and_after_a_restart(either_shop):
    shop = either_shop
    assert shown(shop.recommender, "p1")
    assert has_history(shop.recommender, "u1")
    edit = ItemChange("p2", columns={"price": 7, "colour": None})
    assert shop.admin.change_items([hide("p1"), priced("p2", 1.0), edit]) == 2
    assert shop.admin.add_items([NEW]) == 1
    assert shop.admin.erase_user("u1") is True
    assert shop.admin.erase_user("not yet a customer") is False
    for recommender in shop.recommender, shop.open():
        assert shown(recommender, "p1") is None
        assert shown(recommender, "p2")["price"] == 7
        assert "colour" not in shown(recommender, "p2")
        assert shown(recommender, "new") == NEW.columns
        assert recommender.recommend(Query("similar", "new")).items
        assert not has_history(recommender, "u1")
        assert has_history(recommender, "u2")
        assert (recommender.status().changes, recommender.status().erased_users) == (3, 2)
    assert erased_users(shop.store, shop.database) == {"u1", "not yet a customer"}


def test_changes_are_listed_and_reverted(either_shop):
    admin, recommender = either_shop.admin, either_shop.recommender
    before = shown(recommender, "p2")
    admin.change_items([priced("p2", 5.0), hide("p1")])
    admin.add_items([NEW])
    listed = admin.changes()
    assert [item.change for item in listed] == [NEW, hide("p1"), priced("p2", 5.0)]
    assert [item.added for item in listed] == [True, False, False]
    assert listed[2].catalog_columns == {"price": before["price"]}
    assert admin.revert_items(["p2", "new", "p9"]) == 2
    assert shown(recommender, "p2") == before
    assert shown(recommender, "new") is None
    assert [item.change for item in admin.changes()] == [hide("p1")]


def test_an_added_product_can_be_changed_and_adding_it_again_starts_afresh(shop):
    shop.admin.add_items([NEW])
    shop.admin.change_items([priced("new", 3.0)])
    assert shown(shop.recommender, "new") == {**NEW.columns, "price": 3.0}
    shop.admin.change_items([hide("new")])
    shop.admin.add_items([NEW])
    assert shown(shop.recommender, "new") is None
    shop.admin.change_items([unhide("new")])
    assert shown(shop.recommender, "new") == NEW.columns


def test_text_is_stored_as_typed(either_shop):
    ids = ["007", "7", "NULL", "x'); DROP TABLE alsobought_fields; --", "%s ? {}", 'é"\\🧀']
    either_shop.admin.add_items([ItemChange(id_, columns={"title": id_}) for id_ in ids])
    either_shop.admin.erase_users(ids)
    reopened = either_shop.open()
    assert [shown(reopened, id_)["title"] for id_ in ids] == ids
    assert erased_users(either_shop.store, either_shop.database) == set(ids)


@pytest.mark.parametrize(
    ("bad", "error", "says"),
    [
        (
            ItemChange("p2", False, ends=datetime(2999, 1, 1, tzinfo=UTC)),
            InvalidRequestError,
            "lifted",
        ),
        (priced("p2", 1.0, datetime(2999, 1, 1)), InvalidRequestError, "zone"),
        (priced("p2", 1.0, datetime(2001, 1, 1, tzinfo=UTC)), InvalidRequestError, "future"),
        (priced("p2", "cheap"), InvalidRequestError, "item 'p2': price"),
        (priced("p2", float("nan")), InvalidRequestError, "finite"),
        (ItemChange("p2"), InvalidRequestError, "give its availability"),
        (ItemChange("p2", available="no"), InvalidRequestError, "true or false"),
        (ItemChange("p2", columns={"prize": 1.0}), InvalidRequestError, "prize"),
        (ItemChange("p2", columns={"title": "\ud800"}), InvalidRequestError, "Unicode"),
        (hide("p\0"), InvalidRequestError, "NUL"),
        (hide("p" * 257), InvalidRequestError, "256"),
        (hide(2), InvalidRequestError, "quotes"),
    ],
)
def test_one_bad_change_refuses_the_whole_call(shop, bad, error, says):
    with pytest.raises(error, match=says):
        shop.admin.change_items([hide("p1"), bad])
    assert shop.admin.changes() == []


def test_a_listed_item_cannot_be_added(shop):
    with pytest.raises(InvalidRequestError, match="change it instead"):
        shop.admin.add_items([NEW, priced("p1", 1.0)])
    assert shop.admin.changes() == []


def test_a_refused_user_id_is_not_quoted(shop):
    with pytest.raises(InvalidRequestError) as refusal:
        shop.admin.erase_user(" ann@example.com")
    assert "ann" not in str(refusal.value)


def test_past_a_limit_nothing_is_stored_until_a_catalog_makes_room(either_shop, monkeypatch):
    admin = either_shop.admin
    monkeypatch.setattr(fields, "MAX_FIELDS", 2)
    monkeypatch.setattr(fields, "MAX_HIDES", 2)
    for price in range(5):
        admin.change_items([priced("p1", price)])
    with pytest.raises(InvalidRequestError, match="limit of 2 changed fields"):
        admin.change_items([priced("p2", 1), priced("p3", 1)])
    with pytest.raises(InvalidRequestError, match="limit of 2 hidden"):
        admin.change_items([hide("p1"), hide("p2"), hide("p3")])
    assert [item.change for item in admin.changes()] == [priced("p1", 4)]
    either_shop.rebuild(price={"p1": 4.0})
    assert admin.change_items([priced("p2", 1), priced("p3", 1)]) == 2
    assert admin.change_items([hide("p4"), hide("p5")]) == 2


def test_a_call_may_span_several_statements(either_shop, monkeypatch):
    monkeypatch.setattr(erasures, "ERASURES_A_STATEMENT", 1000)
    users = [f"user {number}" for number in range(2500)]
    either_shop.admin.erase_users(users * 2)
    assert erased_users(either_shop.store, either_shop.database) == set(users)


def test_writers_at_once_lose_nothing_even_as_the_tables_are_made(either_shop):
    admins = [Admin(either_shop.open()) for _ in range(3)] * 2
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: admins[n % 6].change_items([hide(f"p{n}")]), range(18)))
    assert either_shop.open().status().changes == 18


def test_rollback_serves_the_earlier_snapshot_at_once(shop):
    first, second = shop.recommender.snapshot_id, shop.rebuild()
    assert shop.admin.rollback() == first == shop.recommender.snapshot_id
    listed = [(s.id, s.live, s.items) for s in shop.admin.snapshots()]
    assert listed == [(first, True, 240), (second, False, 240)]


def test_a_snapshot_in_memory_takes_no_changes(snapshot):
    recommender = Recommender(snapshot)
    with recommender.follow():
        recommender.refresh()
    assert recommender.status().snapshot == snapshot.manifest.id
    with pytest.raises(ConfigError, match="belong to a store"):
        Admin(recommender).change_items([hide("p1")])


def test_the_types_import_without_the_heavy_libraries():
    code = "import sys, alsobought.engine.admin_types; print({'numpy', 'pandas'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
