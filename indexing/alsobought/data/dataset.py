"""A shop's data once it is clean: numbered items and customers, and a log between them."""

from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from alsobought.config.scoring import InputKind


class EventType(IntEnum):
    """The numbers may be stored, so they never change."""

    PURCHASE = 0
    CHECKOUT = 1
    CART = 2
    WISHLIST = 3
    VIEW = 4
    OTHER = 5
    """A type that only `input.event_weights` knows."""


@dataclass(frozen=True)
class Log:
    """One entry per rating or event; all arrays have the same length."""

    kind: InputKind
    customer: NDArray[np.int32]
    item: NDArray[np.int32]
    value: NDArray[np.float32]
    """The rating, or the positive weight of the event's type (1 for a purchase)."""
    order: NDArray[np.int32] | None = None
    """The order, or the session where the log has no orders; -1 for an entry in neither."""
    time: NDArray[np.int64] | None = None
    """Seconds since 1970. Without it, later entries are taken as newer."""
    quantity: NDArray[np.float32] | None = None
    """Negative for a return. Present only until returns are netted."""
    event: NDArray[np.uint8] | None = None
    """Each entry's `EventType`; None for ratings, and where all are purchases."""
    first_guest: int | None = None
    """Customers from this number on are guests, each known only by an order or session."""

    def __len__(self) -> int:
        return len(self.item)

    def take(self, entries: NDArray[Any]) -> Self:
        """The entries picked by a mask or by position."""
        columns = {column.name: getattr(self, column.name) for column in fields(self)}
        picked: dict[str, Any] = {
            name: values[entries]
            for name, values in columns.items()
            if isinstance(values, np.ndarray)
        }
        return replace(self, **picked)

    def of_some_customers(self, entries: int, seed: int) -> Self:
        """All the entries of randomly drawn customers, about so many at most."""
        if len(self) <= entries:
            return self
        draws = np.random.default_rng(seed).random(self.customer.max() + 1)
        # One at least, where a few hold all the entries.
        draws[self.customer[0]] = 0
        return self.take((draws < entries / len(self))[self.customer])

    def bought(self) -> NDArray[np.bool_] | None:
        """Which entries are purchases; None if all are purchases or ratings."""
        if self.event is None or (bought := self.event == EventType.PURCHASE).all():
            return None
        # The shop's own word for a purchase is known only by weighing most.
        return np.asarray(
            bought | (self.event == EventType.OTHER) & (self.value == self.value.max())
        )

    def sales(self) -> Self:
        """What tells how well items sell: the purchases, or all entries if there are none."""
        bought = self.bought()
        return self if bought is None or not bought.any() else self.take(bought)


@dataclass(frozen=True)
class Catalog:
    """Every product that is listed or sold. An item's `row` is its position in `items`."""

    items: pd.DataFrame
    """Sorted by the levels of `category`, then by `item_id`; items without a category last.

    `item_id` is always there. Where the shop has them: `title`, `category` (the first one, as
    `A > B > C`), `brand`, `url` and `image` as text, `price` as float64, `available` as a nullable
    boolean, and any other column as text or float64. A missing value is null.
    """
    aliases: dict[str, int] = field(default_factory=dict)
    """Other ids that mean a row: its variants, and other spellings of its id."""
    other_categories: list[tuple[int, str]] = field(default_factory=list)
    """(row, path) for each category of an item after its first."""
    vectors: NDArray[np.float32] | None = None
    """(items, d) vectors that the shop supplied; zeros for an item without one."""
    unlisted: NDArray[np.bool_] | None = None
    """The items that only the log knows, if the shop gave a catalog."""

    def __len__(self) -> int:
        return len(self.items)


@dataclass(frozen=True)
class ReadReport:
    """What became of the input. `rows_read` is `rows_used` plus all of `dropped`."""

    rows_read: int = 0
    rows_used: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    """Rows by the reason for which they were left out."""
    columns: dict[str, str] = field(default_factory=dict)
    """Our name of each interactions column that was used → the file's name."""
    catalog_columns: dict[str, str] = field(default_factory=dict)
    set_aside: dict[str, str] = field(default_factory=dict)
    """Id → title of the items that are not products: postage, fees and the like."""
    notes: list[str] = field(default_factory=list)
    """Other things that the user should know, a sentence each."""
    profiles: list[str] = field(default_factory=list)
    """The platforms' exports that the files were read as."""
    currency: str = ""
    """That of the prices, such as `EUR`, if the files name one."""


@dataclass(frozen=True)
class Dataset:
    log: Log
    catalog: Catalog
    user_ids: pd.Index
    """The id of each known customer, by number. Guests are numbered after them and have none."""
    report: ReadReport = field(default_factory=ReadReport)
    variants: pd.DataFrame | None = None
    """Each one's `item_id` and its product's `row`, and any `title`, `options`, `price` and
    `available`."""
