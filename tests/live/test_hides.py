"""Hides, stock, and changes with an end."""

import random
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from alsobought.api.admin import ItemChange
from alsobought.engine.live import item_changes as standing
from alsobought.errors import InvalidRequestError, NotFoundError
from alsobought.pipeline import stages
from alsobought.store import folder
from alsobought.store.changes.records import sortable_time
from tests.live.shop import hide, priced, shown, unhide


def stock(item_id, in_stock, ends=None):
    return ItemChange(item_id, in_stock=in_stock, ends=ends)


def test_an_item_shows_when_it_is_in_stock_by_the_latest_word_and_not_hidden(shop):
    draw, ids = random.Random(0), [f"p{number}" for number in range(1, 7)]
    hidden, in_stock = dict.fromkeys(ids, False), dict.fromkeys(ids, True)
    for _ in range(24):
        said = {id_: draw.random() < 0.5 for id_ in draw.sample(ids, 4)}
        if (action := draw.randrange(3)) == 0:
            shop.admin.change_items([ItemChange(id_, not flag) for id_, flag in said.items()])
            hidden |= said
        elif action == 1:
            shop.admin.change_items([stock(*pair) for pair in said.items()])
            in_stock |= said
        else:
            shop.rebuild(available=(in_stock := dict.fromkeys(ids, True) | said).copy())
        for id_ in ids:
            assert bool(shown(shop.recommender, id_)) == (in_stock[id_] and not hidden[id_])
        listed = {c.change.item_id for c in shop.admin.changes() if c.change.available is False}
        assert listed == {id_ for id_ in ids if hidden[id_]}


def test_stock_outlasts_a_catalog_that_says_nothing_or_was_read_before(shop):
    shop.admin.change_items([stock("p1", False), stock("p2", False)])
    shop.rebuild(available={"p2": True}, created=datetime.now(UTC) - timedelta(minutes=1))
    assert not shown(shop.recommender, "p2")
    shop.rebuild(available={"p2": True})
    assert shown(shop.recommender, "p2")
    assert not shown(shop.recommender, "p1")


def test_stock_gives_way_to_a_later_build_whose_stages_ran_at_once(shop, monkeypatch):
    shop.admin.change_items([stock("p1", True)])
    clock, timer = [0], stages.StageTimer()
    monkeypatch.setattr(stages, "time", SimpleNamespace(perf_counter=lambda: clock[0]))
    with timer.run("ranker"):
        clock[0] += 100
        with timer.run("charts"):
            clock[0] += 600
    # The build began a minute after the change.
    created = datetime.now(UTC) + timedelta(seconds=760)
    shop.rebuild(available={"p1": False}, created=created, seconds=timer.seconds)
    assert not shown(shop.recommender, "p1")
    assert timer.seconds == {"ranker": 400, "charts": 300}


def test_a_change_after_a_build_under_a_fast_clock_gives_way_to_the_next(shop, monkeypatch):
    with monkeypatch.context() as patch:
        future = folder.new_snapshot_id(datetime.now(UTC) + timedelta(days=300))
        patch.setattr(shop.store, "next_id", lambda: future)
        shop.rebuild()
    shop.admin.change_items([priced("p1", 8.0)])
    shop.rebuild(price={"p1": 9.0})
    assert shown(shop.recommender, "p1")["price"] == 9


def test_a_hide_follows_its_item_into_a_parent_and_is_lifted_by_either_id(shop):
    shop.admin.change_items([hide("p1"), hide("p2"), hide("p3")])
    shop.rebuild(merged={"p1": "shirt", "p2": "sock", "p3": "hat"})
    assert not any(shown(shop.recommender, id_) for id_ in ("shirt", "sock", "hat"))
    assert [change.waiting for change in shop.admin.changes()] == [False] * 3
    shop.admin.change_items([unhide("shirt"), unhide("p2")])
    assert shop.admin.revert_items(["hat"]) == 1
    assert all(shown(shop.recommender, id_) for id_ in ("shirt", "sock", "hat"))
    assert shop.admin.changes() == []


def test_a_hide_is_listed_and_lifted_after_its_item_has_left(shop):
    shop.admin.change_items([hide("p1")])
    shop.rebuild(item_id={"p1": "other"})
    assert [(change.change, change.waiting) for change in shop.admin.changes()] == [
        (hide("p1"), True)
    ]
    shop.admin.change_items([unhide("p1")])
    shop.rebuild()
    assert shown(shop.recommender, "p1")


def test_a_feed_loses_only_its_unknown_rows(shop):
    shop.rebuild(merged={"p2": "shirt"})
    count = shop.admin.change_items([stock(id_, False) for id_ in ("x", "p1", "p2", "x")])
    assert (count, count.unknown_ids) == (1, ["x", "p2"])
    assert not shown(shop.recommender, "p1")
    assert shown(shop.recommender, "shirt")
    with pytest.raises(NotFoundError, match="add it as new"):
        shop.admin.change_items([stock("x", False)])
    with pytest.raises(InvalidRequestError, match="counts as 'shirt'"):
        shop.admin.change_items([stock("p2", False)])


def test_changes_end_on_time_even_without_the_database(shop, monkeypatch):
    listed, now = shown(shop.recommender, "p1")["price"], datetime.now(UTC)
    day = timedelta(days=1)
    shop.admin.change_items([priced("p1", 0.5, now + day), stock("p2", False, now + 2 * day)])
    (shop.path / "changes.sqlite").unlink()
    for days, price, in_stock in (0.9, 0.5, False), (1, listed, False), (2, listed, True):
        monkeypatch.setattr(standing, "sortable_time", lambda d=days: sortable_time(now + d * day))
        shop.recommender.refresh()
        assert shown(shop.recommender, "p1")["price"] == price
        assert bool(shown(shop.recommender, "p2")) == in_stock
