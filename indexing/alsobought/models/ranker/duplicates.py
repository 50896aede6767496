"""Holds back near-duplicates, so that a shelf does not show five colours of one bag."""

import numpy as np

from alsobought.compute.arrays import Floats, Rows
from alsobought.compute.kernels import inner_kernel
from alsobought.models.ranker.items import LEAF, Items
from alsobought.models.ranker.tally import new_table, slot_for

_ALIKE, _ALIKE_IN_CATEGORY, _ALIKE_IN_RANGE = map(np.float32, (0.55, 0.3, 0.15))
_DISCOUNT, _DISCOUNT_OF_GIVEN = 0.4, 0.55
# More would round a score down to 0, which hides the item.
_MOST_DISCOUNTS = 12
_at = np.uint64


@inner_kernel
def thin(items: Items, given: Rows, rows: Rows, scores: Floats, wanted: int) -> int:
    """Discounts `scores`, best first, for each near-duplicate before the row, past the first.

    Those of the `given` items are held back less, since people do buy a second flavour or colour.
    It stops once the best `wanted` are certain, and returns how many rows it has judged.
    """
    (records, words), count, room = items, len(given) + len(rows), 0
    every = np.empty(count, np.int32)
    for place in range(count):
        every[place] = row = given[place] if place < len(given) else rows[place - len(given)]
        room += records[row]["title_stop"] - records[row]["title_start"]
    # Each word's uses are chained, latest first. Use 0 ends a chain.
    table, keys, filled = new_table(int(room)), np.empty(room + 1, np.int32), np.int64(1)
    latest, earlier = np.zeros(room + 1, np.int32), np.empty(room + 1, np.int32)
    users, values, uses = np.empty(room + 1, np.int32), np.empty(room + 1, np.float32), 0
    # A range of products shares its first two words, as in "jumbo bag".
    ranges, leaves = np.empty(count, np.int64), np.empty(count, np.int32)
    cosines = np.zeros(count, np.float32)
    for place, row in enumerate(every):
        judged, better = place - len(given), 0
        for other in range(judged):
            better += scores[other] > scores[judged]
        if better >= wanted:
            return judged
        start, stop = records[row]["title_start"], records[row]["title_stop"]
        for entry in range(start, stop):
            (slot, filled), uses = slot_for(table, keys, words[entry]["word"], filled), uses + 1
            use, value = latest[slot], words[entry]["value"]
            latest[slot], earlier[uses], users[uses], values[uses] = uses, use, place, value
            while use:
                cosines[_at(users[_at(use)])] += value * values[_at(use)]
                use = earlier[_at(use)]
        opening, leaf = -1, records[row]["kinds"][LEAF]
        if stop - start >= 2:
            opening = np.int64(words[start]["word"]) << 32 | words[start + 1]["word"]
        ranges[place], leaves[place], alike, alike_given = opening, leaf, 0, 0
        for other in range(place):
            cosine, cosines[other] = cosines[other], 0
            is_alike = (
                ((opening >= 0) & (opening == ranges[other]) & (cosine >= _ALIKE_IN_RANGE))
                | ((leaf >= 0) & (leaf == leaves[other]) & (cosine >= _ALIKE_IN_CATEGORY))
                | (cosine >= _ALIKE)
            )
            alike += is_alike
            alike_given += is_alike & (other < len(given))
        for _ in range(min(alike - alike_given - 1, _MOST_DISCOUNTS)):
            scores[judged] *= _DISCOUNT_OF_GIVEN if alike_given else _DISCOUNT
    return len(rows)
