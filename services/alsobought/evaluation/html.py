"""Self-contained HTML reports, in which all that is not `Html` is escaped."""

from collections.abc import Iterable, Sequence
from html import escape

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 1100px; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d5dae1 }
.table { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-size: 14px }
th, td { padding: .3rem .6rem; text-align: left; border-bottom: 1px solid #e6e9ee }
.right { text-align: right; font-variant-numeric: tabular-nums }
td.right { white-space: nowrap }
.note, small { color: #5a6573 }
svg { width: 520px; max-width: 100%; margin: .5rem 1rem .5rem 0; vertical-align: top }
svg text { font: 12px system-ui, sans-serif; fill: #1c2430 }
svg text.title { font-weight: 600; font-size: 13px }
pre { background: #f4f6f8; padding: .8rem; overflow-x: auto }
"""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


class Html(str):
    """Markup that is safe to put in a page as it is."""


def join(parts: Iterable[object]) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(str(part)) for part in parts))


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """`class_` is written `class`, and `text_anchor` `text-anchor`."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
    )
    return Html(f"<{name}{written}>{join(children)}</{name}>")


def note(text: str) -> Html:
    return tag("p", text, class_="note")


def section(heading: str, *parts: object) -> Html:
    return tag("section", tag("h2", heading), *parts)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    """A heading that starts with `>` is of a right-aligned column, as in the terminal."""
    sides = ["right" if heading[:1] == ">" else "left" for heading in headings]

    def row(kind: str, cells: Sequence[object]) -> Html:
        pairs = zip(cells, sides, strict=True)
        return tag("tr", *(tag(kind, cell, class_=side) for cell, side in pairs))

    head = tag("thead", row("th", [heading.removeprefix(">") for heading in headings]))
    body = tag("tbody", *(row("td", cells) for cells in rows))
    return tag("div", tag("table", head, body), class_="table")


def page(title: str, *parts: object) -> str:
    """A whole document, which loads nothing and runs nothing."""
    head = Html(
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    )
    return "<!doctype html>\n" + tag(
        "html",
        tag("head", head, tag("title", title), tag("style", Html(_STYLE))),
        tag("body", tag("h1", title), *parts),
        lang="en",
    )
