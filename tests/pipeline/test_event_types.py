"""A view is not a purchase."""

import numpy as np
import pandas as pd
import pytest

from alsobought.config import Config
from alsobought.data import load_dataset
from alsobought.data.dataset import EventType
from alsobought.evaluation.facts import ItemFacts
from alsobought.evaluation.tasks import Task
from tests import shops
from tests.building import ids, recommender

START = pd.Timestamp("2026-01-01")


def events(*lines):
    """Each line is a user, an item, a type of event and a day."""
    log = pd.DataFrame(lines, columns=["user_id", "item_id", "event", "timestamp"])
    return log.assign(timestamp=START + pd.to_timedelta(log["timestamp"], unit="D"))


def crowd(count, item, event, day=0):
    return [(f"{item}-{event}-{number}", item, event, day) for number in range(count)]


def stored_events(snapshot):
    histories, item_ids = snapshot.contents.histories, snapshot.contents.catalog.items["item_id"]
    kept = histories.events
    users = np.repeat(histories.user_ids.to_pylist(), np.diff(kept.offsets))
    values = kept.values_of(slice(None))
    return list(zip(users, item_ids[kept.items], kept.types, kept.times, values, strict=True))


@pytest.mark.parametrize("purchase", ["purchase", "our own word"])
def test_only_what_was_bought_is_owned(purchase):
    others = [(user, item, purchase, 0) for user in "xyz" for item in "abcd"]
    own = [("ann", "a", purchase, 0), ("ann", "a", "view", 2), ("ann", "b", "view", 1)]
    log = events(*others, *own, ("ann", "c", "cart", 1))
    built = recommender(log, only="users", input={"event_weights": {"our own word": 1}})
    assert sorted(ids(built.for_user("ann"))) == ["b", "c", "d"]


@pytest.mark.parametrize(
    ("event", "ranking"),
    [("purchase", ["best", "good", "seen"]), ("view", ["seen", "best", "good"])],
)
def test_bestsellers_go_by_purchases_or_else_by_views(event, ranking):
    lines = [*crowd(50, "seen", "view"), *crowd(12, "best", event), *crowd(6, "good", event)]
    log = events(*lines, ("ann", "page", "view", 0))
    assert ids(recommender(log, only="similar").similar("page")) == ranking
    facts = ItemFacts(load_dataset(log, None, Config()), Config())
    baseline = facts.train.catalog.items["item_id"][facts.bestsellers(Task("user", [], 10))]
    assert list(baseline) == (ranking[:2] if event == "purchase" else [*ranking, "page"])


def test_views_do_not_keep_an_item_fresh_that_stopped_selling():
    old = [*crowd(3, "stopped", "purchase"), *crowd(3, "forgotten", "view")]
    seen = [*crowd(3, "stopped", "view", 300), *crowd(3, "new", "view", 300)]
    log = events(*old, *seen, *crowd(9, "selling", "purchase", 300))
    assert ids(recommender(log, only="similar").similar("forgotten")) == ["selling", "new"]


def test_histories_hold_every_event_in_order():
    random, log = np.random.default_rng(0), shops.orders(48, 60, 200).sample(frac=1, random_state=0)
    log["event"] = random.choice(["view", "cart", "purchase"], len(log))
    log["timestamp"] += pd.to_timedelta(random.integers(3, size=len(log)), unit="s")
    log.loc[log["user_id"] == "u7", "user_id"] = None
    snapshot = recommender(log, only="users").engine.snapshot
    weights = {"view": 0.1, "cart": 0.4, "purchase": 1}
    known = log.dropna().sort_values(["user_id", "timestamp"], kind="stable")
    assert stored_events(snapshot) == [
        (user, item, EventType[event.upper()], time.timestamp(), np.float32(weights[event]))
        for user, item, _, time, event in known.itertuples(index=False)
    ]


def test_without_times_the_purchases_of_an_order_are_one_step():
    log = pd.DataFrame({"user_id": "ann", "item_id": [*"abca"], "order_id": [*"1213"]})
    snapshot = recommender(log, only="users").engine.snapshot
    steps = [(item, time) for _, item, _, time, _ in stored_events(snapshot)]
    assert steps == [("a", 0), ("c", 0), ("b", 1), ("a", 3)]
    assert not snapshot.contents.histories.events.timed
