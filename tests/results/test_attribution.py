import random
from collections import Counter
from datetime import date, timedelta
from itertools import product
from zoneinfo import ZoneInfo

import pytest

from alsobought import Event, Filter
from alsobought.api.experiments import Experiment, Variant
from alsobought.engine.admin import Admin
from alsobought.engine.recommender import Recommender
from alsobought.errors import InvalidRequestError
from alsobought.experiments.manager import Experiments
from alsobought.results import batches
from alsobought.results.counting import count_events
from alsobought.results.report import read_results
from alsobought.store.changes import ChangeSource
from alsobought.store.events import EventStore
from alsobought.store.events.ledger import bookkeeping
from alsobought.store.events.ledger.tables import PERSONAL
from tests.results.log import figures, visitor, write_worked_log


def check_worked_log(log):
    found = log.results()
    assert figures(found.total) == (3, 4, 1, 2, {"EUR": 25.5, "USD": 12.0})
    # Ann's order counts once, for her last click, but each of its lines pays its own shelf.
    assert {row.shelf: figures(row) for row in found.by_shelf} == {
        "similar": (2, 3, 1, 1, {"EUR": 20.0, "USD": 12.0}),
        "bestsellers": (1, 1, 0, 1, {"EUR": 5.5}),
    }
    assert {row.reason: figures(row) for row in found.by_reason} == {
        "behaviour": (2, 3, 1, 1, {"EUR": 20.0, "USD": 12.0}),
        "bestseller": (1, 1, 0, 1, {"EUR": 5.5}),
    }
    assert {row.day.day: figures(row) for row in found.by_day if any(figures(row))} == {
        1: (2, 3, 1, 0, {}),
        2: (0, 0, 0, 1, {"EUR": 25.5}),
        3: (1, 1, 0, 0, {}),
        5: (0, 0, 0, 1, {"USD": 12.0}),
    }
    flaws = {"forged": 3, "late": 1, "not_on_shelf": 1, "repeated": 1, "replayed": 1}
    assert (found.ignored_clicks, found.uncounted_events) == (flaws, 0)
    assert figures(log.results(window_days=14).total) == (3, 4, 1, 3, {"EUR": 35.5, "USD": 12.0})
    assert figures(log.results(window_days=1).total) == (3, 4, 1, 1, {"EUR": 25.5})


def test_a_worked_log_comes_to_the_hand_calculation_when_counted_as_it_comes(either_log):
    write_worked_log(either_log, either_log.count)
    check_worked_log(either_log)


def test_random_traffic_earns_what_a_plain_search_gives_it(log):
    """Orders are reported up to days late, and users sign in at any time."""
    draw, clicks, lines, users = random.Random(3), [], [], {}
    for step in range(95):
        now, who = log.at(1 + step * 0.3), f"v{draw.randrange(6)}"
        if (roll := draw.random()) < 0.45:
            shelf = draw.choice(["similar", "together"])
            response_id, items = log.shelf("", shelf, draw.choice(["p0", "p8"]))
            log.send("click", who, item := draw.choice(items), response_id=response_id)
            clicks.append((now, who, item, shelf))
        elif roll < 0.9 and clicks:
            time, item = now - timedelta(days=draw.random() * 3), draw.choice(clicks)[2]
            log.buy(who, item, f"o{step}", float(step), time=time)
            lines.append((time, who, item, step))
        elif step > 50:
            log.send("sign_in", who, user_id=users.setdefault(who, f"user{draw.randrange(2)}"))
        if draw.random() < 0.1:
            log.count(batch=8)
    expected = Counter()
    for time, who, item, price in lines:
        theirs = (
            c for c in clicks if users.get(c[1], c[1]) == users.get(who, who) and c[2] == item
        )
        if before := [c for c in theirs if timedelta(0) <= time - c[0] <= timedelta(days=7)]:
            expected[max(before)[3]] += price
    assert len(expected) == 2
    assert {row.shelf: row.revenue["EUR"] for row in log.results().by_shelf} == expected


def test_a_click_that_a_backend_reports_later_takes_the_credit(log):
    log.at(1, 10)
    first, (item, *_) = log.shelf("ann")
    log.send("click", "ann", item, response_id=first)
    clicked = log.at(1, 11)
    second, _ = log.shelf("ann", "bestsellers", filter=Filter(allow_items=[item]))
    log.at(1, 12)
    log.buy("ann", item, "o1", 8.0)
    assert [row.shelf for row in log.results().by_shelf if row.orders] == ["similar"]
    log.at(4)
    log.send("click", "ann", item, response_id=second, time=clicked, trusted=True)
    assert [row.shelf for row in log.results().by_shelf if row.orders] == ["bestsellers"]


def test_a_browser_cannot_backdate_a_click_to_before_its_order(log):
    shown = log.at(1, 10)
    response_id, (item, *_) = log.shelf("ann")
    log.at(1, 11)
    log.buy("ann", item, "o1", 8.0)
    log.at(1, 12)
    log.send("click", "ann", item, response_id=response_id, time=shown)
    assert figures(log.results().total) == (0, 1, 0, 0, {})


def test_a_variant_is_its_parent_and_an_order_needs_no_price_or_currency(log):
    response_id, (item, other, _) = log.shelf("ann")
    rows = log.shop.engine.items.rows
    rows["red-xl"] = rows[item]
    for each in item, other:
        log.send("click", "ann", each, response_id=response_id)
    log.buy("ann", "red-xl", "o1", 4.0, currency=None)
    log.buy("ann", other, "o2", None)
    assert figures(log.results().total) == (0, 2, 0, 2, {"XXX": 4.0})


def test_two_sizes_of_a_product_are_two_lines_and_their_second_report_is_none(log):
    response_id, (item, *_) = log.shelf("ann")
    log.send("click", "ann", item, response_id=response_id)
    line = Event("purchase", visitor("ann"), item, order_id="o1", price=20, currency="EUR")
    for hour in 13, 14:
        log.at(1, hour)
        log.shop.record_events([line, line])
        assert figures(log.results().total) == (0, 1, 0, 1, {"EUR": 40.0})


def test_days_are_those_of_the_zone_also_when_its_clocks_change(either_log):
    log, times = either_log, []
    # Around midnight in Kathmandu and Havana, where on the 8th the clocks skip it.
    for day, hour in product((7, 8, 9), (3.9, 4.1, 4.9, 5.1, 18.2, 18.3)):
        times.append(log.at(day, hour))
        response_id, (item, *_) = log.shelf("ann")
        log.send("click", "ann", item, response_id=response_id)
        log.buy("ann", item, f"o{len(times)}", 1.0)
    for zone in "UTC", "Asia/Katmandu", "America/Havana":
        expected = Counter(time.astimezone(ZoneInfo(zone)).date() for time in times)
        rows = log.results(zone=zone, by=["day"]).rows
        assert {row.day: (row.clicks, row.orders) for row in rows} == {
            day: (count, count) for day, count in expected.items()
        }


def test_a_shelf_with_two_reasons_is_one_impression(log):
    response_id, _ = log.shelf("ann", item_id="p200", k=60)
    log.send("impression", "ann", response_id=response_id)
    found = log.results()
    assert [row.impressions for row in found.by_shelf] == [found.total.impressions] == [1]
    assert len(found.by_reason) > 1
    assert {row.impressions for row in found.by_reason} == {1}


def test_of_two_who_count_at_once_one_is_ignored(log, shop, monkeypatch):
    write_worked_log(log)
    entries_of, rival = batches.entries_of, count_events(shop.open(), batch=9)
    next(rival)

    def overtaken(*arguments):
        entries = entries_of(*arguments)
        next(rival, None)
        return entries

    monkeypatch.setattr(batches, "entries_of", overtaken)
    log.count(batch=9)
    check_worked_log(log)


def personal_rows(log):
    with log.shop.events.store.reading() as connection:
        return [len(connection.execute(table.select()).all()) for table in PERSONAL]


def test_erasure_and_expiry_leave_only_the_totals(either_log):
    log = either_log
    write_worked_log(log)
    Experiments(log.shop, "a test").start(Experiment("e", (Variant("a"), Variant("b"))))
    log.send("impression", "cat", response_id=log.shelf("cat", filter=Filter(allow_items=["x"]))[0])
    log.count()
    # Sightings, clicks and exposures. The first three shelves are too old to be reported again.
    assert personal_rows(log) == [1, 4, 1]
    Admin(log.shop).erase_users(["catherine"])
    assert personal_rows(log) == [0, 3, 0]
    assert log.expire_before(day=13) > 20
    assert personal_rows(log) == [0, 0, 0]
    check_worked_log(log)


def test_someone_who_is_erased_while_their_click_is_counted_leaves_no_row(log, monkeypatch):
    response_id, (item, *_) = log.shelf("ann")
    log.send("click", "ann", item, response_id=response_id, user_id="anna")
    entries_of = batches.entries_of

    def interrupted(*arguments):
        entries = entries_of(*arguments)
        Admin(log.shop).erase_users(["anna"])
        return entries

    monkeypatch.setattr(batches, "entries_of", interrupted)
    assert (log.results().total.clicks, personal_rows(log)) == (1, [0, 0, 0])


def test_a_move_to_postgres_keeps_the_results_of_expired_events(log, shop, postgres):
    write_worked_log(log)
    log.count()
    assert log.expire_before(day=3) > 20
    database = postgres.new_database()
    ChangeSource(shop.store, database).move_to_postgres()
    EventStore(shop.store, database).move_to_postgres()
    log.shop = Recommender(shop.store, database)
    check_worked_log(log)


def test_a_robot_earns_nothing_and_holds_up_nobody(log, monkeypatch):
    monkeypatch.setattr(bookkeeping, "ROBOT_EVENTS", 3)
    for who, carts in ("robot", 4), ("ann", 3):
        response_id, (item, *_) = log.shelf(who)
        log.send("click", who, item, response_id=response_id)
        for _ in range(carts):
            log.send("cart", who, item)
    assert log.results().total.carts == 1


def test_serving_and_reading_write_nothing(log, shop):
    before = sorted(shop.path.rglob("*"))
    log.shelf("ann")
    assert list(count_events(log.shop)) == []
    found = read_results(log.shop)
    assert (figures(found.total), len(found.by_day)) == ((0, 0, 0, 0, {}), 30)
    assert sorted(shop.path.rglob("*")) == before


@pytest.mark.parametrize(
    "options",
    [
        {"window_days": 31},
        {"window_days": float("nan")},
        {"since": date(2030, 1, 2), "until": date(2030, 1, 1)},
        {"since": date.min, "until": date.max},
        {"until": date.max},
        *({"zone": name} for name in ("Berlin", "Europe", "", "../UTC", "+01:00", "x" * 999)),
    ],
)
def test_a_bad_period_is_refused(shop_store, options):
    with pytest.raises(InvalidRequestError):
        read_results(Recommender(shop_store), **options)
