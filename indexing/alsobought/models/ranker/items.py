"""All that the ranker knows of each item by itself, laid out so that few reads fetch it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alsobought.compute.arrays import Rows, read_only
from alsobought.models.ranker.lists import Lists
from alsobought.models.ranker.sales import FACTS, Sales
from alsobought.models.ranker.traits import TRAITS

KINDS, LEAF = len(TRAITS) - 1, 0
"""The traits after the title have one value each, or -1. The first is the leaf category."""
_RECORD = np.dtype(
    [
        ("facts", np.float32, len(FACTS)),
        ("customers", np.float32),
        ("category", np.int32),
        ("kinds", np.int32, KINDS),
        ("title_start", np.int32),
        ("title_stop", np.int32),
    ]
)
_WORD = np.dtype([("word", np.int32), ("value", np.float32)])

Records = NDArray[np.void]


class Items(NamedTuple):
    records: Records
    """A cache line for each item."""
    words: Records
    """Of all titles, one after another."""


def items_of(sales: Sales, traits: Lists, categories: Rows) -> Items:
    count = len(categories)
    records, words = np.empty(count, _RECORD), np.empty(traits.offsets[count], _WORD)
    records["facts"], records["customers"] = sales.facts, sales.customers
    records["category"] = categories
    records["title_start"] = traits.offsets[:count]
    records["title_stop"] = traits.offsets[1 : count + 1]
    words["word"], words["value"] = traits.keys[: len(words)], traits.scores[: len(words)]
    kinds = np.full(KINDS * count, -1, np.int32)
    kinds[np.diff(traits.offsets[count:]) > 0] = traits.keys[len(words) :]
    records["kinds"] = kinds.reshape(KINDS, count).T
    return Items(read_only(records, _RECORD), read_only(words, _WORD))
