from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from numpy.linalg import norm
from scipy import sparse

from alsobought.config import Config, parse_config
from alsobought.data import load_dataset
from alsobought.index.search import Selector
from alsobought.models.neighbours.weighting import group_log
from alsobought.models.ranker import features as at
from alsobought.models.ranker.candidates import TASTE
from alsobought.models.ranker.context import STEPS_SINCE, Origin, context_of
from alsobought.models.ranker.ease import ease_lists
from alsobought.models.ranker.follows import customer_sequences, follow_lists, near_lists
from alsobought.models.ranker.lists import lists_of, no_lists
from alsobought.models.ranker.network import scores_of
from alsobought.models.ranker.ranker import Allowed, Ranker
from alsobought.models.ranker.sales import count_sales
from alsobought.models.ranker.shelves import SHELVES, fixed_blend
from alsobought.models.ranker.signals import BY_CATEGORY, make_signals
from alsobought.models.ranker.timeline import timeline_of
from alsobought.models.ranker.training import train_ranking
from alsobought.models.taste.search import USUAL_EFFORT, index_taste, search_index
from alsobought.models.taste.vectors import taste_vectors
from tests.ranker.shops import shop_of

PUBLIC = Config().score_settings("similar", "events")
PAIRED = np.r_[: at.AT_TRAITS, at.AT_AFFINITY : at.AT_FACTS]


def dataset_of(lines, *more_columns):
    return load_dataset(pd.DataFrame(lines, columns=["user_id", "item_id", *more_columns]))


def sequences(dataset, settings=PUBLIC):
    return customer_sequences(
        group_log(timeline_of(dataset.log).log), settings, len(dataset.catalog)
    )


def follows(dataset):
    count = len(dataset.catalog)
    return follow_lists(sequences(dataset)).matrix(count).toarray()


def test_follows_match_a_count_by_hand():
    random = np.random.default_rng(0)
    walks = [random.permutation(30)[: random.integers(2, 16)] for _ in range(40)]
    lines = [(f"u{n}", f"i{item:02}") for n, walk in enumerate(walks) for item in walk]
    sums, customers = np.zeros((30, 30)), defaultdict(int)
    for walk in walks:
        for place, first in enumerate(walk):
            for gap, second in enumerate(walk[place + 1 : place + 11], 1):
                sums[first, second] += gap**-0.5
                customers[frozenset((first, second))] += 1
    supported = np.array(
        [[customers[frozenset((a, b))] >= 3 for a in range(30)] for b in range(30)]
    )
    assert (sums * ~supported).any()
    np.testing.assert_allclose(follows(dataset_of(lines)), np.log1p(sums) * supported, rtol=1e-5)


def test_views_do_not_vouch_for_a_purchase_that_follows():
    views = [(f"v{n}", item, "view") for n in range(3) for item in "ab"]
    alone = [(f"{item}{n}", item, "purchase") for n in range(3) for item in "ab"]
    secret = [("household", item, "purchase") for item in "ba"]
    without, within = (follows(dataset_of(views + alone + more, "event")) for more in ([], secret))
    assert without.any()
    np.testing.assert_array_equal(without, within)


def test_near_items_match_a_count_by_hand():
    random = np.random.default_rng(0)
    walks = [random.permutation(30)[: random.integers(2, 16)] for _ in range(40)]
    lines = [(f"u{n}", f"i{item:02}") for n, walk in enumerate(walks) for item in walk]
    sums, customers = np.zeros((30, 30)), np.bincount(np.concatenate(walks))
    for walk in walks:
        for place, first in enumerate(walk):
            for gap, second in enumerate(walk[place + 1 : place + 11], 1):
                sums[[first, second], [second, first]] += gap**-0.5
    personal = sequences(dataset_of(lines), Config().score_settings("users", "events"))
    found = near_lists(personal, no_lists(30)).matrix(30).toarray()
    expected = 0.1 * sums * np.outer(customers**-0.6, customers**-0.3)
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("event", "visitors", "is_linked"),
    [("view", "bcd", True), ("view", "bc", False), ("purchase", "bcd", False)],
)
def test_three_visitors_views_of_like_items_are_pooled(event, visitors, is_linked):
    """Each takes `a` with a different one of the neighbours `b`, `c` and `d`."""
    lines = [(f"v{other}", item, event) for other in visitors for item in ("a", other)]
    lines += [(f"all{n}", item, event) for n in range(3) for item in "bcd"]
    for alone in ("view", "purchase"):
        lines += [(f"{alone}{item}{n}", item, alone) for item in "abcd" for n in range(3)]
    neighbours = lists_of([0, 2, 2, 2], [2, 3, 1, 3, 1, 2], np.ones(6))
    near = near_lists(sequences(dataset_of(lines, "event")), neighbours).matrix(4).toarray()
    assert (near[0, 1:] > 0).tolist() == [is_linked] * 3


@pytest.mark.parametrize(("buyers", "listed"), [("abc", ["cream"]), ("aab", [])])
def test_a_category_lists_what_three_customers_buy_with_any_of_its_items(buyers, listed):
    lines = [(who, item, n) for n, who in enumerate(buyers) for item in (f"cake{n}", "cream")]
    ids = ["cake0", "cake1", "cake2", "cream"]
    dataset = load_dataset(
        pd.DataFrame(lines, columns=["user_id", "item_id", "order_id"]),
        pd.DataFrame({"item_id": ids, "category": ["Cakes"] * 3 + ["Dairy"]}),
    )
    shop = shop_of(dataset)
    lists = make_signals(timeline_of(dataset.log), shop, personal=False).public.lists[BY_CATEGORY]
    rows = lists.keys[slice(*lists.offsets[shop.categories[0] :][:2])]
    assert [ids[row] for row in rows] == listed


@pytest.mark.parametrize("size", ["small", "large"])
def test_one_households_pair_is_in_no_public_signal(request, size):
    shop = request.getfixturevalue(size)
    asked = context_of(shop.rows("secret-a"), Origin.CART), shop.rows("secret-b")
    for shelf in ("together", "cart", "session"):
        assert not shop.ranker(shelf).judge(*asked).features[0, PAIRED].any()
    assert shop.ranker("user").judge(*asked).features[0, PAIRED].any()


@pytest.mark.parametrize("count", [1, 5, 40])
def test_features_match_products_of_the_whole_tables(large, count):
    ranker, items = large.ranker("user"), len(large.ids)
    tables, sources = ranker.tables, np.random.default_rng(count).permutation(items)[:count]
    found = ranker.judge(context_of(sources, Origin.CART), np.arange(items)).features
    outside = np.where(np.isin(np.arange(items), sources), 0.2, 1)
    for part, lists in enumerate(tables.pairs[:BY_CATEGORY]):
        sums = lists.matrix(items).toarray()[sources].mean(axis=0)
        shares = np.sqrt(sums / max((sums * outside).max(), 1e-12))
        np.testing.assert_allclose(found[:, 3 * part], np.log1p(1000 * sums), atol=1e-4)
        np.testing.assert_allclose(found[:, at.AT_SHARES + 3 * part], shares, atol=1e-4)
    vectors = tables.taste.codes * tables.taste.scales[:, None]
    taste = vectors[sources].sum(axis=0)
    np.testing.assert_allclose(found[:, at.AT_TASTE], vectors @ taste / norm(taste), atol=1e-4)
    traits = shop_of(large.dataset).traits
    distinct, keys = np.unique(traits.keys, return_inverse=True)
    traits = traits._replace(keys=keys).matrix(len(distinct)).toarray().reshape(4, items, -1)
    for part, has in enumerate(traits):
        shared = np.sqrt(has @ has[sources].mean(axis=0))
        np.testing.assert_allclose(found[:, at.AT_TRAITS + 3 * part], shared, atol=1e-4)


def test_a_long_context_is_read_by_its_heaviest_items_and_all_stay_its_own():
    ids = [f"i{n:03}" for n in range(600)]
    lines = [(f"u{n // 2}-{copy}", item) for n, item in enumerate(ids) for copy in range(3)]
    dataset = dataset_of(lines)
    signals = make_signals(timeline_of(dataset.log), shop_of(dataset), personal=False)
    weights = 1 + np.random.default_rng(0).permutation(600)
    context = context_of(np.arange(600), Origin.CART, weights=weights)
    found = Ranker(signals, "cart", fixed_blend("cart")).judge(context, np.arange(600)).features
    # Each item's only neighbour is the other of its pair.
    np.testing.assert_array_equal(found[np.arange(600) ^ 1, 0] > 0, weights > 200)
    assert found[:, at.AT_OWN + STEPS_SINCE].all()


def test_the_exact_taste_source_gives_the_largest_products(large):
    ranker, row = Ranker(large.ranking.signals, "user", fixed_blend("user")), large.rows("t3-0")
    context, (_, codes, scales) = context_of(row, Origin.CART), ranker.tables.taste
    products = (codes * scales[:, None]) @ codes[row[0]] * (np.arange(len(codes)) != row)
    tasted = ranker.candidates(context, large.allowed(), context.rows).nominees[TASTE, :20]
    np.testing.assert_allclose(products[tasted], -np.sort(-products)[:20], rtol=1e-4)


def test_the_network_scores_as_its_formula_says(large):
    linear, hidden, biases, outputs, offset = network = large.ranking.models["user"].network
    random = np.random.default_rng(0)
    filled = random.random((100, at.FEATURES)) < np.linspace(0, 1, 100)[:, None]
    features = (filled * random.random(filled.shape)).astype(np.float32)
    logits = features @ linear + np.maximum(features @ hidden + biases, 0) @ outputs + offset
    np.testing.assert_allclose(np.log(scores_of(network, features)), logits, atol=1e-4)


def test_a_floor_on_users_holds_for_every_personal_signal(small):
    shop = shop_of(small.dataset, parse_config({"relations": {"users": {"min_support": 3}}}))
    signals = make_signals(timeline_of(small.dataset.log), shop, personal=True)
    ranker = Ranker(signals, "user", small.ranking.models["user"])
    asked = context_of(small.rows("secret-a"), Origin.HISTORY), small.rows("secret-b")
    assert not ranker.judge(*asked).features[0, PAIRED].any()


def test_facts_do_not_tell_near_numbers_of_buyers_apart():
    lines = [(f"u{n}", f"i{buyers}") for buyers in (1, 2, 6, 7, 8, 9) for n in range(buyers)]
    dataset = dataset_of([(*line, "2024-01-01") for line in lines], "timestamp")
    one, two, six, seven, eight, nine = count_sales(timeline_of(dataset.log), 6).facts.tolist()
    assert one == two == [0] * len(one)
    assert six == seven == eight != nine


def test_ease_matches_one_ridge_regression_for_each_item():
    taken = (np.random.default_rng(0).random((400, 12)) < 0.3).astype(np.float32)
    found = ease_lists(sparse.csr_array(taken)).matrix(12).toarray()
    penalty = (300 + taken.sum(axis=0).mean()) * np.eye(11)
    for target in range(12):
        rest = np.delete(taken, target, axis=1)
        weights = np.linalg.solve(rest.T @ rest + penalty, rest.T @ taken[:, target])
        np.testing.assert_allclose(np.delete(found[:, target], target), weights.clip(0), atol=1e-5)


def test_the_taste_index_finds_what_exact_products_do():
    random, count = np.random.default_rng(0), 6000
    items = random.integers(50, size=(12_000, 8)) + 50 * random.integers(120, size=(12_000, 1))
    entries = np.ones(items.size), (np.repeat(np.arange(12_000), 8), items.ravel())
    taste = taste_vectors(sparse.csr_array(entries), np.full(count, 5.0), 0)
    index, vectors = index_taste(taste, 0), taste.codes * taste.scales[:, None]
    np.testing.assert_allclose(norm(vectors, axis=1), 5**0.1, rtol=0.01)
    allowed, shares = random.random(count) < 0.5, []
    for query in vectors[::100]:
        found = search_index(index, query, USUAL_EFFORT, Selector(allowed), 0)
        assert allowed[found].all()
        shares.append(np.isin(np.argsort(-(vectors @ query) * allowed)[:20], found).mean())
    assert np.mean(shares) > 0.95


@pytest.mark.parametrize(
    "table",
    [
        {"user_id": ["u"], "item_id": ["a"]},
        {"order_id": ["1", "1", "2"], "item_id": ["a", "b", "a"]},
        {"user_id": ["u", "u", "v"], "item_id": ["a", "b", "a"], "rating": [1, 5, 4]},
        {"user_id": ["u", "v"], "item_id": ["a", "b"], "timestamp": ["2024-01-01"] * 2},
    ],
)
def test_the_least_data_builds_and_answers(table):
    dataset = load_dataset(pd.DataFrame(table))
    signals, models = train_ranking(dataset.log, shop_of(dataset), SHELVES)
    allowed = Allowed(signals, np.ones(len(dataset.catalog), bool))
    for shelf in SHELVES:
        ranker = Ranker(signals, shelf, models[shelf])
        assert 0 in ranker.rank(context_of([0], Origin.HISTORY), 5, allowed)[0]
