"""Σ weight × score in one pass, where nothing in the score depends on the pair.

Without shrinkage, a floor on support, centring or compatibility, the sum over a history's items
can move inside the sum over groups. A history then reads each group once, not once an item.
Both kernels add in the order of groups, so they agree to the bit.
"""

import numpy as np

from alsobought.compute.arrays import Doubles, Mask, Offsets, Rows
from alsobought.compute.kernels import inner_kernel, kernel
from alsobought.compute.top_k import sort_descending
from alsobought.models.neighbours.scratch import Scratch, Workspace
from alsobought.models.neighbours.vectors import ItemVectors

_at = np.uint64


def is_linear(vectors: ItemVectors) -> bool:
    by_pair = vectors.shrinkage or vectors.min_support > 1 or vectors.rounding
    return not by_pair and bool((vectors.bands.weights == 1).all())


@inner_kernel
def _weigh_groups(vectors: ItemVectors, scratch: Scratch, sources: Rows, weights: Doubles) -> int:
    """Add the sources into `group_totals`, and list in `hits` the groups that they are in."""
    totals, held, hits = scratch.group_totals, scratch.held, scratch.hits
    offsets, groups, values = vectors.item_offsets, vectors.item_groups, vectors.item_values
    count = 0
    for place, source in enumerate(sources):
        factor = weights[place] * vectors.source_factors[source]
        for entry in range(_at(offsets[source]), _at(offsets[source + 1])):
            group = _at(groups[entry])
            totals[group] += factor * values[entry]
            hits[_at(count)] = group
            count += not held[group]
            held[group] = True
    return count


@inner_kernel
def _ascending(groups: Offsets, held: Mask) -> Offsets:
    """Sorts the `held` groups in place: few by comparing them, and many by a pass over all."""
    if 50 * len(groups) < len(held):
        for place in range(len(groups)):
            groups[place] = len(held) - groups[place]
        sort_descending(groups, len(groups))
        for place in range(len(groups)):
            groups[place] = len(held) - groups[place]
        return groups
    count = 0
    for group in range(len(held)):
        if held[group]:
            groups[count], count = group, count + 1
    return groups


@inner_kernel
def _finish(
    vectors: ItemVectors,
    scratch: Scratch,
    sources: Rows,
    weights: Doubles,
    targets: Rows,
    sums: Doubles,
    group_count: int,
) -> Doubles:
    """Take each source's score with itself back out, apply the norms, and clear the scratch."""
    own = scratch.totals
    for place, source in enumerate(sources):
        factor = weights[place] * vectors.source_factors[source]
        total = 0.0
        for value in vectors.item_values[
            vectors.item_offsets[source] : vectors.item_offsets[source + 1]
        ]:
            total += factor * value * value
        own[source] = total
    for place in range(len(targets)):
        target = _at(targets[place])
        sums[place] = (sums[place] - own[target]) * vectors.target_factors[target]
    for source in sources:
        own[source] = 0.0
    for group in scratch.hits[:group_count]:
        scratch.group_totals[group], scratch.held[group] = 0.0, False
    return sums


@kernel
def linear_scan_totals(
    workspace: Workspace, sources: Rows, weights: Doubles
) -> tuple[Rows, Doubles]:
    vectors, scratch = workspace.value
    offsets, items, values = vectors.group_offsets, vectors.group_items, vectors.group_values
    totals, found = scratch.totals, scratch.found
    group_count = _weigh_groups(vectors, scratch, sources, weights)
    seen, count = np.zeros(len(totals), np.bool_), 0
    for group in _ascending(scratch.hits[:group_count], scratch.held):
        weight = scratch.group_totals[group]
        for entry in range(_at(offsets[group]), _at(offsets[group + 1])):
            target = _at(items[entry])
            totals[target] += weight * values[entry]
            found[_at(count)] = target
            count += not seen[target]
            seen[target] = True
    sums = np.empty(count)
    for place in range(count):
        sums[place], totals[found[place]] = totals[found[place]], 0.0
    targets = found[:count]
    return targets, _finish(vectors, scratch, sources, weights, targets, sums, group_count)


@kernel
def linear_pair_totals(
    workspace: Workspace, sources: Rows, weights: Doubles, targets: Rows
) -> Doubles:
    vectors, scratch = workspace.value
    offsets, groups, values = vectors.item_offsets, vectors.item_groups, vectors.item_values
    group_count = _weigh_groups(vectors, scratch, sources, weights)
    group_totals, sums = scratch.group_totals, np.empty(len(targets))
    for place, target in enumerate(targets):
        total = 0.0
        for entry in range(_at(offsets[target]), _at(offsets[target + 1])):
            total += group_totals[_at(groups[entry])] * values[entry]
        sums[place] = total
    return _finish(vectors, scratch, sources, weights, targets, sums, group_count)
