"""What is looked up or cut short to save time gives the answers of the full search."""

import pytest

from alsobought import Filter, Query
from alsobought.api.admin import ItemChange
from alsobought.engine.catalog import Overlay
from alsobought.engine.core import Engine
from alsobought.engine.models import alternatives
from alsobought.engine.queries import FULL_ACCESS
from alsobought.engine.rules import Selection
from alsobought.pipeline import further_lists, ranking
from alsobought.retrieval.attributes import AttributeSearch
from tests import shops
from tests.building import recommender

ITEMS = [shops.item_id(number) for number in range(0, 240, 5)]
OPTIONS = [
    {},
    {"k": 30},
    {"novelty": 0.5},
    {"max_per_category": 2},
    {"filter": Filter(brands=["Acme"])},
    {"filter": Filter(exclude_items=ITEMS)},
]
CHANGES = (
    ItemChange("p1", available=False),
    ItemChange("p5", columns={"brand": "Dune", "price": 3.0}),
    ItemChange("new", columns=shops.catalog().iloc[10].drop("item_id").to_dict()),
)


@pytest.fixture(scope="module")
def engine():
    listing = shops.catalog()
    listing.loc[::7, "price"] = None
    return recommender(shops.orders(order_count=300), listing).engine


def answers(engine, shelf, **options):
    return [engine.shelf(Query(shelf, item, **options), FULL_ACCESS).items for item in ITEMS]


@pytest.mark.parametrize("changes", [(), CHANGES])
@pytest.mark.parametrize("options", OPTIONS)
def test_stored_fallbacks_are_those_of_the_search(engine, options, changes):
    contents = engine.snapshot.contents._replace(attribute_lists=None)
    searching = Engine(engine.snapshot._replace(contents=contents))
    found, expected = (each.with_overlay(Overlay(changes)) for each in (engine, searching))
    assert answers(found, "similar", **options) == answers(expected, "similar", **options)


@pytest.mark.parametrize("changes", [(), CHANGES[:1], CHANGES])
@pytest.mark.parametrize("options", OPTIONS)
def test_reading_a_list_gives_the_shelf_of_a_search(engine, options, changes, monkeypatch):
    changed = engine.with_overlay(Overlay(changes))
    queries = [Query("similar", item, **options) for item in ITEMS]
    queries += [Query(chart, **options) for chart in ("bestsellers", "trending", "for_you")]

    def shelves():
        filled = (changed.fill(query, FULL_ACCESS) for query in queries)
        return [(shelf.runs, shelf.path) for shelf in filled]

    read = shelves()
    monkeypatch.setattr(Selection, "_read", lambda *_: False)
    assert read == shelves()


@pytest.mark.parametrize("mode", ["auto", "index"])
def test_a_sold_items_fallbacks_need_no_search(engine, mode, monkeypatch):
    monkeypatch.delattr(AttributeSearch, "nearest")
    sold = [engine.items.ids[row] for row in engine.snapshot.contents.item_customers.nonzero()[0]]
    paths = {
        engine.shelf(Query("similar", item, k=5, mode=mode), FULL_ACCESS).path for item in sold
    }
    assert any(path.endswith(", attributes") for path in paths)


@pytest.mark.parametrize("depth", [12, 200])
def test_a_long_list_spares_scans_and_changes_no_result(monkeypatch, depth):
    monkeypatch.setattr(further_lists, "_SLOW_SCAN", 0)
    monkeypatch.setattr(further_lists, "_LONG_DEPTH", depth)
    engine = recommender(
        shops.orders(), shops.catalog(), only="similar", index={"stored_neighbours": 10}
    ).engine
    assert engine.snapshot.contents.long_lists
    for options in OPTIONS:
        options = {"k": 11, "fallbacks": False} | options
        exact = answers(engine, "similar", mode="exact", **options)
        assert answers(engine, "similar", **options) == exact
    assert {
        engine.shelf(Query("similar", item, k=11, fallbacks=False), FULL_ACCESS).path
        for item in ITEMS
    } == {"stored"}


@pytest.mark.parametrize("few_items", [0, 1000])
@pytest.mark.parametrize("options", OPTIONS)
def test_alternatives_in_a_large_category_are_the_exact_ones(
    engine, monkeypatch, options, few_items
):
    monkeypatch.setattr(alternatives, "_POOL", 8)
    monkeypatch.setattr(alternatives, "_MOST_SCORED", few_items)
    edited, options = engine.with_overlay(Overlay(CHANGES)), {"k": 3} | options
    exact = answers(edited, "alternatives", mode="exact", **options)
    assert answers(edited, "alternatives", **options) == exact


def test_only_the_busiest_pages_are_stored_and_the_rest_are_the_same(monkeypatch):
    def shelves():
        engine = recommender(shops.orders(), shops.catalog(), ranking={"enabled": True}).engine
        return [engine.shelf(Query("together", item, k=3), FULL_ACCESS) for item in ITEMS]

    every = shelves()
    monkeypatch.setattr(ranking, "_MOST_PAGES", 20)
    few = shelves()
    assert [shelf.items for shelf in few] == [shelf.items for shelf in every]
    stored = [sum(shelf.path == "stored" for shelf in each) for each in (few, every)]
    assert 0 < stored[0] < stored[1]
