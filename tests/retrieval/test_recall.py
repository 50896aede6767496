"""Faiss candidates and stored lists against the exact score, on a shop large enough to train."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from alsobought.api.queries import Filter, ItemDescription, Query
from alsobought.errors import InvalidRequestError
from alsobought.retrieval import behaviour
from alsobought.retrieval.recall import tie_aware_recall
from alsobought.retrieval.subset import SearchRequest, Subset
from tests import shops
from tests.building import bought, ids, recommender, scored

ITEMS = 4000
LOG = shops.orders(items=ITEMS, users=2500, order_count=30_000)
CATALOG = shops.catalog(items=ITEMS)
QUERIES = [shops.item_id(number) for number in range(0, ITEMS - 16, 17)]
HALVES = {"core": {"categories": ["Food", "Garden"]}, "long_tail": {"categories": ["Electronics"]}}


@pytest.fixture(scope="module")
def built():
    return recommender(LOG, CATALOG, tiers=HALVES)


def recall(ask, subjects, mode, **options):
    def scores(subject, mode):
        return list(scored(ask(subject, mode=mode, fallbacks=False, **options)).values())

    return np.mean([tie_aware_recall(scores(s, mode), scores(s, "exact")) for s in subjects])


def report_of(built):
    return built.engine.snapshot.manifest.report.relations["similar"]


def test_recall_counts_ties_and_short_lists():
    assert tie_aware_recall([3, 2, 2], [3, 2, 2]) == 1
    assert tie_aware_recall([3, 1, 1], [3, 2, 2]) == pytest.approx(1 / 3)
    assert tie_aware_recall([], [5]) == 0


def test_each_tier_meets_its_target_from_a_small_part_of_a_fast_scan_index(built):
    for tier in report_of(built).tiers:
        assert tier.index.endswith("x4fs")
        assert tier.measured.candidates < tier.indexed / 5
        assert tier.measured.nprobe < report_of(built).lists / 2
        queries = [item for item in QUERIES if built.similar(item).tier == tier.name]
        assert recall(built.similar, queries, "index") >= tier.recall_target


@pytest.mark.parametrize(("kind", "named"), [("pq8", "PQ32"), ("sq8", "SQ8"), ("flat", ",Flat")])
def test_other_index_types_meet_their_target(kind, named):
    tiers = {"own": {"categories": ["Food"], "index": kind, "recall_target": 0.97}}
    built = recommender(LOG, CATALOG, only="similar", tiers=tiers)
    assert named in report_of(built).tiers[-1].index
    queries = [item for item in QUERIES if built.similar(item).tier == "own"]
    assert recall(built.similar, queries, "index") >= 0.97


def test_an_unreachable_target_is_reported_and_auto_stays_exact():
    index = {"dimensions": 16, "max_candidates": 10}
    built = recommender(LOG, CATALOG, only="similar", tiers=HALVES, index=index)
    assert all(tier.short_of_target for tier in report_of(built).tiers)
    assert recall(built.similar, QUERIES, "index") < 0.9
    assert built.engine.snapshot.manifest.report.shelf_recall["cart"].index < 0.9
    assert recall(built.similar, QUERIES, "auto") == 1


def test_a_tier_of_a_hundred_items_is_flat_and_says_so():
    tiers = {"small": {"categories": ["Food"], "index": "pq8"}}
    tier = report_of(recommender(shops.orders(), shops.catalog(), tiers=tiers)).tiers[-1]
    assert tier.index.startswith("flat (too few")
    assert (tier.items, tier.indexed) == (90, 82)


@pytest.mark.parametrize("k", [5, 10, 150])
def test_auto_equals_exact_and_a_shorter_list_begins_a_longer(built, k):
    for item in QUERIES[::4]:
        exact = built.similar(item, 200, mode="exact", fallbacks=False)
        assert built.similar(item, k, fallbacks=False).items == exact.items[:k]


@pytest.mark.parametrize("share", [1, 0.5, 0.05, 0.01])
def test_auto_holds_its_recall_for_carts_and_histories_under_filters(built, share):
    random = np.random.default_rng(0)
    allowed = Filter(allow_items=tuple(CATALOG["item_id"][random.random(ITEMS) < share]))
    carts = [list(random.choice(QUERIES, random.integers(2, 21), replace=False)) for _ in range(60)]
    assert recall(built.similar, QUERIES, "auto", filter=allowed) == 1
    assert recall(built.for_cart, carts, "auto", filter=allowed) >= 0.99
    assert recall(built.for_user, map(shops.user_id, range(60)), "auto", filter=allowed) >= 0.99


def test_auto_holds_its_recall_for_carts_when_most_items_are_excluded(built):
    random = np.random.default_rng(1)
    few_left = Filter(exclude_items=CATALOG["item_id"][random.random(ITEMS) < 0.95])
    carts = [list(random.choice(QUERIES[:40], 8, replace=False)) for _ in range(40)]
    assert recall(built.for_cart, carts, "auto", filter=few_left) >= 0.99


def paths(ask, subjects, **options):
    return {ask(subject, mode="index", fallbacks=False, **options).path for subject in subjects}


@pytest.mark.parametrize("size", [2, 8, 70])
def test_the_index_alone_finds_the_best_for_a_cart_of_unrelated_items(built, size):
    random = np.random.default_rng(size)
    carts = [list(random.choice(QUERIES, size, replace=False)) for _ in range(30)]
    assert paths(built.for_cart, carts) == {"index"}
    assert recall(built.for_cart, carts, "index") >= 0.95


def test_a_broader_search_for_a_cart_finds_no_less(built):
    relation, usual = (search := built.engine.searches["similar"]).relation, search.usual
    tight = behaviour.BehaviourSearch(
        relation, built.engine.snapshot.contents.item_tiers, usual, 15
    )
    carts = np.random.default_rng(0).permutation(1200).astype(np.int32).reshape(-1, 20)
    asked = [(cart, np.ones(20), SearchRequest(10, usual)) for cart in carts]
    recalls = [
        np.mean(
            [
                tie_aware_recall(
                    tight.by_index_of_each(*a, breadth).scores, tight.exactly(*a).scores
                )
                for a in asked
            ]
        )
        for breadth in (1, 2, 4)
    ]
    assert recalls[0] < recalls[1] <= recalls[2]


def test_a_filter_that_cuts_off_the_fitted_neighbours_is_not_left_to_the_index(built):
    food = Filter(categories=("Food",))
    tiers = {item: built.similar(item).tier for item in QUERIES}
    elsewhere = [item for item in QUERIES if tiers[item] == "long_tail"]
    assert "index" in paths(built.similar, QUERIES, filter=food)
    assert paths(built.similar, elsewhere, filter=food) & {"stored", "scan", "subset"}
    for subjects in QUERIES, elsewhere:
        assert recall(built.similar, subjects, "index", filter=food) >= 0.95


def test_a_cart_of_items_with_short_lists_is_not_left_to_the_index_if_a_filter_cuts_them(built):
    search = built.engine.searches["similar"]
    lengths = np.diff(search.relation.graph.offsets)
    cart = np.flatnonzero((lengths > 0) & (lengths < 40))[:3].astype(np.int32)
    neighbours = np.concatenate([search.stored(row)[0] for row in cart])
    mask = np.arange(len(lengths)) % 2 == 0
    for passes in True, False:
        mask[neighbours] = passes
        assert search.index.covers(cart, np.ones(3), Subset(mask.copy())) == passes


def test_a_hundredth_of_the_items_is_scored_exactly_and_the_path_says_so(built):
    allowed = Filter(allow_items=tuple(CATALOG["item_id"][::99]))
    assert recall(built.similar, QUERIES, "index", filter=allowed) == 1
    assert paths(built.similar, QUERIES[::10], filter=allowed) & {"scan", "subset"}


def test_histories_have_no_index_and_never_claim_one(built):
    users = list(map(shops.user_id, range(40)))
    assert built.engine.snapshot.contents.relations["users"].embeddings is None
    assert paths(built.for_user, users) <= {"lists", "scan", "subset", "stored"}
    assert recall(built.for_user, users, "index") >= 0.99


def test_the_report_gives_each_shelfs_recall_and_how_often_faiss_was_asked(built):
    recalls = built.engine.snapshot.manifest.report.shelf_recall
    assert {shelf: own.index_share for shelf, own in recalls.items()} == {
        "cart": 1,
        "session": 1,
        "user": 0,
    }
    assert all(own.auto >= 0.99 and own.index >= 0.95 for own in recalls.values())


def test_the_attribute_index_finds_what_scoring_every_item_finds(built):
    items, columns = built.engine.items, ("title", "category", "brand", "price")
    described = [ItemDescription(*(items.value(c, row) for c in columns)) for row in range(16)]
    found = [
        [built.recommend(Query(description=each, mode=mode)) for mode in ("index", "exact")]
        for each in described
    ]
    assert all(near.path == "attribute index" for near, _ in found)
    recalls = [tie_aware_recall(*(list(scored(s).values()) for s in pair)) for pair in found]
    assert np.mean(recalls) >= 0.95


def test_threads_with_different_efforts_do_not_disturb_each_other(built):
    def ask(place):
        mode, k = ["index", "exact"][place % 2], [10, 100, 30][place % 3]
        return built.similar(QUERIES[place % len(QUERIES)], k, mode=mode).items

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(1000))) == list(map(ask, range(1000)))


def test_more_items_than_sixteen_bits_count():
    pairs = [[f"a{n}", f"b{n}"] for n in range(33_000)]
    index, thin = {"dimensions": 16}, {"min_support": 1}
    built = recommender(bought(pairs), only="similar", similarity=thin, index=index)
    assert ids(built.similar("a9999", fallbacks=False)) == ["b9999"]
    assert ids(built.similar("b9999", fallbacks=False, mode="exact")) == ["a9999"]


def test_a_cart_that_is_too_long_to_scan_is_refused_in_exact_and_answered_in_auto(
    built, monkeypatch
):
    exact = built.for_cart(QUERIES[:20], 40, mode="exact")
    monkeypatch.setattr(behaviour, "LONGEST_SCAN", 1000)
    with pytest.raises(InvalidRequestError, match="send fewer items"):
        built.for_cart(QUERIES[:20], mode="exact")
    auto = built.for_cart(QUERIES[:20], 40)
    assert (auto.path, auto.items) == ("lists", exact.items)
