"""Short ways to write an input and to look at what was read."""

from pathlib import Path
from typing import Any

from alsobought.config import Config, parse_config
from alsobought.data import Dataset


def write(folder: Path, text: str, name: str = "orders.csv", encoding: str = "utf-8") -> Path:
    path = folder / name
    path.write_bytes(text.encode(encoding))
    return path


def settings(**keys: Any) -> Config:
    return parse_config({"input": keys})


def pairs(dataset: Dataset) -> list[tuple[str, str]]:
    """(user, item) of each entry; every guest is `guest`."""
    users, items = list(dataset.user_ids), list(dataset.catalog.items["item_id"])
    return [
        (users[customer] if customer < len(users) else "guest", items[item])
        for customer, item in zip(dataset.log.customer, dataset.log.item, strict=True)
    ]


def contents(dataset: Dataset) -> tuple[Any, ...]:
    log = dataset.log
    columns = [None if c is None else c.tolist() for c in (log.value, log.order, log.time)]
    return log.kind, pairs(dataset), columns, dataset.catalog.items.to_csv()


def column(dataset: Dataset, name: str) -> dict[str, Any]:
    return dict(dataset.catalog.items.set_index("item_id")[name].dropna())
