"""Recall against throughput, as an SVG file."""

from collections.abc import Mapping, Sequence

from alsobought.bench.report import Point
from alsobought.bench.sweep import frontier
from alsobought.evaluation.charts import line_chart

# Charts are made to sit in a page, whose style sheet a file of their own lacks.
_FILE = """\
<svg xmlns="http://www.w3.org/2000/svg" width="800" height="500" font-family="sans-serif">
<style>text {{ font-size: 11px; fill: #1c2430 }} .title {{ font-size: 13px; font-weight: bold }}
</style><rect width="100%" height="100%" fill="white"/>
<svg x="2%" y="2%" width="96%" height="96%">{chart}</svg></svg>
"""


def recall_against_qps(title: str, series: Mapping[str, Sequence[Point]], k: int) -> str:
    """Each series is drawn through its best points."""
    lines = {name: [(p.recall, p.qps) for p in frontier(own)] for name, own in series.items()}
    chart = line_chart(title, lines, f"recall@{k} against the exact score", "queries/s", log_y=True)
    return _FILE.format(chart=chart)
