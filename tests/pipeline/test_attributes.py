import numpy as np

from alsobought.config import parse_config
from alsobought.data import load_dataset
from alsobought.engine.recommender import Recommender
from alsobought.pipeline import build_snapshot
from alsobought.retrieval.recall import tie_aware_recall
from tests import shops
from tests.building import scored

LOG, CATALOG = shops.orders(), shops.catalog(items=3000)
ONE_RELATION = {"relations": {"together": {"enabled": False}, "users": {"enabled": False}}}


def snapshot(catalog, previous=None, **tables):
    config = parse_config(ONE_RELATION | tables)
    return build_snapshot(load_dataset(LOG, catalog, config), config, previous=previous)


def rebuilds(built):
    return built.contents.attributes.fit.rebuilds


def test_a_rebuild_keeps_the_codes_of_unchanged_items_and_finds_the_changed_ones():
    yesterday = snapshot(CATALOG[50:])
    catalog = CATALOG.copy()
    catalog.loc[2000:2007, ["title", "brand"]] = "limited walnut edition", "Walnut"
    weights = {"weights": {"category": 0.1}}
    assert not rebuilds(snapshot(catalog, yesterday, attributes=weights))
    assert not rebuilds(snapshot(catalog.assign(title="other"), yesterday))

    today = snapshot(catalog, yesterday)

    assert rebuilds(today) == 1
    (coder, _, codes), old = today.contents.attributes.fit.coding, yesterday.contents.attributes.fit
    assert coder is old.coding.coder
    rows = [Recommender(s).engine.items.rows for s in (today, yesterday)]
    same = [(codes[rows[0][i]] == old.coding.codes[rows[1][i]]).all() for i in ("p1999", "p2000")]
    assert same == [True, False]
    built, recalls = Recommender(today), []
    for item in catalog["item_id"][1900:2100]:
        pair = [built.similar(item, mode=mode) for mode in ("index", "exact")]
        recalls.append(tie_aware_recall(*(list(scored(shelf).values()) for shelf in pair)))
    assert np.mean(recalls) >= 0.95
