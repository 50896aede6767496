"""A shelf as rows. Servers write it out as it is, without an object for each result."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from alsobought.api.queries import Query
from alsobought.api.results import ColumnValue, Evidence, Recommendation, Shelf
from alsobought.engine.catalog import ItemTable
from alsobought.engine.models.ranked import RankedModel
from alsobought.engine.queries import Access
from alsobought.engine.rules import Run, Selection
from alsobought.engine.stages.context import Context
from alsobought.engine.stages.response_id import Signer, packed_runs, shelf_head
from alsobought.store.snapshots.contents import Snapshot


@dataclass(slots=True)
class FilledShelf:
    table: ItemTable
    runs: Sequence[Run]
    snapshot: str
    tier: str
    path: str
    signer: Signer
    head: bytes
    packed: bytes
    """With `head`, what the response id says of the shelf."""
    visitor_id: str
    unknown_ids: list[str]
    micros: int = 0
    detailed: list[Recommendation] | None = None
    """The results of `runs`, if columns or evidence were asked for."""
    forms: dict[object, bytes] | None = None
    """What `written` has returned, if the shelf is cached."""
    why_empty: str = ""

    def written(self, write: "Callable[[FilledShelf], bytes]") -> bytes:
        if self.forms is None:
            return write(self)
        return self.forms.get(write) or self.forms.setdefault(write, write(self))

    def response_id(self) -> str:
        """A new one at each call."""
        return self.signer.sign(self.head + self.packed, self.visitor_id)

    def rows(self) -> list[int]:
        return [row for rows, _, _ in self.runs for row in rows]

    def recommendations(self) -> list[Recommendation]:
        if self.detailed is not None:
            return self.detailed
        ids_of = self.table.ids.take
        results: list[Recommendation] = []
        for rows, scores, reason in self.runs:
            results += map(Recommendation, ids_of(rows), scores, repeat(reason))
        return results

    def shelf(self) -> Shelf:
        return Shelf(
            self.recommendations(),
            self.response_id(),
            self.snapshot,
            self.tier,
            self.path,
            self.unknown_ids,
            self.micros,
            self.why_empty,
        )


class Responder:
    def __init__(self, snapshot: Snapshot, items: ItemTable, signer: Signer) -> None:
        self._signer, self._checksum_of = signer, items.checksums.data.__getitem__
        config, self._id, self._items = snapshot.manifest.config, snapshot.manifest.id, items
        self._public_columns = config.catalog.public_columns
        self._item_tiers, self._tier_names = snapshot.contents.item_tiers, list(config.tiers)
        targets = [-tier.recall_target for tier in config.tiers.values()]
        self._laxness = np.argsort(np.argsort(targets, kind="stable"))

    def respond(
        self, query: Query, access: Access, context: Context, selection: Selection, started: int
    ) -> FilledShelf:
        """`started` is when work on the query began, by `perf_counter_ns`."""
        visitor_id = query.visitor_id and query.visitor_id.strip()  # as events have it
        shelf = FilledShelf(
            self._items,
            selection.runs,
            self._id,
            self._tier(context),
            ", ".join(selection.paths),
            self._signer,
            shelf_head(query.shelf, bool(visitor_id)),
            packed_runs(selection.runs, self._checksum_of),
            visitor_id,
            [*context.unknown_ids],
        )
        if query.explain:
            shelf.detailed = shelf.recommendations()
            explained = _evidence(selection, context, access)
            for result, evidence in zip(shelf.detailed, explained, strict=True):
                result.evidence = evidence
        if names := query.columns:
            if "*" in names:
                names = (*self._items.columns,) if access.private_columns else self._public_columns
            shelf.detailed = shelf.recommendations()
            self._add_columns(shelf.detailed, shelf.rows(), names)
        shelf.micros = (time.perf_counter_ns() - started) // 1000
        return shelf

    def _add_columns(
        self, results: list[Recommendation], rows: list[int], names: Sequence[str]
    ) -> None:
        cells: list[dict[str, ColumnValue]] = [{} for _ in rows]
        for name in names:
            for own, value in zip(cells, self._items.values(name, rows), strict=True):
                if value is not None:
                    own[name] = value
        for result, own in zip(results, cells, strict=True):
            result.columns = own

    def _tier(self, context: Context) -> str:
        """An item's tier, or the strictest of several; a described item has none."""
        if len(sources := context.sources) == 1:
            return self._tier_names[self._item_tiers.item(sources.item())]
        if not len(tiers := self._item_tiers.take(sources)):
            return ""
        return self._tier_names[tiers.item(self._laxness.take(tiers).argmin())]


def _evidence(selection: Selection, context: Context, access: Access) -> Iterator[Evidence]:
    factors = selection.request.boosts.factors
    for (rows, scores, _), model in zip(selection.runs, selection.models, strict=True):
        for row, score in zip(rows, scores, strict=True):
            evidence = model.explain(context, row, access) if model else Evidence([])
            if model and len(factors):
                evidence.boost = factors.item(row)
            if signals := evidence.signals:
                unboosted, total = score / evidence.boost, sum(signals.values())
                if isinstance(model, RankedModel) and not math.isclose(
                    unboosted, total, rel_tol=1e-5
                ):
                    signals["held back for variety"] = unboosted - total
            yield evidence
