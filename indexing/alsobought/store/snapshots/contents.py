"""What a snapshot holds. The names under which it is stored are in `names.py`."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from alsobought.compute.arrays import Floats, Mask, Offsets, Rows, read_only
from alsobought.config import Config
from alsobought.config.scoring import RelationName
from alsobought.data.dataset import Catalog
from alsobought.models.charts import Charts
from alsobought.models.neighbours.graph import NeighbourGraph
from alsobought.models.ranker.lists import Lists
from alsobought.models.ranker.training import Ranking
from alsobought.models.weekly_sales import WeeklySales
from alsobought.retrieval.attributes import Attributes
from alsobought.retrieval.newcomers import Newcomers
from alsobought.retrieval.relation import Relation
from alsobought.store.snapshots.report import BuildReport


class RatingScale(NamedTuple):
    lowest: float
    highest: float
    user_means: Floats
    item_offsets: Floats
    """How far above their own mean users rate each item, shrunk towards 0."""


class CustomerEvents(NamedTuple):
    """Every event or rating of each known customer, oldest first."""

    offsets: Offsets
    items: Rows
    types: NDArray[np.uint8]
    """An `EventType`; a rating has that of a purchase."""
    times: NDArray[np.uint32]
    """Seconds since 1970, or 0 for an earlier date."""
    values: Floats
    """The rating, or the weight of the event's type. Empty where `type_weights` give them all."""
    type_weights: Floats
    timed: bool
    """If not, `times` are places in the log, and the purchases of one order share theirs."""

    def values_of(self, entries: slice) -> Floats:
        if len(self.values):
            return self.values[entries]
        return read_only(self.type_weights.take(self.types[entries]), np.float32)


class Histories(NamedTuple):
    """Each known customer's distinct items, latest first."""

    user_ids: pa.Array
    """Ascending."""
    offsets: Offsets
    items: Rows
    values: Floats
    """The weight of their events, or their rating less their mean."""
    owned: Mask | None
    """Whether each was bought or rated; None if all were."""
    ratings: RatingScale | None
    events: CustomerEvents | None
    """None in a snapshot that was stored without them."""

    def owned_items(self, entries: slice) -> Rows:
        items = self.items[entries]
        return items if self.owned is None else items[self.owned[entries]]


class Pages(NamedTuple):
    """Each item's `together` shelf, before any rule or filter. An empty one is ranked on demand."""

    lists: Lists
    grounds: NDArray[np.uint8]
    """Beside the lists' entries: see `grounds_of`."""


class Contents(NamedTuple):
    catalog: Catalog
    item_tiers: Rows
    """Each item's place in the configuration's tiers."""
    item_customers: Rows
    """How many customers bought or rated each item; `item_visitors` if nothing was bought."""
    item_visitors: Rows
    """How many have an event of any type on it."""
    available: Mask
    histories: Histories | None
    relations: dict[RelationName, Relation]
    attributes: Attributes
    ranking: Ranking | None = None
    pages: Pages | None = None
    out_of_season: Mask | None = None
    newcomers: Newcomers | None = None
    weekly_sales: WeeklySales | None = None
    charts: Charts | None = None
    variants: pd.DataFrame | None = None
    """As in `Dataset`. Only the console reads them."""
    attribute_lists: NeighbourGraph | None = None
    """The nearest by attributes of items that need fallbacks. An empty list was not searched."""
    long_lists: NeighbourGraph | None = None
    """Likewise, more of `similar`'s neighbours for the items that are slowest to scan."""


class Manifest(NamedTuple):
    id: str
    created: str
    config: Config
    report: BuildReport


class Snapshot(NamedTuple):
    manifest: Manifest
    contents: Contents

    def without_ranker(self) -> "Snapshot":
        """The same build, giving the plain scores."""
        return self._replace(contents=self.contents._replace(ranking=None, pages=None))
