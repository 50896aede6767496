"""What the ranker sees of a candidate. All but the circumstances is 0 without a signal."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alsobought.api.results import Reason
from alsobought.compute.arrays import Floats, Rows
from alsobought.compute.kernels import inner_kernel, prefetch
from alsobought.compute.logarithm import log_1p
from alsobought.models.ranker.context import CIRCUMSTANCES, OWN, STEPS_SINCE, Profile
from alsobought.models.ranker.items import KINDS, Items, Records
from alsobought.models.ranker.lists import Lists
from alsobought.models.ranker.sales import FACTS
from alsobought.models.ranker.signals import BY_CATEGORY, PAIRS, TWINS
from alsobought.models.ranker.tally import WAYS, Tally, add_up, cell_of, new_tally, slot_for
from alsobought.models.ranker.traits import TRAITS
from alsobought.models.taste.vectors import TasteVectors, taste_products

_SUMMED = *PAIRS, *PAIRS, *TRAITS, "its category goes with these", "suits the same taste"
REASONS = (*(reason for reason in _SUMMED for _ in range(WAYS)), *FACTS, *OWN)
"""Each feature in a merchandiser's words. The circumstances follow, and are no reason."""
FEATURES = len(REASONS) + CIRCUMSTANCES
AT_SHARES = len(PAIRS) * WAYS
AT_TRAITS = 2 * AT_SHARES
AT_AFFINITY = AT_TRAITS + len(TRAITS) * WAYS
AT_TASTE = AT_AFFINITY + WAYS
AT_FACTS = AT_TASTE + WAYS
AT_OWN = AT_FACTS + len(FACTS)
_FACTS, _OWN, _REASONS = len(FACTS), len(OWN), len(REASONS)
_LATEST_CATEGORIES = 20
_FAINTEST, _OWN_SHARE = np.float32(1e-12), np.float32(0.2)
_at = np.uint64


GROUNDS: tuple[Reason, ...] = "behaviour", "attributes", "bestseller"
Grounds = NDArray[np.uint8]
"""For each of some items, the place in `GROUNDS` of the first that speaks for it."""


@inner_kernel
def grounds_of(features: Floats) -> Grounds:
    """Taste is no ground: it says a little of nearly every pair."""
    count = features.shape[1]
    grounds = np.empty(count, np.uint8)
    for place in range(count):
        grounds[place] = 2 * (features[AT_OWN + STEPS_SINCE, place] == 0)
    for feature in range(0, AT_TASTE, WAYS):
        if not AT_SHARES <= feature < AT_TRAITS:
            ground = np.uint8(feature >= TWINS * WAYS)
            for place in range(count):
                if features[feature, place] != 0:
                    grounds[place] = min(grounds[place], ground)
    return grounds


class Tables(NamedTuple):
    """The signals that one shelf may read, as kernels take them."""

    pairs: tuple[Lists, ...]
    taste: TasteVectors
    items: Items
    affinities: Lists
    now: int


@inner_kernel
def add_pairs(pairs: tuple[Lists, ...], records: Records, profile: Profile) -> list[Tally]:
    """One for each of `PAIRS`. In each, the context's own items have the first slots."""
    (rows, sources, weights, _, _, _), count = profile, len(records)
    categories = _latest_categories(records, sources)
    return [
        add_up(pairs[part], categories if part == BY_CATEGORY else sources, weights, rows, count)
        for part in range(len(pairs))
    ]


@inner_kernel
def _latest_categories(records: Records, rows: Rows) -> Rows:
    latest = np.empty(min(len(rows), _LATEST_CATEGORIES), np.int32)
    for place in range(len(latest)):
        latest[place] = records[rows[place]]["category"]
    return latest


@inner_kernel
def describe(
    items: Items,
    taste: TasteVectors,
    affinities: Lists,
    profile: Profile,
    pairs: list[Tally],
    rows: Rows,
) -> Floats:
    """(FEATURES, rows). A row's do not depend on the other rows."""
    (records, words), (_, codes, scales) = items, taste
    _, sources, weights, own, circumstances, tastes = profile
    for source in sources:
        prefetch(records, source)
    for row in rows:
        prefetch(records, row)
        prefetch(codes, row)
        prefetch(scales, row)
    features = np.zeros((FEATURES, len(rows)), np.float32)
    for part, tally in enumerate(pairs):
        _describe_pairs(tally, len(own), rows, features, part * WAYS)
    table, keys, _ = pairs[0]
    for place, row in enumerate(rows):
        record, slot = records[row], table[cell_of(table, keys, row)]
        prefetch(words, record["title_start"])
        prefetch(words, record["title_stop"] - 1)
        for fact in range(_FACTS):
            features[AT_FACTS + fact, place] = record["facts"][fact]
        for column in range(_OWN if 0 < slot <= len(own) else 0):
            features[AT_OWN + column, place] = own[slot - 1, column]
        for column in range(CIRCUMSTANCES):
            features[_REASONS + column, place] = circumstances[column]
    for way in range(WAYS):
        for place, product in enumerate(taste_products(codes, scales, rows, tastes[way])):
            features[AT_TASTE + way, place] = product
    latest = _latest_categories(records, sources)
    table, keys, sums = add_up(affinities, latest, weights, latest[:0], len(affinities.offsets))
    for place, row in enumerate(rows):
        slot = _at(table[cell_of(table, keys, records[row]["category"])])
        for way in range(WAYS):
            features[AT_AFFINITY + way, place] = sums[slot, way]
    _describe_traits(items, sources, weights, rows, features)
    for feature in range(AT_TRAITS, AT_TASTE):
        for place in range(len(rows)):
            features[feature, place] = np.sqrt(features[feature, place])
    return features


@inner_kernel
def _describe_pairs(tally: Tally, own_count: int, rows: Rows, features: Floats, at: int) -> None:
    table, keys, sums = tally
    # The largest sums are sought among all items, so no filter changes them.
    own, others = _largest(sums[: own_count + 1]), _largest(sums[own_count + 1 :])
    whole = max(_OWN_SHARE * own[0], others[0])
    recent, last = max(_OWN_SHARE * own[1], others[1]), max(_OWN_SHARE * own[2], others[2])
    if whole == _FAINTEST:
        return
    for place, row in enumerate(rows):
        found = _at(table[cell_of(table, keys, row)])
        for way in range(WAYS):
            features[_at(at + way), place] = sums[found, way]
    for way, largest in enumerate((whole, recent, last)):
        logs, shares = _at(at + way), _at(AT_SHARES + at + way)
        for place in range(len(rows)):
            features[shares, place] = np.sqrt(features[logs, place] / largest)
        for place in range(len(rows)):
            features[logs, place] = log_1p(np.float32(1000) * features[logs, place])


@inner_kernel
def _largest(sums: Floats) -> tuple[np.float32, np.float32, np.float32]:
    """Of each way."""
    whole = recent = last = _FAINTEST
    for slot in range(len(sums)):
        whole, recent = max(whole, sums[slot, 0]), max(recent, sums[slot, 1])
        last = max(last, sums[slot, 2])
    return whole, recent, last


@inner_kernel
def _describe_traits(
    items: Items, sources: Rows, weights: Floats, rows: Rows, features: Floats
) -> None:
    """How much of each trait a row shares with the sources."""
    records, words = items
    room = 0
    for source in sources:
        prefetch(words, records[source]["title_start"])
        prefetch(words, records[source]["title_stop"] - 1)
        room += records[source]["title_stop"] - records[source]["title_start"]
    (table, keys, sums), filled = new_tally(int(room)), np.int64(1)
    for place, source in enumerate(sources):
        for entry in range(records[source]["title_start"], records[source]["title_stop"]):
            slot, filled = slot_for(table, keys, words[_at(entry)]["word"], filled)
            for way in range(WAYS):
                sums[slot, way] += weights[place, way] * words[_at(entry)]["value"]
    for place, row in enumerate(rows if room else rows[:0]):
        whole = recent = last = np.float32(0)
        for entry in range(records[row]["title_start"], records[row]["title_stop"]):
            word = words[_at(entry)]
            slot, value = _at(table[cell_of(table, keys, word["word"])]), word["value"]
            whole += value * sums[slot, 0]
            recent += value * sums[slot, 1]
            last += value * sums[slot, 2]
        for way, shared in enumerate((whole, recent, last)):
            features[AT_TRAITS + way, place] = shared
    for kind in range(KINDS):
        (table, keys, sums), filled = new_tally(len(sources)), np.int64(1)
        for place, source in enumerate(sources):
            key = records[source]["kinds"][kind]
            if key >= 0:
                slot, filled = slot_for(table, keys, key, filled)
                for way in range(WAYS):
                    sums[slot, way] += weights[place, way]
        for place, row in enumerate(rows if filled > 1 else rows[:0]):
            slot = _at(table[cell_of(table, keys, records[row]["kinds"][kind])])
            for way in range(WAYS):
                features[AT_TRAITS + (1 + kind) * WAYS + way, place] = sums[slot, way]
