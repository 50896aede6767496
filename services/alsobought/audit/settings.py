"""What to audit, and how."""

from dataclasses import dataclass
from typing import Literal, get_args

from alsobought.errors import InvalidRequestError

SourceName = Literal["auto", "behaviour", "attributes"]
Metric = Literal["gower", "euclidean", "manhattan", "cosine"]
Scale = Literal["standard", "range", "none"]
VoteRule = Literal["uniform", "weighted", "ratio"]

MAX_K = 100
MAX_FOLDS = 20
_TRIED_KS = (1, 2, 3, 4, 5, 7, 9, 12, 15, 20, 25)


@dataclass(frozen=True)
class AuditSettings:
    label: str = "category"
    """The column to check, under our name or the file's."""
    level: int | None = None
    """How many levels of the category make the label; 1 unless `label` names a level."""
    neighbours: SourceName = "auto"
    """`auto` takes the source with the least held-out error."""
    metric: Metric = "gower"
    scale: Scale = "standard"
    """Of numeric columns, for every metric but Gower."""
    use: tuple[str, ...] = ()
    """The only columns to compare; `vector` stands for the shop's vectors."""
    ignore: tuple[str, ...] = ()
    vote: VoteRule = "weighted"
    k: int | None = None
    """By default, the one with the least held-out error."""
    folds: int | None = None
    """Stratified folds; by default each item is left out on its own."""
    precision: float = 0.95
    """The share of confident held-out votes that must be right."""
    odd_above: float = 3.0

    def __post_init__(self) -> None:
        for name, kind in (
            ("neighbours", SourceName),
            ("metric", Metric),
            ("scale", Scale),
            ("vote", VoteRule),
        ):
            _require(getattr(self, name) in get_args(kind), name, " or ".join(get_args(kind)))
        _require(self.level is None or self.level >= 1, "level", "1 or more")
        _require(self.k is None or 1 <= self.k <= MAX_K, "k", f"from 1 to {MAX_K}")
        in_range = self.folds is None or 2 <= self.folds <= MAX_FOLDS
        _require(in_range, "folds", f"from 2 to {MAX_FOLDS}")
        _require(0 < self.precision < 1, "precision", "between 0 and 1")
        _require(self.odd_above > 0, "odd-above", "above 0")
        if self.neighbours == "behaviour" and self.asks_for_attributes:
            raise InvalidRequestError("metric and use apply to attributes, not to behaviour")

    @property
    def asks_for_attributes(self) -> bool:
        return self.metric != "gower" or bool(self.use)

    def tried_ks(self, labelled: int) -> list[int]:
        if self.k and self.k >= labelled:
            raise InvalidRequestError(f"k must be under the {labelled:,} items that have a label")
        return sorted({k for k in (*_TRIED_KS, self.k or 1) if k < labelled})


def _require(holds: bool, name: str, allowed: str) -> None:
    if not holds:
        raise InvalidRequestError(f"{name} must be {allowed}")
