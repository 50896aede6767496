"""From a log to one value for each (group, item): a centred rating, or damped events."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from alsobought.compute.arrays import Doubles, Floats, Mask, Offsets, Rows, offsets_of, read_only
from alsobought.compute.counting import group_by, order_within, sorted_by, starts_of
from alsobought.compute.kernels import kernel
from alsobought.compute.parallel import TaskRunner, on_threads
from alsobought.config.scoring import ScoreSettings
from alsobought.data.dataset import Log

SECONDS_A_DAY = 86_400
# Keeps a very old event from underflowing, and so from being dropped.
_MOST_HALF_LIVES = 30
_GROUPS_A_BLOCK = 4096


class GroupItems(NamedTuple):
    """A sparse groups × items matrix, with items ascending in each group."""

    offsets: Offsets
    items: Rows
    values: Doubles
    latest: Offsets
    """The time of each entry's last event; its place in the log where there are no times."""
    customers: Rows
    """The customer behind each group, ascending."""
    bought: Mask | None = None
    """Whether each entry's customer ever bought its item; None if the log has only purchases."""
    first_guest: int | None = None

    @property
    def sizes(self) -> Offsets:
        return np.diff(self.offsets)

    def keep(self, entries: Mask) -> "GroupItems":
        if entries.all():
            return self
        offsets = offsets_of(entries)[self.offsets]
        kept = self.items[entries], self.values[entries], self.latest[entries]
        bought = None if self.bought is None else self.bought[entries]
        return GroupItems(offsets, *kept, self.customers, bought, self.first_guest)

    def for_kernels(self) -> tuple[Offsets, Rows, Doubles]:
        offsets, items = read_only(self.offsets, np.int64), read_only(self.items, np.int32)
        return offsets, items, read_only(self.values, np.float64)


class Grouping(NamedTuple):
    """A log's entries by group and then by item. Finding it is most of the work of weighing."""

    log: Log
    offsets: Offsets
    entries: Rows
    """Ties keep the log's order, and so sums their last bits."""
    customers: Rows
    """The customer behind each group, ascending."""
    by_order: bool


class _Block(NamedTuple):
    """The events of some consecutive groups, in the order of their `Grouping`."""

    offsets: Offsets
    items: Rows
    values: Floats
    time: Offsets


def group_log(log: Log, by_order: bool = False) -> Grouping:
    """By customer, a group's number is the customer's.

    Orders are numbered customer by customer, so that kernels count customers by changes.
    """
    if not by_order:
        customers = np.arange(log.customer.max(initial=-1) + 1, dtype=np.int32)
        entries, offsets = group_by(log.customer, len(customers))
    elif log.order is None:
        raise ValueError("the log has no orders")
    else:
        entries = sorted_by(np.where(log.order < 0, np.int32(-1), log.customer), log.order)
        customers = log.customer[entries]
        firsts = np.flatnonzero(starts_of(customers, log.order[entries]))
        offsets, customers = np.append(firsts, len(entries)), customers[firsts]
    entries = entries[order_within(offsets, log.item[entries])]
    return Grouping(log, offsets, entries, customers, by_order)


def weigh_log(
    log: Log, settings: ScoreSettings, *, by_order: bool = False, runner: TaskRunner = on_threads
) -> GroupItems:
    return weigh_groups(group_log(log, by_order), settings, runner)


def weigh_groups(
    groups: Grouping, settings: ScoreSettings, runner: TaskRunner = on_threads
) -> GroupItems:
    log, offsets, entries, customers, by_order = groups
    newest = int(log.time.max()) if log.time is not None and len(log) else 0
    ages = log.kind == "events" and log.time is not None
    half_life = settings.half_life_days * SECONDS_A_DAY if ages else 0
    work = partial(_add_up, newest, half_life, float(settings.repeat_exponent))
    items, given = np.asarray(log.item[entries], np.int32), log.value[entries]
    latest = np.asarray(entries if log.time is None else log.time[entries], np.int64)
    firsts = range(0, len(customers), _GROUPS_A_BLOCK)
    bounds = (offsets[first : first + _GROUPS_A_BLOCK + 1] for first in firsts)
    parts = ((own, slice(own[0], own[-1])) for own in bounds)
    blocks = [_Block(own, items[part], given[part], latest[part]) for own, part in parts]
    sizes, values, count = [np.zeros(0, np.int64)], np.empty(len(entries)), 0
    # A block's result is no longer than the block, so it can overwrite those that are done.
    for own_sizes, own_items, own_values, own_latest in runner(work, blocks):
        own = slice(count, count := count + len(own_items))
        items[own], values[own], latest[own] = own_items, own_values, own_latest
        sizes.append(own_sizes)
    offsets = offsets_of(np.concatenate(sizes))
    matrix = GroupItems(offsets, items[:count], values[:count], latest[:count], customers)
    if log.kind == "ratings" and not by_order:
        matrix.values[:] -= np.repeat(_group_means(matrix), matrix.sizes)
    if by_order:
        orders = np.zeros(matrix.items.max(initial=0) + 1, np.int32)
        _share_among_orders(matrix.offsets, matrix.items, matrix.values, customers, orders)
    if settings.min_support > 1:
        matrix = matrix._replace(bought=were_bought(log, customers, matrix.sizes, matrix.items))
    return matrix._replace(first_guest=log.first_guest)


def were_bought(log: Log, customers: Rows, sizes: Offsets, items: Rows) -> Mask | None:
    """Whether each of `customers` bought their `sizes` items; None if all are purchases."""
    if (bought := log.bought()) is None:
        return None
    purchases = log.customer[bought].astype(np.int64) << 32 | log.item[bought]
    pairs = np.repeat(customers, sizes).astype(np.int64) << 32 | items
    return read_only(pd.Series(pairs).isin(purchases), np.bool_)


def _add_up(
    newest: int, half_life: float, exponent: float, block: _Block
) -> tuple[Offsets, Rows, Doubles, Offsets]:
    """Each group's number of distinct items, and those with their values and latest times."""
    values = block.values.astype(np.float64)
    if half_life:
        values *= np.exp2(-np.minimum((newest - block.time) / half_life, _MOST_HALF_LIVES))
    return _merge_repeats(np.diff(block.offsets), block.items, values, block.time, exponent)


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


@kernel
def _share_among_orders(
    offsets: Offsets, items: Rows, values: Doubles, customers: Rows, orders: Rows
) -> None:
    """Divide each value by the root of the number of its customer's orders that hold the item.

    All of a customer's orders then add no more to a pair than a single order can. `orders` is
    zeroed working memory.
    """
    start = 0
    for group in range(len(customers)):
        if group + 1 < len(customers) and customers[group + 1] == customers[group]:
            continue
        stop = offsets[group + 1]
        for entry in range(start, stop):
            orders[items[entry]] += 1
        for entry in range(start, stop):
            values[entry] /= np.sqrt(orders[items[entry]])
        for entry in range(start, stop):
            orders[items[entry]] = 0
        start = stop


@kernel
def _merge_repeats(
    sizes: Offsets, items: Rows, values: Doubles, time: Offsets, exponent: float
) -> tuple[Offsets, Rows, Doubles, Offsets]:
    """Events on one item count as the strongest × (their sum / the strongest) ^ exponent.

    The merged entries overwrite the front of the given ones, and their numbers the `sizes`.
    """
    count, at = 0, 0
    for group in range(len(sizes)):
        first, stop = count, at + sizes[group]
        while at < stop:
            item, total, strongest, last = items[at], 0.0, values[at], time[at]
            while at < stop and items[at] == item:
                total += values[at]
                strongest, last = max(strongest, values[at]), max(last, time[at])
                at += 1
            damped = total if total == strongest else strongest * (total / strongest) ** exponent
            items[count], values[count], time[count] = item, damped, last
            count += 1
        sizes[group] = count - first
    return sizes, items[:count], values[:count], time[:count]
