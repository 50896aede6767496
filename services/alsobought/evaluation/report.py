"""An evaluation as JSON, and as one HTML page."""

from pydantic import TypeAdapter

from alsobought.evaluation import html, tables
from alsobought.evaluation.charts import Bar, bar_chart
from alsobought.evaluation.evaluator import OVERALL, Evaluation, ShelfResult
from alsobought.evaluation.facts import COLD_BELOW_CUSTOMERS, NEW_FOR_DAYS
from alsobought.evaluation.html import Html, tag
from alsobought.evaluation.metrics import BESTSELLERS, Estimate
from alsobought.evaluation.tasks import QUESTIONS, TaskName

_TERMS = {
    "Hit rate": "The share of shelves that hold at least one right item.",
    "Recall": "The share of the right items that a shelf holds.",
    "NDCG": "1 when right items fill the top of the shelf; lower places count less.",
    "Tiers, cold items": f"A cold item had under {COLD_BELOW_CUSTOMERS} customers. On item pages "
    "these rows are queries from such items; for carts and users, such items as right answers.",
    "Shown, by behaviour": "Distinct items on these shelves; and without pins and fallbacks.",
    "Coverage": "Items shown by behaviour, over all that have sold and may be recommended.",
    f"Top {BESTSELLERS} sellers": "Their share of the filled slots.",
    "New items": f"Slots of items first sold in the last {NEW_FOR_DAYS} days, or not yet.",
    "Cross-category": "Slots from a top-level category that the page, cart or history lacks.",
}


def as_json(evaluation: Evaluation) -> str:
    return TypeAdapter(Evaluation).dump_json(evaluation, indent=2).decode()


def as_html(evaluation: Evaluation) -> str:
    parts = [_shelf(name, shelf, evaluation.k) for name, shelf in evaluation.shelves.items()]
    if evaluation.ratings:
        errors = html.table(*tables.ratings_table(evaluation))
        parts.append(html.section("Predicted ratings", html.note("Lower is better."), errors))
    return html.page(
        "How well the shelves foresee what customers take",
        tag("p", tables.summary(evaluation)),
        *map(html.note, evaluation.notes),
        *parts,
        html.section("Settings", html.table(*tables.settings_table(evaluation))),
        html.section("Terms", html.table(["Term", "Meaning"], _TERMS.items())),
    )


def _shelf(name: TaskName, shelf: ShelfResult, k: int) -> Html:
    accuracy = {
        label: {ranker: _bar(figures.ndcg) for ranker, figures in segment.rankers.items()}
        for label, segment in shelf.segments.items()
    }
    overall = shelf.segments[OVERALL].rankers.items()
    exposure = {"coverage": {ranker: Bar(100 * own.coverage) for ranker, own in overall}}
    for label, field in (
        (f"top {BESTSELLERS} sellers", "bestseller_share"),
        ("new items", "new_item_share"),
        ("cross-category", "cross_category_share"),
    ):
        if bars := {n: _bar(share, 100) for n, own in overall if (share := getattr(own, field))}:
            exposure[label] = bars
    return html.section(
        f"{name}: {QUESTIONS[name]}",
        tag("ul", *(tag("li", tables.verdict(difference)) for difference in shelf.differences)),
        bar_chart(f"NDCG@{k}, with 95% intervals", accuracy),
        bar_chart("What the shelves show, in %", exposure),
        html.table(*tables.accuracy_table(shelf, k)),
        html.table(*tables.exposure_table(shelf, shelf.segments)),
    )


def _bar(figure: Estimate, scale: float = 1) -> Bar:
    value, margin = scale * figure.value, scale * (figure.margin or 0)
    return Bar(value, max(value - margin, 0), min(value + margin, scale))
