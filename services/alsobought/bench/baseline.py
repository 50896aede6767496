"""Holds a run against an earlier one."""

from dataclasses import dataclass

from alsobought.bench.plan import Plan
from alsobought.bench.report import Report, Row
from alsobought.errors import ConfigError


@dataclass(frozen=True)
class Baseline:
    report: Report
    max_slowdown: float = 0.2
    """The share by which the time of a query may grow."""
    max_recall_drop: float = 0.01

    def check_comparable(self, plan: Plan) -> None:
        for name in ("k", "queries", "seed", "callers"):
            if (before := getattr(self.report.plan, name)) != getattr(plan, name):
                option = "-k" if name == "k" else f"--{name}"
                raise ConfigError(f"the baseline was measured with {option} {before}; do the same")

    def is_slower(self, row: Row) -> bool:
        before = self._before(row)
        return before is not None and before.qps > row.qps * (1 + self.max_slowdown)

    def regressions(self, report: Report) -> list[str]:
        """A row that the plan asked for and that is gone counts too."""
        pairs = [(before, row) for row in report.rows if (before := self._before(row))]
        if not pairs:
            raise ConfigError("the baseline has none of the rows that were measured")
        found = []
        for before, row in pairs:
            if before.recall is not None and self._lost_recall(before.recall, row.recall):
                now = "none" if row.recall is None else f"{row.recall:.3f}"
                found.append(f"{row.name}: recall fell from {before.recall:.3f} to {now}")
            if self.is_slower(row):
                found.append(f"{row.name}: {before.qps:,.0f} queries/s fell to {row.qps:,.0f}")
        names = {row.name for row in report.rows}
        asked = [row.name for row in self.report.rows if _is_planned(row, report.plan)]
        return found + [f"{name}: no longer answered" for name in asked if name not in names]

    def _before(self, row: Row) -> Row | None:
        return next((before for before in self.report.rows if before.name == row.name), None)

    def _lost_recall(self, before: float, now: float | None) -> bool:
        return now is None or before - now > self.max_recall_drop + 1e-9


def _is_planned(row: Row, plan: Plan) -> bool:
    return (
        row.kind in plan.kinds
        and row.draw in plan.draws
        and row.mode in plan.modes
        and row.via in plan.vias
    )
