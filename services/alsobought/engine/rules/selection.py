"""The items chosen for one shelf so far, and what to search for next."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from alsobought.api.queries import Mode
from alsobought.api.results import Reason
from alsobought.compute.arrays import Mask, Rows, read_only
from alsobought.engine.models import GroundedRows, Model, ShelfModels
from alsobought.engine.rules.newcomers import NewcomerRule, Placement
from alsobought.engine.stages.context import Context
from alsobought.engine.stages.ordering import OrderedRows
from alsobought.models.ranker.features import GROUNDS
from alsobought.models.ranker.steps import CANDIDATES
from alsobought.retrieval.stored_lists import StoredList
from alsobought.retrieval.subset import SearchRequest, Subset

Run = tuple[list[int], list[float], Reason]
"""Results that follow each other on a shelf and were scored in one way."""


class Cap(NamedTuple):
    groups: Rows
    """Each item's category or brand; -1 is none, and is not capped."""
    most: int


class Selection:
    """Pins and every model's results go through here, so all obey the same exclusions and caps."""

    last_resort: Callable[[], Subset] | None = None
    """More items, for a shelf that every model has left short."""
    newcomers: NewcomerRule | None = None
    """Unset once the shelf has one, so that an import cannot take it over."""
    likes_of: int | None = None
    """The viewed item, if products like it belong on the shelf."""

    def __init__(self, request: SearchRequest, caps: Sequence[Cap]) -> None:
        self.request, self._room, self._offered = request, request.k, 0
        self._caps: Sequence[tuple[Rows, int, Counter[int]]]
        self._caps = [(*cap, Counter()) for cap in caps] if caps else ()
        self._veto: Callable[[Rows], Mask] | None = None
        self._vetoed: list[int] = []
        self.runs: list[Run] = []
        self.models: list[Model | Placement | None] = []
        """The model behind each run; None for pins."""
        self.paths: list[str] = []

    def searches(
        self, shelf: ShelfModels, context: Context, mode: Mode
    ) -> Iterator[tuple[Model, SearchRequest]]:
        """Each model in turn, again while it has more, until `take` has filled the shelf.

        A model is not asked to search if its stored list is enough.
        """
        models, lists, behaviour, first_vetoed = shelf
        in_order = not (self._caps or len(self.request.boosts.factors))
        for place, model in enumerate(models):
            if not self._room:
                return
            if place == first_vetoed and behaviour:
                # No ranker or fallback may bring what ratings or dislikes speak against.
                self._veto = behaviour.veto(context)
            list_for = in_order and not self._veto and lists[place]
            if list_for and (stored := list_for(context, mode)) and self._read(stored, model):
                continue
            context.may_refuse = bool(self._caps or self._veto)
            while self._room:
                yield model, (request := self._next_request())
                if self._offered < request.k:
                    break
        if self._room and self.last_resort:
            self.request = self.request._replace(subset=self.last_resort())
            self.last_resort = self._veto = None
            yield from self.searches(shelf, context, mode)

    def take(self, ranked: OrderedRows, model: Model | None) -> None:
        """Add these to the shelf, in their order, but for those that a cap or the veto refuses."""
        rows, scores, path = ranked[:3]
        self._offered, needed = len(rows), slice(None if self._caps or self._veto else self._room)
        grounds = ranked.grounds[needed].tobytes() if isinstance(ranked, GroundedRows) else b""
        self._take(rows[needed].tolist(), scores[needed].tolist(), grounds, path, model)

    def _read(self, stored: StoredList, model: Model) -> bool:
        """Take what the request allows of a list, unless that is too little and there is more."""
        listed, listed_scores, is_whole, path = stored
        allowed, room = self.request.subset.allowed, self._room
        passed, rows, scores = {*self.request.excluded.tolist()}, [], []
        for shown, _, _ in self.runs:
            passed.update(shown)
        for row, score in zip(listed, listed_scores):  # noqa: B905 (a keyword slows it)
            if allowed[row] and row not in passed:
                rows.append(row)
                scores.append(score)
                if not (room := room - 1):
                    break
        if is_enough := is_whole or not room:
            self._take(rows, scores, b"", path, model)
        return is_enough

    def _take(
        self, rows: list[int], scores: list[float], grounds: bytes, path: str, model: Model | None
    ) -> None:
        if path and path not in self.paths:
            self.paths.append(path)
        while rows and self.newcomers and model and model.reason == "behaviour":
            head = rows if self._caps or self._veto else rows[: self._room - 1]
            new = self.newcomers.placement(head, scores, self.request, self.runs, self.likes_of)
            if new is None:
                break
            first = slice(new.after + 1)
            self._add(rows[first], scores[first], grounds[first], model)
            rest: Sequence[int] = range(first.stop, len(rows))
            if self._place(new, rows[new.after], scores[new.after]):
                rest = [place for place in rest if rows[place] != new.row]
            rows, scores, grounds = _at_places(rest, rows, scores, grounds)
        self._add(rows, scores, grounds, model)

    def _place(self, new: Placement, follows: int, score: float) -> bool:
        """Add a newcomer if the result that it follows was admitted."""
        if (room := self._room) and self.runs and self.runs[-1][0][-1] == follows:
            self._add([new.row], [score], b"", new)
        if self._room < room:
            self.newcomers = None
        return self._room < room

    def _add(
        self, rows: list[int], scores: list[float], grounds: bytes, model: Model | Placement | None
    ) -> None:
        if not (rows and self._room):
            return
        if self._caps or self._veto or len(rows) > self._room:
            rows, scores, grounds = _at_places(self._admit(rows), rows, scores, grounds)
        self._room -= len(rows)
        if any(grounds):
            start = 0
            for code, equals in groupby(grounds):
                own = slice(start, start := start + len([*equals]))
                self.runs.append((rows[own], scores[own], GROUNDS[code]))
                self.models.append(model)
        elif rows:
            self.runs.append((rows, scores, model.reason if model else "pinned"))
            self.models.append(model)

    def _next_request(self) -> SearchRequest:
        # Asking for more after each veto keeps the number of rounds logarithmic.
        k = 3 * self._room + 10 + len(self._vetoed) if self._caps or self._veto else self._room
        if self.request.k <= CANDIDATES < k:
            # More would bring the ranker other candidates than it has for a shorter shelf.
            k = max(CANDIDATES, len(self._vetoed))
        if not self.runs and not self._vetoed:
            return self.request if k == self.request.k else self.request._replace(k=k)
        _, subset, excluded, boosts = self.request
        passed = excluded.tolist() + self._vetoed
        for rows, _, _ in self.runs:
            passed += rows
        for groups, most, counts in self._caps:
            if full := [group for group, count in counts.items() if count >= most]:
                subset = Subset(subset.mask & ~np.isin(groups, full))
        return SearchRequest(k, subset, read_only(sorted(passed), np.int32), boosts)

    def _admit(self, rows: list[int]) -> list[int]:
        places: list[int] = []
        for place in self._unvetoed(rows):
            tallies = [
                (counts, group, most)
                for groups, most, counts in self._caps
                if (group := groups.item(rows[place])) >= 0
            ]
            if all(counts[group] < most for counts, group, most in tallies):
                places.append(place)
                for counts, group, _ in tallies:
                    counts[group] += 1
                if len(places) == self._room:
                    break
        return places

    def _unvetoed(self, rows: list[int]) -> Iterator[int]:
        """Their places. The veto is slow, so it judges few more than the shelf has room for."""
        step = 2 * self._room + 10
        for start in range(0, len(rows), step):
            some = np.array(rows[start : start + step], np.int32)
            vetoed = self._veto(some) if self._veto else np.zeros(len(some), bool)
            self._vetoed += some[vetoed].tolist()
            yield from (start + np.flatnonzero(~vetoed)).tolist()


def _at_places(
    places: Sequence[int], rows: list[int], scores: list[float], grounds: bytes
) -> tuple[list[int], list[float], bytes]:
    kept_grounds = grounds and bytes(grounds[place] for place in places)
    return [rows[place] for place in places], [scores[place] for place in places], kept_grounds
