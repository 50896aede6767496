"""One huge customer, or one item in every order, must not make the work quadratic."""

import numpy as np
import pandas as pd

from tests.building import bought, recommender

TABLES = {"only": "similar", "index": {"dimensions": 16}}


def scanned_entries(log, **tables):
    relation = recommender(log, **TABLES, **tables).engine.searches["similar"].relation
    return relation.scan_lengths.sum()


def test_a_customer_with_a_hundred_thousand_events_counts_only_their_latest():
    bot = pd.DataFrame({"user_id": "bot", "item_id": np.arange(100_000).astype(str)})
    assert scanned_entries(bot, similarity={"min_support": 1}) == 5000**2


def test_an_item_in_every_order_adds_work_in_proportion_to_the_log():
    baskets = [[f"a{n % 3000}", f"b{n % 3000}", "bag"] for n in range(30_000)]
    assert scanned_entries(bought(baskets)) == 30_000 * 3**2
