"""The ranker on a shop whose taste vectors are indexed, and what its build shares and samples."""

import numpy as np
import pytest

from alsobought import Filter, Recommender
from alsobought.compute.arrays import read_only
from alsobought.data import load_dataset
from alsobought.index.search import Effort
from alsobought.models.ranker import training
from alsobought.models.ranker.candidates import TASTE
from alsobought.models.ranker.shelves import fixed_blend
from alsobought.models.ranker.signals import CUSTOMERS, make_signals
from alsobought.models.ranker.timeline import timeline_of
from alsobought.models.taste import search
from alsobought.pipeline import shelf_recall
from alsobought.store import Store
from tests import shops
from tests.building import ids, recommender
from tests.ranker.shops import shop_of

ITEMS = 2500
LOG = shops.orders(items=ITEMS, users=1200, order_count=12_000)
CATALOG = shops.catalog(items=ITEMS)
CARTS = [[shops.item_id(n), shops.item_id(n + 301)] for n in range(0, 2000, 50)]
USERS = list(map(shops.user_id, range(40)))


@pytest.fixture(scope="module")
def small_indexes():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_FEW_VECTORS", 100)
        # The blend asks the taste vectors as a learned model does, and takes no time to fit.
        patch.setattr(training, "_FEWEST_HELD_CUSTOMERS", len(LOG))
        yield


@pytest.fixture(scope="module")
def shop(small_indexes):
    return recommender(LOG, CATALOG, ranking={"enabled": True})


@pytest.mark.parametrize("mode", ["auto", "index"])
@pytest.mark.parametrize("among", [None, Filter(categories=("Garden",))])
def test_faiss_supplies_candidates_and_the_shelf_is_the_exact_one(shop, mode, among):
    for ask, subjects in (shop.for_cart, CARTS), (shop.for_session, CARTS), (shop.for_user, USERS):
        pairs = [[ask(s, mode=m, filter=among) for m in (mode, "exact")] for s in subjects]
        assert {(found.path, exact.path) for found, exact in pairs} == {("ranker+index", "ranker")}
        assert np.mean([np.isin(ids(exact), ids(found)).mean() for found, exact in pairs]) >= 0.98


def test_calibration_passes_over_an_effort_that_is_too_low(small_indexes, monkeypatch):
    scant = Effort(1, 1)
    monkeypatch.setattr(shelf_recall, "EFFORTS", [scant, *search.EFFORTS])
    # With no other source of candidates, the shelf is only as good as the index.
    blend = fixed_blend("cart")
    trust = read_only(np.arange(len(blend.trust)) == TASTE, np.float32)
    monkeypatch.setattr(training, "fixed_blend", lambda _: blend._replace(trust=trust))
    built = recommender(LOG, CATALOG, only="together", ranking={"enabled": True})
    manifest, contents = built.engine.snapshot
    assert contents.ranking.models["cart"].effort > scant
    assert manifest.report.shelf_recall["cart"].auto >= 0.97


def test_each_shelfs_recall_is_reported(shop):
    manifest = shop.engine.snapshot.manifest
    assert manifest.report.shelf_recall.keys() == {"cart", "session", "user"}
    for recall in manifest.report.shelf_recall.values():
        assert recall.index_share == 1
        assert recall.auto >= 0.98


def test_the_personal_lists_are_the_users_relations_and_are_stored_once(shop, tmp_path):
    dataset = load_dataset(LOG, CATALOG)
    own = make_signals(timeline_of(dataset.log), shop_of(dataset), True).personal.lists[CUSTOMERS]
    (store := Store(tmp_path)).publish(shop.engine.snapshot)
    shared = store.open_live().contents.ranking.signals.personal.lists[CUSTOMERS]
    assert np.array_equal(shared.offsets, own.offsets)
    np.testing.assert_allclose(shared.scores, own.scores, rtol=1e-5)
    assert not list(store.folder(store.live_id()).glob(f"*personal.lists.{CUSTOMERS}*"))
    assert Recommender(tmp_path).for_user("u1").items == shop.for_user("u1").items


def test_a_large_log_is_fitted_on_whole_customers_and_served_from_all(monkeypatch):
    dataset, fitted = load_dataset(LOG, CATALOG), []
    monkeypatch.setattr(training, "_MOST_FITTED_EVENTS", len(LOG) // 4)
    monkeypatch.setattr(training, "fit_models", lambda timeline, *_: fitted.append(timeline.log))
    signals, _ = training.train_ranking(dataset.log, shop_of(dataset), ["cart"])
    (sample,) = fitted
    assert 0.15 < len(sample) / len(LOG) < 0.35
    assert np.isin(dataset.log.customer, sample.customer).sum() == len(sample)
    whole = make_signals(timeline_of(dataset.log), shop_of(dataset), False)
    assert np.array_equal(signals.items.records, whole.items.records)
