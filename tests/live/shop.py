"""A store that takes new snapshots without a build, and ways to see what a recommender shows."""

import time
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from alsobought.api.admin import ItemChange
from alsobought.api.queries import Filter, Query
from alsobought.config import parse_config
from alsobought.engine.admin import Admin
from alsobought.engine.recommender import Recommender
from alsobought.errors import NotFoundError
from alsobought.store.folder import Store

NEW = ItemChange("new", columns={"title": "Acme red cheese", "category": "Food > Cheese"})


class LiveShop:
    def __init__(self, path, snapshot, database=None):
        self.path, self.store, self.database = path, Store(path), database
        self._snapshot = snapshot
        self.publish()
        self.recommender = self.open()
        self.admin = Admin(self.recommender)

    def open(self):
        return Recommender(self.path, self.database)

    def publish(self, config=None, created=None, merged=None, seconds=(), **cells):
        """The first snapshot again, but for `column={item_id: value}`. Returns its id.

        `merged` gives items the id of a parent, whose variant they become.
        """
        manifest, contents = self._snapshot
        items = contents.catalog.items.copy()
        for column, values in cells.items():
            if column == "available":
                items[column] = items["item_id"].map(values).astype("boolean")
            else:
                items[column] = items[column].mask(
                    items["item_id"].isin(values), items["item_id"].map(values)
                )
        available = contents.available.copy()
        if "available" in items:
            available &= items["available"].to_numpy(np.bool_, na_value=True)
        aliases = {id_: items["item_id"].tolist().index(id_) for id_ in merged or ()}
        items["item_id"] = items["item_id"].replace(merged or {})
        catalog = replace(contents.catalog, items=items, aliases=aliases)
        contents = contents._replace(catalog=catalog, available=available)
        manifest = manifest._replace(
            id=self.store.next_id(),
            created=(created or datetime.now(UTC)).isoformat(timespec="seconds"),
            config=parse_config(config) if config else manifest.config,
            report=replace(manifest.report, seconds=dict(seconds)),
        )
        self.store.publish(self._snapshot._replace(manifest=manifest, contents=contents))
        return manifest.id

    def rebuild(self, **cells):
        snapshot_id = self.publish(**cells)
        self.recommender.refresh()
        assert self.recommender.snapshot_id == snapshot_id
        return snapshot_id


def hide(item_id):
    return ItemChange(item_id, available=False)


def unhide(item_id):
    return ItemChange(item_id, available=True)


def priced(item_id, price, ends=None):
    return ItemChange(item_id, columns={"price": price}, ends=ends)


def shown(recommender, item_id):
    """The item's columns as a shelf gives them, or None if no shelf may show it."""
    query = Query("similar", "p0", filter=Filter(allow_items=(item_id,)), columns=("*",))
    items = recommender.recommend(query).items
    return items[0].columns if items else None


def has_history(recommender, user_id):
    try:
        return bool(recommender.recommend(Query("user", user_id=user_id)).items)
    except NotFoundError:
        return False


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
