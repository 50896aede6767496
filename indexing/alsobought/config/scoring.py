"""Settings of the score. All of them change results."""

from typing import Literal, get_args

from pydantic import Field

from alsobought.config.section import CategoryPath, Section

RelationName = Literal["similar", "together", "users"]
RELATION_NAMES: tuple[RelationName, ...] = get_args(RelationName)
InputKind = Literal["events", "ratings"]
Norms = Literal["full", "co-rated"]


class ScoreOverrides(Section):
    """`[similarity]`: a key that is left out keeps each relation's default."""

    norms: Norms | None = None
    """For ratings: norms over all who rated each item, or only those who rated both."""
    shrinkage: float | None = Field(default=None, ge=0)
    """A pair with this many shared customers keeps half its similarity."""
    min_support: int | None = Field(default=None, ge=1)
    """A pair with fewer shared customers is dropped."""
    asymmetry: float | None = Field(default=None, ge=0, le=1)
    """0.5 is the cosine; towards 1, popular items rank higher."""
    user_damping: float | None = Field(default=None, ge=0, le=2)
    """A user or order with d items counts d to the power of minus this."""
    distant_weight: float | None = Field(default=None, gt=0, le=1)
    """Compatibility of two categories that share no ancestor; 1 ignores the tree."""
    half_life_days: float | None = Field(default=None, ge=0)
    """For events: the age at which one counts half; 0 ignores age."""
    repeat_exponent: float | None = Field(default=None, ge=0, le=1)
    """For events: r repeats count r to this power."""
    max_group_items: int | None = Field(default=None, ge=2)
    """A user or order keeps only this many of its latest items."""


class RelationConfig(ScoreOverrides):
    """`[relations.NAME]`: overrides `[similarity]` for one relation."""

    enabled: bool = True


class ScoreSettings(Section):
    """One relation's settings with every default filled in; see `ScoreOverrides`."""

    norms: Norms = "full"
    shrinkage: float
    min_support: int
    asymmetry: float
    user_damping: float
    distant_weight: float
    half_life_days: float = 365
    repeat_exponent: float = 0.3
    max_group_items: int = 5000


def _defaults(
    shrinkage: float, support: int, asymmetry: float, damping: float, distant: float, **more: float
) -> ScoreSettings:
    return ScoreSettings(
        shrinkage=shrinkage,
        min_support=support,
        asymmetry=asymmetry,
        user_damping=damping,
        distant_weight=distant,
    ).model_copy(update=more)


# Chosen on validation splits: see docs/quality.md.
DEFAULT_SETTINGS: dict[tuple[RelationName, InputKind], ScoreSettings] = {
    ("similar", "events"): _defaults(10, 3, 0.5, 0.5, 0.2),
    ("together", "events"): _defaults(3, 3, 0.9, 1.0, 0.8),
    ("users", "events"): _defaults(0, 1, 0.6, 1.0, 1.0, half_life_days=90.0),
    ("similar", "ratings"): _defaults(100, 3, 0.5, 0.0, 0.5),
    ("together", "ratings"): _defaults(100, 3, 0.5, 0.0, 0.8),
    ("users", "ratings"): _defaults(100, 1, 0.5, 0.5, 1.0),
}


class CompatibilityRule(Section):
    """Replaces the tree's weight for one pair of subtrees."""

    source: CategoryPath = Field(alias="from")
    target: CategoryPath = Field(alias="to")
    weight: float = Field(ge=0, le=100)
    """0 blocks the pair on every shelf; above 1 lifts it."""
    both_ways: bool = False

    def __str__(self) -> str:
        return f"{self.source} {'↔' if self.both_ways else '→'} {self.target}"


class CompatibilityConfig(Section):
    rules: tuple[CompatibilityRule, ...] = ()
    """Where rules overlap, a block wins, then the deeper pair, then the later rule."""
