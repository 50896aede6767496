"""The exact nearest items by attributes, found by working outwards through the category tree.

A category is skipped when what its items hold cannot add up to the k-th best score so far.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alsobought.similarity.compiled import (
    Doubles,
    Floats,
    Mask,
    Offsets,
    Rows,
    brief_kernel,
    frozen,
    kernel,
)
from alsobought.similarity.features import Features
from alsobought.similarity.gower import CATEGORY, FIRST_COLUMN, TITLE, Sought, lay_out, likenesses
from alsobought.similarity.ranking import top

_BITS_A_VALUE = 6
# A budget is counted in items scored; these cost as much as that many, or as one.
_CATEGORY_COST, _DIMENSIONS_AN_ITEM = 20, 64
# Scores are rounded to float32, and ceilings are not.
_ROUNDING = 1e-5


class Branches(NamedTuple):
    """What each category's own items hold. Items are sorted by category."""

    item_offsets: Offsets
    best_popularity: Floats
    holds: NDArray[np.uint8]
    """(buckets, categories ÷ 8) bits, set where a word or a code that hashes there occurs."""


def summarise(features: Features, popularity: Floats, category_count: int) -> Branches:
    offsets = np.searchsorted(features.categories, np.arange(category_count + 1))
    best = np.zeros(category_count, np.float32)
    np.maximum.at(best, features.categories, popularity)
    values_a_category = (features.words.size + features.codes.size) // category_count
    buckets = min(_BITS_A_VALUE * values_a_category, 2**16) | 63
    holds = _held(features, buckets, category_count)
    return Branches(frozen(offsets, np.int64), frozen(best, np.float32), frozen(holds, np.uint8))


@kernel
def _bucket(value: int, column: int, buckets: int) -> int:
    return (value + 7919 * column) % buckets


@kernel
def _held(features: Features, buckets: int, category_count: int) -> NDArray[np.uint8]:
    holds = np.zeros((buckets, (category_count + 7) // 8), np.uint8)
    for row, category in enumerate(features.categories):
        byte, bit = category >> 3, np.uint8(1 << (category & 7))
        for word in features.words[features.word_offsets[row] : features.word_offsets[row + 1]]:
            holds[_bucket(word, TITLE, buckets), byte] |= bit
        for column, code in enumerate(features.codes[row], FIRST_COLUMN):
            holds[_bucket(code, column, buckets), byte] |= bit
    return holds


@brief_kernel
def score_terms(
    likeness: Doubles, rows: Rows, popularity: Floats, share: float
) -> tuple[Doubles, Doubles]:
    """Each row's two terms. The first overwrites `likeness`."""
    sales = np.empty(len(rows))
    for place in range(len(rows)):
        sales[place] = share * popularity[np.uint64(rows[place])] * (likeness[place] > 0)
        likeness[place] *= 1 - share
    return likeness, sales


@brief_kernel
def _own_buckets(source: Features, row: int, buckets: int) -> tuple[Offsets, Floats, Offsets]:
    """The buckets of the item's words, those words' values, and the buckets of its codes."""
    entries = slice(source.word_offsets[row], source.word_offsets[row + 1])
    of_words = np.array([_bucket(word, TITLE, buckets) for word in source.words[entries]])
    of_codes = np.empty(source.codes.shape[1], np.int64)
    for column, code in enumerate(source.codes[row]):
        of_codes[column] = _bucket(code, FIRST_COLUMN + column, buckets)
    return of_words, source.word_values[entries].copy(), of_codes


@brief_kernel
def _outwards(sought: Sought, ancestors: Rows, level: int, high: int) -> tuple[Any, int]:
    """The run of categories that share `level` ancestors with the item; it reaches `high`."""
    if not level:
        return 0, len(ancestors)
    node = sought.path[level - 1]
    while high < len(ancestors) and ancestors[high, level - 1] == node:
        high += 1
    return np.int64(node), high


@brief_kernel
def nearest_in_tree(
    source: Features,
    row: int,
    features: Features,
    weights: Floats,
    ancestors: Rows,
    branches: Branches,
    popularity: Floats,
    share: float,
    k: int,
    allowed: Mask,
    excluded: Rows,
    boosts: Floats,
    most_boost: float,
    budget: int,
) -> tuple[Rows, Floats, bool]:
    """The top k, and False in place of an answer if it would mean scoring over `budget` items."""
    sought, own = lay_out(source, row, weights, ancestors), source.categories[row]
    item_offsets, best_popularity, holds = branches
    of_words, word_values, of_codes = _own_buckets(source, row, len(holds))
    shares, depth = sought.shares, len(sought.path)
    item_cost = 1 + len(sought.vector) // _DIMENSIONS_AN_ITEM
    best, best_scores, floor = np.empty(0, np.int32), np.empty(0, np.float32), 0.0
    seen_low: Any = np.int64(own)
    seen_high = seen_low
    for level in range(depth if shares.any() else -1, -1, -1):
        low, high = _outwards(sought, ancestors, level, seen_high)
        most_alike = 1 - shares[CATEGORY] * (1 - level / max(depth, 1)) + _ROUNDING
        for category in range(low, high):
            start, stop = item_offsets[category], item_offsets[category + 1]
            # The likeness that an item here needs to make the top k.
            needed = floor - share * best_popularity[category]
            if start == stop or seen_low <= category < seen_high:
                continue
            if (1 - share) * most_alike < needed:
                continue
            byte, bit, squares = category >> 3, category & 7, 0.0
            for place in range(len(of_words)):
                squares += ((holds[of_words[place], byte] >> bit) & 1) * word_values[place] ** 2
            # Titles have length 1, so none can agree more than the words that are here are long.
            ceiling = most_alike - shares[TITLE] * (1 - np.sqrt(squares))
            for column in range(len(of_codes)):
                absent = not (holds[of_codes[column], byte] >> bit) & 1
                ceiling -= absent * shares[FIRST_COLUMN + column]
            if (1 - share) * ceiling < needed:
                continue
            rows = _allowed_between(allowed, start, stop)
            budget -= len(rows) * item_cost + (stop - start) // 8 + _CATEGORY_COST
            if budget < 0:
                return best, best_scores, False
            likeness, sales = score_terms(
                likenesses(sought, features, rows, ancestors), rows, popularity, share
            )
            rows, scores = top(rows, likeness + sales, k, allowed, excluded, boosts)
            if len(best):
                rows, scores = np.concatenate((best, rows)), np.concatenate((best_scores, scores))
                rows, scores = top(rows, scores, k, allowed, excluded, boosts[:0])
            best, best_scores = rows, scores
            floor = best_scores[-1] / most_boost if len(best) == k else 0.0
        seen_low, seen_high = low, high
    return best, best_scores, True


@brief_kernel
def _allowed_between(allowed: Mask, start: int, stop: int) -> Rows:
    rows, count = np.empty(stop - start + 1, np.int32), 0
    for row in range(np.uint64(start), np.uint64(stop)):
        rows[np.uint64(count)] = row
        count += allowed[row]
    return rows[:count]
