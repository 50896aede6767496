"""A seeded synthetic shop of any size.

    python -m tests.benchmarks.synthetic --items 1000000 --events 20000000 --out DIR

Popularity is Zipf's law, user activity and category sizes are log-normal. An order is a trip to
one of its buyer's favourite categories, with lines that stray to a sister category, to another
favourite, or anywhere. Neither ids nor the order of rows give away category or popularity.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

EVENTS_PER_ITEM = 20
EVENTS_PER_USER = 20
LINES_PER_ORDER = 3
ITEMS_PER_LEAF = 500
ITEMS_PER_BRAND = 100
ZIPF_EXPONENT, ZIPF_OFFSET = 0.9, 10
FAVOURITES = 4
LINE_SHARES = {"trip": 0.55, "sister": 0.15, "favourite": 0.15, "anywhere": 0.15}
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
YEAR = 365 * 86_400


class Lottery:
    """Draws members in proportion to their weights, within a run of consecutive groups."""

    def __init__(self, weights, group_of, groups):
        self.order = np.argsort(group_of, kind="stable")
        self.cumulative = np.concatenate([[0], np.cumsum(weights[self.order])])
        self.bounds = self.cumulative[np.searchsorted(group_of[self.order], np.arange(groups + 1))]

    def draw(self, random, first, stop):
        low, high = self.bounds[first], self.bounds[stop]
        places = np.searchsorted(self.cumulative, random.uniform(low, high), side="right") - 1
        return self.order[np.minimum(places, len(self.order) - 1)]


def weighted(random, weights, size):
    return random.choice(len(weights), size=size, p=weights / weights.sum())


def labels(prefix, numbers):
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")


def words(random, count):
    return pa.array(["".join(parts) for parts in random.choice(SYLLABLES, (count, 3))])


def make_catalog(random, leaf_of, fan):
    items, leaves = len(leaf_of), fan**3
    paths = [f"D{leaf // fan**2} > A{leaf // fan} > S{leaf}" for leaf in range(leaves)]
    brand_count = max(items // ITEMS_PER_BRAND, 4)
    # A category has a few big brands and many small ones, and shares some with others.
    brand_of = random.integers(brand_count, size=leaves)[leaf_of] + random.geometric(0.2, items)
    brands = pc.utf8_capitalize(words(random, brand_count)).take(brand_of % brand_count)
    kinds = words(random, leaves).take(leaf_of)
    vocabulary = words(random, 5000)
    traits = [vocabulary.take(weighted(random, 1 / np.arange(1, 5001), items)) for _ in range(3)]
    prices = np.exp(random.normal(3, 0.9, leaves)[leaf_of] + random.normal(0, 0.5, items))
    return pa.table(
        {
            "item_id": labels("p", np.arange(items)),
            "title": pc.binary_join_element_wise(brands, *traits, kinds, " "),
            "category": pa.array(paths).take(leaf_of),
            "brand": brands,
            "price": np.round(prices, 2),
        }
    )


def make_orders(random, leaf_of, fan, events):
    items, leaves = len(leaf_of), fan**3
    popularity = (random.permutation(items) + float(ZIPF_OFFSET)) ** -ZIPF_EXPONENT
    users, orders = max(events // EVENTS_PER_USER, 1), max(events // LINES_PER_ORDER, 1)
    favourites = weighted(random, np.bincount(leaf_of, popularity, leaves), (users, FAVOURITES))
    buyer_of = weighted(random, random.lognormal(0, 1.2, users), orders)
    trips = favourites[buyer_of, random.integers(FAVOURITES, size=orders)]
    further_lines = weighted(random, random.lognormal(0, 0.8, orders), events - orders)
    order = np.repeat(np.arange(orders), 1 + np.bincount(further_lines, minlength=orders))

    kind = weighted(random, np.array(list(LINE_SHARES.values())), events)
    sister, favourite, anywhere = (kind == 1), (kind == 2), (kind == 3)
    first = trips[order]
    first[favourite] = favourites[
        buyer_of[order[favourite]], random.integers(FAVOURITES, size=favourite.sum())
    ]
    first[sister] -= first[sister] % fan
    first[anywhere] = 0
    stop = first + np.select([sister, anywhere], [fan, leaves], 1)
    bought = Lottery(popularity, leaf_of, leaves).draw(random, first, stop)

    seconds = np.sort(random.integers(YEAR, size=orders))[order]
    return pa.table(
        {
            "user_id": labels("u", buyer_of[order]),
            "item_id": labels("p", bought),
            "order_id": labels("o", order),
            "timestamp": pd.Timestamp("2025-01-01").to_datetime64() + seconds.astype("m8[s]"),
        }
    )


def write_shop(out, items, events=None, seed=0):
    """Write orders.parquet, in order of time, and catalog.parquet. Returns their paths."""
    random = np.random.default_rng(seed)
    fan = max(round((items / ITEMS_PER_LEAF) ** (1 / 3)), 2)
    leaf_of = weighted(random, random.lognormal(0, 1, fan**3), items)
    out.mkdir(parents=True, exist_ok=True)
    orders, catalog = out / "orders.parquet", out / "catalog.parquet"
    pq.write_table(make_catalog(random, leaf_of, fan), catalog)
    pq.write_table(make_orders(random, leaf_of, fan, events or items * EVENTS_PER_ITEM), orders)
    return orders, catalog


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--events", type=int, help=f"default: {EVENTS_PER_ITEM} an item")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    print(*write_shop(options.out, options.items, options.events, options.seed), sep="\n")


if __name__ == "__main__":
    main()
