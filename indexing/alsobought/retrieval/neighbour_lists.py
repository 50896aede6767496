"""Candidates for several items from their stored neighbour lists."""

import math
from typing import Any

import numpy as np

from alsobought.compute.arrays import Doubles, Floats, Mask, Offsets, Rows
from alsobought.compute.kernels import gil_holding_kernel, inner_kernel, kernel
from alsobought.compute.top_k import is_among, top_k
from alsobought.models.neighbours.graph import NeighbourGraph
from alsobought.models.neighbours.scoring import pair_totals
from alsobought.models.neighbours.scratch import Workspace


@gil_holding_kernel
def stored_top(
    offsets: Offsets,
    neighbours: Rows,
    scores: Floats,
    source: int,
    k: int,
    allowed: Mask,
    excluded: Rows,
    boosts: Floats,
) -> tuple[Rows, Floats, int, float]:
    """The best k of an item's stored list, then the list's length and its last score if boosted."""
    start, stop = offsets[source], offsets[source + 1]
    # Unless boosts reorder it, the list's head is usually enough.
    head = stop if len(boosts) else min(start + 2 * k, stop)
    rows, best = top_k(neighbours[start:head], scores[start:head], k, allowed, excluded, boosts)
    if len(rows) < k and head < stop:
        rows, best = top_k(neighbours[start:stop], scores[start:stop], k, allowed, excluded, boosts)
    return rows, best, stop - start, scores[stop - 1] if len(boosts) and stop > start else 0.0


@gil_holding_kernel
def list_candidates(
    graph: NeighbourGraph,
    sources: Rows,
    weights: Doubles,
    allowed: Mask,
    excluded: Rows,
    boosts: Floats,
    count: float,
    least_worth: float,
    totals: Doubles,
) -> Rows:
    """The best `count` of the summed lists.

    Given a `least_worth`, lists that are worth less give none, and others the more the less.
    """
    rows, estimates, worth = _sum_lists(graph, sources, weights, allowed, totals)
    if len(excluded) > len(sources) and len(rows):
        left = 0
        for row in rows:
            left += not is_among(excluded, row)
        worth *= left / len(rows)
    if worth < least_worth:
        return rows[:0]
    count = count / worth**2 if least_worth else count
    return top_k(rows, estimates, math.ceil(count), allowed, excluded, boosts)[0]


@inner_kernel
def _sum_lists(
    graph: NeighbourGraph, sources: Rows, weights: Doubles, allowed: Mask, totals: Doubles
) -> tuple[Rows, Doubles, float]:
    """The allowed items in liked sources' lists, their estimated totals, and the lists' worth.

    The worth is the share of the cut-off lists' entries that are allowed: when it is low, the
    best allowed items probably lie past the lists' ends. `totals` is zeroed working memory.
    """
    offsets, neighbours, scores, depth, least_depth = graph
    rows = np.empty(len(sources) * depth + 1, np.int32)
    count, passed, listed, floor = 0, 0.0, 0.0, 0.0
    for place in range(len(sources)):
        start, stop, weight = offsets[sources[place]], offsets[sources[place] + 1], weights[place]
        if weight <= 0 or start == stop:
            continue
        # An item that is missing from a cut-off list is taken to score half of the list's last.
        unlisted = 0.5 * scores[stop - 1] if stop - start >= least_depth else 0.0
        floor += weight * unlisted
        for entry in range(np.uint64(start), np.uint64(stop)):
            row = np.uint64(neighbours[entry])
            rows[np.uint64(count)] = row
            count += allowed[row] & (totals[row] == 0)
            totals[row] += allowed[row] * weight * (scores[entry] - unlisted)
            passed += allowed[row] * weight * unlisted
        listed += (stop - start) * weight * unlisted
    for place in range(len(sources)):
        if weights[place] < 0:
            for entry in range(offsets[sources[place]], offsets[sources[place] + 1]):
                if totals[neighbours[entry]] != 0:
                    totals[neighbours[entry]] += weights[place] * scores[entry]
    estimates = np.empty(count)
    for place in range(count):
        estimates[place], totals[rows[place]] = totals[rows[place]] + floor, 0.0
    return rows[:count], estimates, passed / listed if listed else 1.0


@gil_holding_kernel
def listed_top_of_few(*arguments: Any) -> tuple[Rows, Floats]:
    return listed_top(*arguments)


@kernel
def listed_top(
    graph: NeighbourGraph,
    workspace: Workspace,
    sources: Rows,
    weights: Doubles,
    targets: Rows,
    k: int,
    allowed: Mask,
    excluded: Rows,
    boosts: Floats,
) -> tuple[Rows, Floats]:
    """The top of `pair_totals`, to the bit, skipping each pair that a list holds or rules out."""
    offsets, neighbours, scores, _, least_depth = graph
    totals, one = np.zeros(len(targets)), np.empty(1)
    one[0] = 1
    unlisted, places = np.empty(len(targets), np.int32), np.empty(len(targets), np.int64)
    for source in range(len(sources)):
        start, stop = offsets[sources[source]], offsets[sources[source] + 1]
        listed, count = neighbours[start:stop], 0
        for place, target in enumerate(targets):
            rank = 0
            for entry in range(len(listed)):
                rank += (entry + 1) * (listed[entry] == target)
            if rank:
                totals[place] += weights[source] * scores[start + rank - 1]
            elif len(listed) >= least_depth:
                unlisted[count], places[count] = target, place
                count += 1
        if count:
            rest = pair_totals(workspace, sources[source : source + 1], one, unlisted[:count])
            for missing in range(count):
                totals[places[missing]] += weights[source] * rest[missing]
    return top_k(targets, totals, k, allowed, excluded, boosts)
