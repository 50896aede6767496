"""A coordinate search: each setting in turn steps along its ladder for as long as that helps."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

Point = dict[str, float]


class _SpentError(Exception):
    """The budget has run out."""


def climb(
    start: Point,
    ladders: Mapping[str, Sequence[float]],
    merit: Callable[[Point], Any],
    may_go_on: Callable[[int], bool],
) -> Point:
    """The point of the highest merit found. `may_go_on` is told the number of trials so far.

    `start` is always tried, no point is tried twice, and of equal merits the earlier wins.
    """
    merits = {tuple(start.items()): merit(start)}

    def merit_of(point: Point) -> Any:
        if (key := tuple(point.items())) not in merits:
            if not may_go_on(len(merits)):
                raise _SpentError
            merits[key] = merit(point)
        return merits[key]

    best, before = start, None
    try:
        while best != before:
            before = best
            for name, ladder in ladders.items():
                above = sorted(value for value in ladder if value > best[name])
                below = sorted((value for value in ladder if value < best[name]), reverse=True)
                origin = best
                for way in (above, below):
                    for value in way:
                        if merit_of(step := best | {name: value}) <= merit_of(best):
                            break
                        best = step
                    if best != origin:
                        break
    except _SpentError:
        pass
    return best
