"""The ways that only a large or sparse log takes: several blocks of groups, and pruned scans."""

import numpy as np
import pandas as pd
import pytest

from alsobought.config import Config
from alsobought.data import Log
from alsobought.data.catalog.category_tree import CategoryTree
from alsobought.models.neighbours import graph
from alsobought.models.neighbours.compatibility import Compatibility
from alsobought.models.neighbours.pruning import longest_to_prune
from alsobought.models.neighbours.vectors import item_vectors, scan_lengths
from alsobought.models.neighbours.weighting import SECONDS_A_DAY, weigh_log
from alsobought.retrieval.stored_lists import StoredLists
from alsobought.retrieval.subset import SearchRequest, Subset

ITEMS, CUSTOMERS, EVENTS = 300_000, 10_000, 100_000


def sparse_log(kind="events"):
    random = np.random.default_rng(0)
    customer = random.integers(CUSTOMERS, size=EVENTS, dtype=np.int32)
    taste = customer % 7 * 9973 * (random.random(EVENTS) < 0.7)
    item = ((taste + ITEMS ** random.random(EVENTS)) % ITEMS).astype(np.int32)
    value = random.integers(1, 6, EVENTS).astype(np.float32)
    order = customer * 2 + random.integers(2, size=EVENTS, dtype=np.int32)
    return Log(
        kind, customer, item, value, order, random.integers(700 * SECONDS_A_DAY, size=EVENTS)
    )


def test_blocks_of_groups_add_up_as_a_plain_group_by_does():
    log, settings = sparse_log(), Config().score_settings("similar", "events")
    ages = (log.time.max() - log.time) / (settings.half_life_days * SECONDS_A_DAY)
    events = pd.DataFrame({"value": log.value * 0.5**ages, "time": log.time})
    pairs = events.groupby([log.customer, log.item])
    total, strongest = pairs["value"].sum(), pairs["value"].max()
    matrix = weigh_log(log, settings)
    assert len(total) < EVENTS
    groups = np.repeat(matrix.customers, matrix.sizes)
    assert list(zip(groups, matrix.items, strict=True)) == list(total.index)
    expected = strongest * (total / strongest) ** settings.repeat_exponent
    np.testing.assert_allclose(matrix.values, expected, rtol=1e-12)
    np.testing.assert_array_equal(matrix.latest, pairs["time"].max())


def test_rare_items_get_the_head_of_their_lists_and_searches_stay_exact(monkeypatch):
    monkeypatch.setattr(graph, "_FULL_LISTS", 100)
    settings = Config().score_settings("users", "events")
    bands = Compatibility(CategoryTree([]), (), 1).table()
    matrix = weigh_log(sparse_log().take(slice(30_000)), settings)
    vectors = item_vectors(matrix, settings, np.zeros(ITEMS, np.int32), bands, False)
    whole, cut = (graph.neighbour_graph(vectors, 10, by_sales=way) for way in (False, True))
    busiest = np.argsort(-np.diff(vectors.item_offsets), kind="stable")[:300].tolist()
    assert (
        np.diff(cut.offsets)[busiest].tolist()
        == [10] * 100 + np.minimum(np.diff(whole.offsets)[busiest[100:]], 2).tolist()
    )
    for k, answered in (2, 300), (5, 100):
        request = SearchRequest(k, Subset(np.ones(ITEMS, bool)))
        found = {row: StoredLists(cut, "").best(row, request) for row in busiest}
        found = {row: best.rows.tolist() for row, best in found.items() if best}
        assert answered <= len(found) < answered + 10
        assert found == {row: StoredLists(whole, "").of(row)[0][:k].tolist() for row in found}


@pytest.mark.parametrize(
    ("name", "kind", "changes"),
    [
        ("similar", "events", {}),
        ("together", "events", {"min_support": 2}),
        ("similar", "ratings", {"norms": "co-rated", "user_damping": 0.5}),
        ("similar", "events", {"min_support": 260}),
    ],
)
def test_pruning_changes_no_bit_of_the_neighbours(name, kind, changes, monkeypatch):
    settings = Config().score_settings(name, kind).model_copy(update=changes)
    matrix = weigh_log(sparse_log(kind), settings, by_order=name == "together")
    bands = Compatibility(CategoryTree([]), (), 1).table()
    vectors = item_vectors(matrix, settings, np.zeros(ITEMS, np.int32), bands, kind == "ratings")
    pruned = graph.neighbour_graph(vectors, 20)
    assert np.diff(pruned.offsets)[scan_lengths(vectors) <= longest_to_prune(vectors)].any()
    monkeypatch.setattr(graph, "longest_to_prune", lambda vectors: 0)
    for ours, plain in zip(pruned, graph.neighbour_graph(vectors, 20), strict=True):
        np.testing.assert_array_equal(ours, plain)
