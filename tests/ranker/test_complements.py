"""Pages of `together` for products whose own sales say little."""

import numpy as np
import pandas as pd

from alsobought.data import load_dataset
from alsobought.models.ranker.complements import take_turns
from alsobought.models.ranker.pages import rank_page
from alsobought.models.ranker.training import train_ranking
from tests.ranker.conftest import Built
from tests.ranker.shops import shop_of


def shop(baskets, **columns):
    """Each basket is one customer's only order, and an item's id is its title."""
    lines = [(f"u{n}", f"o{n}", item) for n, items in enumerate(baskets) for item in items]
    orders = pd.DataFrame(lines, columns=["user_id", "order_id", "item_id"])
    ids = pd.Series(orders["item_id"].unique())
    catalog = pd.DataFrame({"item_id": ids, "title": ids})
    dataset = load_dataset(orders, catalog.assign(**{k: ids.map(v) for k, v in columns.items()}))
    return Built(dataset, train_ranking(dataset.log, shop_of(dataset), ["together"]))


def page(built, item):
    rows, *_ = rank_page(built.ranker("together"), built.rows(item)[0], built.allowed())
    return built.ids[rows].tolist()


def test_a_few_huge_orders_do_not_decide_a_rare_products_page():
    pairs = [[f"cup{n}", f"saucer{n}"] for n in range(20)]
    wholesale = [item for pair in pairs for item in pair] + ["opal earrings"]
    built = shop(pairs * 12 + [wholesale] * 4 + [["opal necklace"]])
    assert page(built, "opal earrings")[0] == "opal necklace"
    assert page(built, "cup3")[0] == "saucer3"


def test_a_rare_product_gets_what_goes_with_its_category_and_not_the_bestseller():
    baskets = [[f"cake{n % 5}", "cream"] for n in range(20)] + [["milk", "bread"]] * 100
    built = shop([*baskets, ["torte"]], category=lambda i: "cake" if i == "torte" else i[:4])
    shown = page(built, "torte")
    assert shown.index("cream") < shown.index("milk")


def test_the_fourth_of_a_kind_waits_for_tied_complements_but_not_for_filler():
    def order(*ties_of_others):
        ties = np.array([1] * 5 + [*ties_of_others], np.float32)
        scores = np.arange(9, 0, -1, dtype=np.float32)
        take_turns(scores, np.arange(9), np.arange(9) < 5, ties)
        return np.argsort(-scores).tolist()

    assert order(1, 1, 1, 1) == [0, 1, 2, 5, 6, 3, 4, 7, 8]
    assert order(0.1, 0.1, 0, 0) == [0, 1, 2, 5, 6, 3, 4, 7, 8]
    assert order(0, 0, 0, 0) == list(range(9))
