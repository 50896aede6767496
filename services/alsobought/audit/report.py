"""The audit as one HTML page."""

from alsobought.audit.results import AuditResult, Confusion, Finding, Validation
from alsobought.audit.summary import count_findings, describe_method
from alsobought.evaluation.charts import line_chart
from alsobought.evaluation.html import Html, join, note, page, section, table, tag

_SHOWN_FINDINGS = 25
_SHOWN_CLASSES = 30
_SHOWN_VOTES = 3
_STRENGTHS = {"proposal": ">Confidence", "disagreement": ">Doubt", "odd": ">Oddness"}


def render_report(result: AuditResult) -> str:
    counts, method = result.counts, result.method
    return page(
        "Catalog audit",
        tag("ul", *(tag("li", sentence) for sentence in describe_method(result))),
        table(*count_findings(result)),
        *map(note, result.notes),
        _findings(
            "Proposed labels",
            "For items that have none, the most confident first.",
            result.proposals,
            counts.proposals,
        ),
        _findings(
            "Neighbours disagree",
            "Labels to check, the most doubtful first. Doubt is how many times more the "
            "neighbours back their label than the catalog’s. Neighbours can be wrong too.",
            result.disagreements,
            counts.disagreements,
        ),
        _findings(
            "Odd items",
            f"Oddness is the distance to neighbour number {method.odd_k}, over the mean of the "
            f"neighbours' own. These are above {method.odd_above:g}.",
            result.odd,
            counts.odd,
        ),
        section("Error against k", _curve(result.validation)),
        section("Recall per class", *_recalls(result.validation)),
        section("Confusion matrix", *_confusion(result.validation.confusion)),
    )


def _findings(heading: str, meaning: str, findings: list[Finding], total: int) -> Html:
    if not (shown := findings[:_SHOWN_FINDINGS]):
        return section(heading, note("None."))
    if total > len(shown):
        meaning += f" Here are {len(shown)} of {total:,}; the table file has them all."
    if shown[0].kind != "odd":
        meaning += " Confident ones are in bold."
    strength = _STRENGTHS[shown[0].kind]
    headings = ["Item", "Label", "Neighbours say", strength, "Votes and neighbours"]
    return section(heading, note(meaning), table(headings, map(_row, shown)))


def _row(finding: Finding) -> list[object]:
    figure = f"{finding.confidence:.2f}" if finding.doubt is None else f"{finding.doubt:,.1f}"
    strength = tag("b" if finding.confident else "span", figure)
    return [
        _item(finding.item_id, finding.title),
        finding.label or "—",
        finding.proposed or "—",
        f"{finding.oddness:.1f}" if finding.kind == "odd" else strength,
        _evidence(finding) if finding.votes else "—",
    ]


def _item(item_id: str, title: str | None) -> Html:
    return join([title, " ", tag("small", item_id)] if title else [item_id])


def _evidence(finding: Finding) -> Html:
    votes = [f"{vote.label}: {vote.share:.0%} ({vote.neighbours})" for vote in finding.votes]
    summary = ", ".join(votes[:_SHOWN_VOTES]) + ", …" * (len(votes) > _SHOWN_VOTES)
    rows = [
        [_item(other.item_id, other.title), other.label, f"{other.distance:.3g}"]
        for other in finding.neighbours
    ]
    return tag("details", tag("summary", summary), table(["Neighbour", "Label", ">Distance"], rows))


def _curve(validation: Validation) -> Html:
    series = {
        "all items": [(point.k, 100 * point.error) for point in validation.curve],
        "mean over classes": [(point.k, 100 * point.balanced_error) for point in validation.curve],
    }
    return line_chart("Held-out error", series, "k", "error, %")


def _recalls(validation: Validation) -> list[Html]:
    shown = validation.classes[:_SHOWN_CLASSES]
    rows = [
        [own.label, f"{own.items:,}", f"{own.recall:.1%}", tag("meter", value=f"{own.recall:.3f}")]
        for own in shown
    ]
    meaning = "The share of a class's items that the vote gives back to it."
    if len(shown) < len(validation.classes):
        meaning += f" These are the largest {len(shown)} classes; --json prints them all."
    return [note(meaning), table(["Class", ">Items", ">Recall", ""], rows)]


def _confusion(confusion: Confusion) -> list[Html]:
    """Columns go by letter, since labels are too long to stand side by side."""
    letters = [chr(ord("A") + number) for number in range(len(confusion.labels))]
    rows = [
        [
            join([tag("b", letters[own]), " ", confusion.labels[own]]),
            *(_cell(count, sum(counts), at == own) for at, count in enumerate(counts)),
        ]
        for own, counts in enumerate(confusion.counts)
    ]
    return [
        note("A row is the catalog's label and a column the vote, for the largest classes."),
        table(["", *(f">{name}" for name in (*letters, "Other", "None"))], rows),
    ]


def _cell(count: int, of: int, right: bool) -> Html:
    colour = f"rgb({'0 114 178' if right else '213 94 0'} / {0.55 * (count / of) ** 0.5:.2f})"
    style = f"margin: -.3rem -.6rem; padding: .3rem .6rem; background: {colour}"
    return tag("div", f"{count:,}" if count else "·", style=style)
