"""The score's kernels: by a scan through an item's groups, or pair by pair.

Both add a pair's terms in the order of its groups and finish through `_similarity` and `_score`,
so they agree to the bit, and ties break the same way on every path.
"""

from typing import Any

import numpy as np

from alsobought.compute.arrays import Doubles, Rows
from alsobought.compute.kernels import inner_kernel, kernel, prefetch
from alsobought.models.neighbours.chance import beats_chance
from alsobought.models.neighbours.scratch import Scratch, Workspace
from alsobought.models.neighbours.vectors import ItemVectors

_LAST_VISIT = 2**31 - 1
# Past this ratio of lengths, searching the long vector beats walking it.
SEARCH_RATIO = 24

# Unsigned indices spare numba its check for negative ones, which halves the inner loops' work.
_at = np.uint64


@inner_kernel
def _similarity(dot: float, norms: float, shared: int, shrinkage: float, rounding: float) -> float:
    cosine = dot * norms
    return cosine * shared / (shared + shrinkage) if abs(cosine) > rounding else 0.0


@inner_kernel
def _co_rated_norms(source_squares: float, target_squares: float, asymmetry: float) -> float:
    if source_squares < 1e-24 or target_squares < 1e-24:
        return 0.0
    return float(source_squares**-asymmetry * target_squares ** (asymmetry - 1))


@inner_kernel
def _weight(category: int, band: int, starts: Rows, stops: Rows, weights: Doubles) -> float:
    """`band` is the first of the source's bands; its last one holds every category."""
    # With `or`, numba would count references to the arrays at every call, which is most of a scan.
    while (category < starts[_at(band)]) | (category >= stops[_at(band)]):
        band += 1
    return float(weights[_at(band)])


@inner_kernel
def _score(similarity: float, weight: float) -> np.float32:
    return np.float32(max(similarity, 0.0) * weight)


@inner_kernel
def _accumulate(vectors: ItemVectors, scratch: Scratch, source: int) -> int:
    """Fill the cells of all that share a group with `source`; list the supported in `found`."""
    cells, found, support = scratch.cells, scratch.found, vectors.min_support
    offsets, items, values = vectors.group_offsets, vectors.group_items, vectors.group_values
    start, stop = vectors.item_offsets[source], vectors.item_offsets[source + 1]
    if scratch.visits[0] + stop - start + 1 >= _LAST_VISIT:
        for target in range(len(cells)):
            cells[target]["visit"] = 0
        scratch.visits[0] = 0
    groups, customers, last = vectors.item_groups, vectors.group_customers, _at(len(items) - 1)
    stale = visit = scratch.visits[0]
    customer, count, browsing = -1, 0, False
    for entry in range(start, stop):
        # On a large shop nearly all the time goes in waiting for memory, so ask for it early.
        if entry + 8 < len(groups):
            prefetch(offsets, groups[entry + 8])
            prefetch(customers, groups[entry + 8])
            for line in range(0, 64, 16):
                prefetch(items, offsets[groups[entry + 3]] + line)
                prefetch(values, offsets[groups[entry + 3]] + line)
        group, value = groups[entry], np.float64(vectors.item_values[entry])
        if customers[group] < 0 and not browsing:
            # Browsing does not vouch for purchases: forget those that lack support of their own.
            browsing, stale, visit = True, visit, visit + 1
            for place in range(count):
                cells[found[place]]["visit"] = visit
        visit += customers[group] != customer
        customer = customers[group]
        for other in range(_at(offsets[group]), _at(offsets[group + 1])):
            prefetch(cells, items[min(other + _at(24), last)])
            cell = cells[_at(items[other])]
            live, new = cell["visit"] > stale, cell["visit"] != visit
            shared = cell["shared"] * live + new
            cell["dot"] = cell["dot"] * live + value * values[other]
            cell["shared"], cell["visit"] = shared, visit
            found[_at(count)] = items[other]
            count += new & (shared == support)
    scratch.visits[0] = visit
    return count


@inner_kernel
def _accumulate_squares(vectors: ItemVectors, scratch: Scratch, source: int, count: int) -> None:
    squares = scratch.squares
    for target in scratch.found[:count]:
        squares[target, 0] = squares[target, 1] = 0.0
    for entry in range(vectors.item_offsets[source], vectors.item_offsets[source + 1]):
        group, value = vectors.item_groups[entry], np.float64(vectors.item_values[entry])
        undamping = vectors.group_undamping[group]
        for other in range(vectors.group_offsets[group], vectors.group_offsets[group + 1]):
            target, theirs = vectors.group_items[other], np.float64(vectors.group_values[other])
            squares[target, 0] += value * value * undamping
            squares[target, 1] += theirs * theirs * undamping


@inner_kernel
def scan(vectors: ItemVectors, scratch: Scratch, source: int) -> int:
    """Put every positive score from `source` in `found` and `scores`, and return how many."""
    supported = _accumulate(vectors, scratch, source)
    if vectors.co_rated:
        _accumulate_squares(vectors, scratch, source, supported)
    cells, found, scores, squares = scratch.cells, scratch.found, scratch.scores, scratch.squares
    categories, factors = vectors.item_categories, vectors.target_factors
    first_bands, starts, stops, weights = vectors.bands
    band, own_factor = first_bands[categories[source]], vectors.source_factors[source]
    significance, roots = vectors.significance, vectors.chance_roots
    count = 0
    for place in range(supported):
        ahead = found[min(place + 16, supported - 1)]
        prefetch(factors, ahead)
        prefetch(categories, ahead)
        target = _at(found[place])
        norms = own_factor * factors[target]
        if vectors.co_rated:
            norms = _co_rated_norms(squares[target, 0], squares[target, 1], vectors.asymmetry)
        cell = cells[target]
        similarity = _similarity(
            cell["dot"], norms, cell["shared"], vectors.shrinkage, vectors.rounding
        )
        weight = _weight(categories[target], band, starts, stops, weights)
        score = _score(similarity, weight)
        found[_at(count)], scores[_at(count)] = target, score
        kept = (score > 0) & (target != _at(source))
        if significance:
            expected_root = roots[_at(source)] * roots[target]
            kept &= beats_chance(cell["shared"], expected_root, significance, weight)
        count += kept
    return count


@kernel
def scan_totals(workspace: Workspace, sources: Rows, weights: Doubles) -> tuple[Rows, Doubles]:
    """Every item that a source scores, with Σ weight × score."""
    vectors, scratch = workspace.value
    if len(sources) == 1:
        result = np.empty(scan(vectors, scratch, np.int64(sources[0])))  # type: ignore[arg-type]
        for place in range(len(result)):
            result[place] = scratch.scores[place] * weights[0]
        return scratch.found[: len(result)], result
    totals, found, scores = scratch.totals, scratch.found, scratch.scores
    rows, seen = np.empty(len(totals) + 1, np.int32), np.zeros(len(totals), np.bool_)
    count = 0
    for place in range(len(sources)):
        for hit in range(scan(vectors, scratch, np.int64(sources[place]))):  # type: ignore[arg-type]
            target = _at(found[hit])
            totals[target] += weights[place] * scores[hit]
            rows[_at(count)] = target
            count += not seen[target]
            seen[target] = True
    result = np.empty(count)
    for place in range(count):
        result[place], totals[rows[place]] = totals[rows[place]], 0.0
    return rows[:count], result


@kernel
def pair_similarities(
    workspace: Workspace, anchor: int, others: Rows, towards_anchor: bool
) -> tuple[Doubles, Rows]:
    """Signed similarity from `anchor` to each of `others`, or back, and the shared customers."""
    vectors, scratch = workspace.value
    offsets, groups, values = vectors.item_offsets, vectors.item_groups, vectors.item_values
    held, anchor_values, hits = scratch.held, scratch.anchor_values, scratch.hits
    customers, undamping = vectors.group_customers, vectors.group_undamping
    significance, roots = vectors.significance, vectors.chance_roots
    categories, (first_bands, starts, stops, weights) = vectors.item_categories, vectors.bands
    own_start, own_stop = _at(offsets[anchor]), _at(offsets[anchor + 1])
    for other in others[:32]:
        prefetch(groups, offsets[other])
        prefetch(vectors.target_factors, other)
    for entry in range(own_start, own_stop):
        held[_at(groups[entry])], anchor_values[_at(groups[entry])] = True, values[entry]
    similarities, shared_counts = np.zeros(len(others)), np.zeros(len(others), np.int32)
    for place in range(len(others)):
        other = others[place]
        start, stop, count = offsets[other], offsets[other + 1], 0
        if stop - start > SEARCH_RATIO * np.int64(own_stop - own_start):
            for entry in range(own_start, own_stop):
                low, length = start, stop - start
                while length > 1:
                    half = length >> 1
                    low += half * (groups[_at(low + half)] <= groups[entry])
                    length -= half
                hits[_at(count)] = low
                count += groups[_at(low)] == groups[entry]
        else:
            for entry in range(_at(start), _at(stop)):
                hits[_at(count)] = entry
                count += held[_at(groups[entry])]
        dot, own_squares, other_squares, shared, customer = 0.0, 0.0, 0.0, 0, -1
        for hit in range(count):
            group = _at(groups[_at(hits[hit])])
            own, theirs = np.float64(anchor_values[group]), np.float64(values[_at(hits[hit])])
            if customers[group] < 0 <= customer and shared < vectors.min_support:
                dot, shared = 0.0, 0
            dot += own * theirs
            shared += customers[group] != customer
            customer = customers[group]
            if vectors.co_rated:
                own_squares += own * own * undamping[group]
                other_squares += theirs * theirs * undamping[group]
        if shared < vectors.min_support or other == anchor:
            continue
        source, target = (other, anchor) if towards_anchor else (anchor, other)
        if significance:
            band = first_bands[categories[source]]
            weight = _weight(categories[target], band, starts, stops, weights)
            if not beats_chance(shared, roots[anchor] * roots[other], significance, weight):
                continue
        norms = vectors.source_factors[source] * vectors.target_factors[target]
        if vectors.co_rated:
            if towards_anchor:
                own_squares, other_squares = other_squares, own_squares
            norms = _co_rated_norms(own_squares, other_squares, vectors.asymmetry)
        similarities[place] = _similarity(dot, norms, shared, vectors.shrinkage, vectors.rounding)
        shared_counts[place] = shared
    for entry in range(own_start, own_stop):
        held[_at(groups[entry])] = False
    return similarities, shared_counts


@kernel
def pair_totals(workspace: Workspace, sources: Rows, weights: Doubles, targets: Rows) -> Doubles:
    """Σ weight × score(source → target) for each target."""
    vectors = workspace.value.vectors
    offsets, categories = vectors.item_offsets, vectors.item_categories
    first_bands, starts, stops, band_weights = vectors.bands
    source_entries = target_entries = 0
    for source in sources:
        source_entries += offsets[source + 1] - offsets[source]
    for target in targets:
        target_entries += offsets[target + 1] - offsets[target]
    # Each item of one side is the anchor in turn, and the other side is walked each time.
    walk_sources = len(targets) * source_entries + 2 * target_entries
    backwards = walk_sources < len(sources) * target_entries + 2 * source_entries
    anchors, others = (targets, sources) if backwards else (sources, targets)
    totals = np.zeros(len(targets))
    for outer in range(len(anchors)):
        anchor: Any = np.int64(anchors[outer])
        similarities, _ = pair_similarities(workspace, anchor, others, backwards)
        for inner in range(len(others)):
            source, target = (inner, outer) if backwards else (outer, inner)
            band, category = first_bands[categories[sources[source]]], categories[targets[target]]
            weight = _weight(category, band, starts, stops, band_weights)
            totals[target] += weights[source] * _score(similarities[inner], weight)
    return totals
