"""Each known customer's items and events, for personal shelves and rating prediction."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from alsobought.compute.arrays import Mask, Offsets, offsets_of, read_only
from alsobought.compute.counting import count_codes, order_within, sorted_by
from alsobought.data.dataset import Dataset, EventType, Log
from alsobought.models.neighbours.weighting import GroupItems, were_bought
from alsobought.store.snapshots.contents import CustomerEvents, Histories, RatingScale

# An item's offset counts as if this many more users had rated it at their own mean.
_OFFSET_SHRINKAGE = 5


def collect_histories(dataset: Dataset, by_customer: GroupItems) -> Histories:
    known = min(len(dataset.user_ids), len(by_customer.customers))
    user_ids = pa.chunked_array([pa.array(dataset.user_ids[:known])]).cast(pa.large_string())
    customers = pc.sort_indices(user_ids).to_numpy().astype(np.int64)
    customers = customers[by_customer.sizes[customers] > 0]
    sizes = by_customer.sizes[customers]
    offsets = offsets_of(sizes)
    entries = np.repeat((by_customer.offsets[customers] - offsets[:-1]).astype(np.int32), sizes)
    entries += np.arange(len(entries), dtype=np.int32)
    entries = entries[order_within(offsets, -by_customer.latest[entries])]
    items = read_only(by_customer.items[entries], np.int32)
    values = read_only(by_customer.values[entries], np.float32)
    del entries
    rated = dataset.log.kind == "ratings"
    return Histories(
        user_ids=user_ids.take(customers).combine_chunks(),
        offsets=offsets,
        items=items,
        values=values,
        owned=were_bought(dataset.log, customers.astype(np.int32), sizes, items),
        ratings=_rating_scale(dataset, by_customer, customers) if rated else None,
        events=_customer_events(dataset.log, customers),
    )


def _customer_events(log: Log, customers: Offsets) -> CustomerEvents:
    types = np.full(len(log), EventType.PURCHASE, np.uint8)
    if log.event is not None and (bought := log.bought()) is not None:
        types[~bought] = log.event[~bought]
    times = _places(log, types == EventType.PURCHASE) if log.time is None else log.time
    counts = count_codes(log.customer, int(log.customer.max()) + 1)
    offsets, users = offsets_of(counts[customers]), np.full(len(counts), -1, np.int32)
    users[customers] = np.arange(len(customers))
    entries = sorted_by(users[log.customer], times)
    weights = np.zeros(len(EventType), np.float32)
    weights[types] = log.value
    by_type = np.array_equal(weights[types], log.value)
    return CustomerEvents(
        offsets=offsets,
        items=read_only(log.item[entries], np.int32),
        types=read_only(types[entries], np.uint8),
        times=read_only(times.clip(0).astype(np.uint32)[entries], np.uint32),
        values=read_only([] if by_type else log.value[entries], np.float32),
        type_weights=read_only(weights, np.float32),
        timed=log.time is not None,
    )


def _places(log: Log, bought: Mask) -> Offsets:
    """Each entry's place in the log; an order's purchases have that of the first."""
    places = np.arange(len(log))
    if log.order is not None:
        lines = bought & (log.order >= 0)
        places[lines] = pd.Series(places[lines]).groupby(log.order[lines]).transform("min")
    return places


def _rating_scale(dataset: Dataset, centred: GroupItems, customers: Offsets) -> RatingScale:
    log, item_count = dataset.log, len(dataset.catalog)
    means = np.bincount(log.customer, log.value)[customers] / np.bincount(log.customer)[customers]
    raters = np.bincount(centred.items, minlength=item_count)
    offsets = np.bincount(centred.items, centred.values, item_count) / (raters + _OFFSET_SHRINKAGE)
    lowest, highest = float(log.value.min()), float(log.value.max())
    return RatingScale(
        lowest, highest, read_only(means, np.float32), read_only(offsets, np.float32)
    )
