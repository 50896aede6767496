"""From a log to one value for each (group, item): a centred rating, or damped events."""

from typing import NamedTuple

import numpy as np

from alsobought.config.scoring import ScoreSettings
from alsobought.data.tables import Log
from alsobought.similarity.compiled import Doubles, Mask, Offsets, Rows, kernel, offsets_of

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
    time = np.arange(len(log)) if log.time is None else log.time.copy()
    keys = group.astype(np.int64) << 32 | log.item
    merged = _merge_repeats(
        np.argsort(keys), keys, values, time, len(customers), settings.repeat_exponent
    )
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
def _merge_repeats(
    order: Offsets, keys: Offsets, values: Doubles, time: Offsets, groups: int, exponent: float
) -> tuple[Offsets, Rows, Doubles, Offsets]:
    """Events on one item count as the strongest × (their sum / the strongest) ^ exponent."""
    sizes = np.zeros(groups, np.int64)
    items = np.empty(len(keys), np.int32)
    merged = np.empty(len(keys), np.float64)
    latest = np.empty(len(keys), np.int64)
    count = at = 0
    while at < len(order):
        first = order[at]
        total = strongest = values[first]
        last = time[first]
        at += 1
        while at < len(order) and keys[order[at]] == keys[first]:
            total += values[order[at]]
            strongest = max(strongest, values[order[at]])
            last = max(last, time[order[at]])
            at += 1
        sizes[keys[first] >> 32] += 1
        items[count] = keys[first] & 0xFFFFFFFF
        merged[count] = total if total == strongest else strongest * (total / strongest) ** exponent
        latest[count] = last
        count += 1
    return sizes, items[:count], merged[:count], latest[:count]
