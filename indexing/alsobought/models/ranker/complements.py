"""What belongs on a page of complements, where the item's own sales say too little."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from alsobought.compute.arrays import Floats, Mask, Offsets, Rows, read_only
from alsobought.compute.kernels import inner_kernel
from alsobought.models.ranker.features import AT_TRAITS
from alsobought.models.ranker.items import LEAF, Items, Records
from alsobought.models.ranker.lists import Lists, best_of_rows
from alsobought.models.ranker.signals import ORDERS, Signals
from alsobought.models.ranker.tally import WAYS

_PARTNERS, _PROPOSING_PARTNERS, _LEADERS = 100, 8, 2
# Milk goes with every category, so an affinity is divided by this power of the other's sales.
_SIZE_EXPONENT = 0.25
# A cosine of titles, and a share of the shop's usual best score by orders, that make a full tie.
_TELLING_TITLE, _TELLING_SHARE = 0.5, 0.4
_LOOSEST, _LOOSEST_WITHOUT_CATEGORY = 0.1, 0.01
# With so many customers, an item's strong pairs and its faint ones are half believed.
_SOME_CUSTOMERS, _MANY_CUSTOMERS = 8, 40
_OWN_KIND_FIRST, _OTHERS_FIRST, _JUST_UNDER = 3, 2, 0.999
_FIRM_TIE, _FAINT_TIE = 0.3, 0.05
# A category with a larger share of the catalog holds several kinds of product.
_NARROW_SHARE = 0.02
_SAME_TITLE, _SAME_NOUN = 0.55, 0.25


class Complements(NamedTuple):
    items: Items
    partners: Lists
    """The categories that go best with each."""
    proposed: Rows
    """For each category, its first partners' bestsellers, padded with -1."""
    is_narrow: Mask
    telling_score: float

    def proposals(self, row: int) -> Rows:
        proposed = self.proposed[self.items.records["category"].item(row)].tolist()
        return np.array([other for other in proposed if other >= 0 and other != row], np.int32)


def complements_of(signals: Signals, allowed: Mask) -> Complements:
    """It takes a pass over the catalog, so keep it for reuse."""
    records, count = signals.items.records, len(signals.affinities.offsets) - 1
    categories, customers = records["category"], records["customers"]
    scales = (1 + np.bincount(categories, customers, count)) ** -_SIZE_EXPONENT
    lifts = signals.affinities.matrix(count) @ sparse.diags_array(scales)
    partners = best_of_rows(lifts.tocsr(), _PARTNERS)
    sold = signals.bestsellers[(allowed & (customers > 0))[signals.bestsellers]]
    ranked = 1 / np.arange(1, len(sold) + 1), (categories[sold], sold)
    # The last category is empty, and stands for no partner.
    leaders = best_of_rows(sparse.csr_array(ranked, (count + 1, len(allowed))), _LEADERS)
    proposed = _padded(leaders, _LEADERS)[_padded(partners, _PROPOSING_PARTNERS)].reshape(count, -1)
    is_narrow = read_only(np.bincount(categories) <= _NARROW_SHARE * len(categories), np.bool_)
    offsets, _, scores = signals.public.lists[ORDERS]
    best = scores[offsets[:-1][np.diff(offsets) > 0]]
    telling_score = _TELLING_SHARE * float(np.median(best)) if len(best) else 1.0
    return Complements(signals.items, partners, proposed, is_narrow, telling_score)


def _padded(lists: Lists, width: int) -> Rows:
    """The first keys of each list, and then -1."""
    entries = lists.offsets[:-1, None] + np.arange(width)
    keys = np.append(lists.keys, np.int32(-1))
    return keys[np.where(entries < lists.offsets[1:, None], entries, -1)]


@inner_kernel
def tie(
    records: Records,
    partners: Lists,
    telling_score: float,
    row: int,
    rows: Rows,
    scores: Floats,
    features: Floats,
) -> Floats:
    """From 0 to 1, the firmest link of each to the item: by title, category or orders.

    It takes from `scores` what a loose tie costs.
    """
    (offsets, listed, lifts), record = partners, records[row]
    start, stop = offsets[record["category"]], offsets[record["category"] + 1]
    categories, ties = np.empty(len(rows), np.int32), np.zeros(len(rows), np.float32)
    for place, other in enumerate(rows):
        categories[place] = records[other]["category"]
    for entry in range(start, stop):
        partner, lift = listed[entry], lifts[entry] / lifts[start]
        for place in range(len(rows)):
            ties[place] += lift if categories[place] == partner else np.float32(0)
    # A few huge orders pair a rare item with anything, so even its best pair may mean nothing.
    belief, least = _belief(record["customers"] / _SOME_CUSTOMERS), _LOOSEST
    if start == stop:
        # Without categories to go by, a well-sold item's page is left to the ranker.
        least = max(_LOOSEST_WITHOUT_CATEGORY, _belief(record["customers"] / _MANY_CUSTOMERS))
    for place in range(len(rows)):
        title = features[AT_TRAITS, place] ** 2 / _TELLING_TITLE
        kind = max(features[AT_TRAITS + WAYS, place], features[AT_TRAITS + 2 * WAYS, place])
        orders = (np.exp(features[ORDERS * WAYS, place]) - 1) / 1000 / telling_score
        link = max(max(title**2, kind**2), max(ties[place], min(orders**3, 1.0) * belief))
        ties[place] = min(link, 1.0)
        scores[place] *= least + (1 - least) * ties[place]
    return ties


@inner_kernel
def _belief(ratio: float) -> float:
    return ratio**4 / (1 + ratio**4)


@inner_kernel
def is_same_kind(items: Items, is_narrow: Mask, row: int, other: int) -> bool:
    """Whether `other` is the item's own kind of product, and so no complement."""
    records, words = items
    own, theirs = records[row], records[other]
    category = own["category"]
    if own["kinds"][LEAF] >= 0 and is_narrow[category] and theirs["category"] == category:
        return True
    start, stop = own["title_start"], own["title_stop"]
    first, end = theirs["title_start"], theirs["title_stop"]
    shared, likeness = 0, 0.0
    for entry in range(start, stop):
        for their_entry in range(first, end):
            if words[entry]["word"] == words[their_entry]["word"]:
                shared += 1
                likeness += words[entry]["value"] * words[their_entry]["value"]
    if not shared:
        return False
    # Titles name the kind at one end: "jumbo bag, red", "motoring tissue box".
    begins = words[start]["word"] == words[first]["word"]
    ends = words[stop - 1]["word"] == words[end - 1]["word"]
    return bool(
        (likeness >= _SAME_TITLE)
        | (ends & (likeness >= _SAME_NOUN))
        | ((shared > 1) & (begins | ends) & (likeness >= _SAME_NOUN / 2))
    )


@inner_kernel
def take_turns(scores: Floats, best_first: Offsets, same_kind: Mask, ties: Floats) -> None:
    """Past the first few of the item's own kind, the rest wait for the best firm complements."""
    others, ceiling = 0, np.inf
    for least, most in ((_FIRM_TIE, np.inf), (_FAINT_TIE, _FIRM_TIE)):
        for place in best_first:
            if others < _OTHERS_FIRST and not same_kind[place] and least <= ties[place] < most:
                others, ceiling = others + 1, min(ceiling, scores[place])
    own, lowered = 0, ceiling
    for place in best_first:
        own += same_kind[place]
        if same_kind[place] and own > _OWN_KIND_FIRST and scores[place] >= ceiling:
            scores[place] = lowered = lowered * _JUST_UNDER
