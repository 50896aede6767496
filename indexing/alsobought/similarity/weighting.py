"""From a log to one value for each (group, item): a centred rating, or damped events."""

from typing import NamedTuple

import numpy as np

from alsobought.config.scoring import ScoreSettings
from alsobought.data.tables import Log
from alsobought.similarity.compiled import Doubles, Mask, Offsets, Rows, frozen, kernel, offsets_of

SECONDS_A_DAY = 86_400
# Keeps a very old event from underflowing, and so from being dropped.
_MOST_HALF_LIVES = 30


class GroupItems(NamedTuple):
    """A sparse groups × items matrix, with items ascending in each group."""

    offsets: Offsets
    items: Rows
    values: Doubles
    latest: Offsets
    """The time of each entry's last event; its place in the log where there are no times."""
    customers: Rows
    """The customer behind each group, ascending."""

    @property
    def sizes(self) -> Offsets:
        return np.diff(self.offsets)

    def keep(self, entries: Mask) -> "GroupItems":
        if entries.all():
            return self
        offsets = offsets_of(entries)[self.offsets]
        kept = self.items[entries], self.values[entries], self.latest[entries]
        return GroupItems(offsets, *kept, self.customers)


def weigh(log: Log, settings: ScoreSettings, *, by_order: bool = False) -> GroupItems:
    """Group by customer, or by order. By customer, a group's number is the customer's."""
    newest = int(log.time.max()) if log.time is not None and len(log) else 0
    if by_order:
        log, group, customers = _order_groups(log)
    else:
        group, customers = log.customer, np.arange(log.customer.max(initial=-1) + 1, dtype=np.int32)
    values = log.value.astype(np.float64)
    if log.kind == "events" and log.time is not None and settings.half_life_days:
        half_lives = (newest - log.time) / (settings.half_life_days * SECONDS_A_DAY)
        values *= np.exp2(-np.minimum(half_lives, _MOST_HALF_LIVES))
    time = np.arange(len(log)) if log.time is None else log.time
    entries = frozen(group, np.int32), frozen(log.item, np.int32), values, frozen(time, np.int64)
    merged = _merge_repeats(*_by_group(*entries, len(customers)), float(settings.repeat_exponent))
    matrix = GroupItems(offsets_of(merged[0]), *merged[1:], customers)
    if log.kind == "ratings" and not by_order:
        matrix.values[:] -= np.repeat(_group_means(matrix), matrix.sizes)
    return matrix


def _group_means(matrix: GroupItems) -> Doubles:
    groups = np.repeat(np.arange(len(matrix.customers)), matrix.sizes)
    totals = np.bincount(groups, matrix.values, len(matrix.customers))
    return totals / np.maximum(matrix.sizes, 1)


def keep_latest(matrix: GroupItems, most: int) -> GroupItems:
    """Cut each group to its latest items, since a group costs the square of its size."""
    kept = np.ones(len(matrix.items), bool)
    for group in np.flatnonzero(matrix.sizes > most):
        start, stop = matrix.offsets[group : group + 2]
        kept[start + np.argsort(matrix.latest[start:stop], kind="stable")[:-most]] = False
    return matrix.keep(kept)


def _order_groups(log: Log) -> tuple[Log, Rows, Rows]:
    """Number orders customer by customer, so that kernels count customers by changes."""
    if log.order is None:
        raise ValueError("the log has no orders")
    in_order = log.order >= 0
    keys = log.customer[in_order].astype(np.int64) << 32 | log.order[in_order]
    orders, group = np.unique(keys, return_inverse=True)
    return log.take(in_order), group.astype(np.int32), (orders >> 32).astype(np.int32)


@kernel
def _by_group(
    groups: Rows, items: Rows, values: Doubles, time: Offsets, group_count: int
) -> tuple[Offsets, Rows, Doubles, Offsets]:
    """A counting sort: far quicker on millions of entries than sorting their indices."""
    offsets = np.zeros(group_count + 1, np.int64)
    for group in groups:
        offsets[group + 1] += 1
    offsets = np.cumsum(offsets)
    ends = offsets[:-1].copy()
    new_items, new_time = np.empty(len(items), np.int32), np.empty(len(items), np.int64)
    new_values = np.empty(len(items))
    for entry, group in enumerate(groups):
        place = ends[group]
        new_items[place], new_values[place], new_time[place] = (
            items[entry],
            values[entry],
            time[entry],
        )
        ends[group] += 1
    return offsets, new_items, new_values, new_time


@kernel
def _merge_repeats(
    offsets: Offsets, items: Rows, values: Doubles, time: Offsets, exponent: float
) -> tuple[Offsets, Rows, Doubles, Offsets]:
    """Events on one item count as the strongest × (their sum / the strongest) ^ exponent.

    The merged entries overwrite the front of the given ones.
    """
    sizes, count = np.zeros(len(offsets) - 1, np.int64), 0
    for group in range(len(sizes)):
        entries = slice(offsets[group], offsets[group + 1])
        order = np.argsort(items[entries])
        own_items, own_values, own_time = (
            items[entries][order],
            values[entries][order],
            time[entries][order],
        )
        at = 0
        while at < len(order):
            item, total, strongest, last = own_items[at], 0.0, own_values[at], own_time[at]
            while at < len(order) and own_items[at] == item:
                total += own_values[at]
                strongest, last = max(strongest, own_values[at]), max(last, own_time[at])
                at += 1
            damped = total if total == strongest else strongest * (total / strongest) ** exponent
            items[count], values[count], time[count] = item, damped, last
            sizes[group] += 1
            count += 1
    return sizes, items[:count], values[:count], time[:count]
