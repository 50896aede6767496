"""Category paths: reading them, and checking those that the configuration names."""

import difflib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from alsobought.config import Config
from alsobought.config.section import CATEGORY_SEPARATOR, category_levels, normalise_category
from alsobought.data.cells.coded import Coded
from alsobought.data.cells.text import read_labels
from alsobought.data.sheet import Sheet
from alsobought.data.tables import Catalog
from alsobought.data.vocabulary import name_key
from alsobought.errors import ConfigError

SEVERAL = "|"
"""Between the paths of an item that has more than one."""
_NONE = {"(no genres listed)", "uncategorized", "uncategorised"}
_WIDE_ARROW = "\N{FULLWIDTH GREATER-THAN SIGN}"
_BAR_OR_COMMA = re.compile(r"\||(?<!\\),")


def read_categories(sheet: Sheet, positions: Sequence[int]) -> Coded:
    """Each row's paths as `A > B|C`, from one column or from one a level."""
    levels = [read_labels(sheet.text[position]) for position in positions]
    column = levels[0]
    if len(levels) > 1:
        column = Coded.of(_joined([level.decode() for level in levels]))
    # WooCommerce lists categories with commas; under other headers a comma is part of a name.
    by_comma = [name_key(sheet.table.names[at]) for at in positions] == ["categories"]
    paths = [SEVERAL.join(_paths(cell, by_comma)) or None for cell in column.values.to_pylist()]
    return column.respell(pa.array(paths, pa.string()))


def _joined(levels: list[pa.Array]) -> pa.Array:
    """A path ends at its first empty level, or an aisle would pass for a department."""
    used = [level for level in levels if level.null_count < len(level)] or levels
    path = whole = used[0]
    for level in used[1:]:
        whole = pc.binary_join_element_wise(whole, level, ">")
        path = pc.coalesce(whole, path)
    return path


def _paths(cell: str, by_comma: bool) -> list[str]:
    try:
        parts = [str(part) for part in json.loads(cell)] if cell.startswith("[") else None
    except ValueError:
        parts = None
    if parts is None:
        parts = _BAR_OR_COMMA.split(cell) if by_comma else cell.split(SEVERAL)
    paths = (
        normalise_category(part.replace("\\,", ",").replace(_WIDE_ARROW, ">")) for part in parts
    )
    return [path for path in dict.fromkeys(paths) if path and path.casefold() not in _NONE]


def subtrees(path: str) -> list[str]:
    """`A > B` lies in `A` and in `A > B`."""
    levels = category_levels(path)
    return [CATEGORY_SEPARATOR.join(levels[:depth]) for depth in range(1, len(levels) + 1)]


def usual_spellings(counts: Counter[str]) -> dict[str, str]:
    """Path → the same with each level in its commonest spelling, so that `toys.` joins `Toys`."""
    uses: Counter[str] = Counter()
    for path, count in counts.items():
        uses.update(dict.fromkeys(subtrees(path), count))
    keys = {subtree: tuple(map(_folded, category_levels(subtree))) for subtree in uses}
    usual: dict[tuple[str, ...], str] = {}
    for subtree in sorted(uses, key=lambda subtree: (-uses[subtree], subtree)):
        usual.setdefault(keys[subtree], category_levels(subtree)[-1])
    return {
        path: CATEGORY_SEPARATOR.join(usual[keys[subtree]] for subtree in subtrees(path))
        for path in counts
    }


def _folded(level: str) -> str:
    """Without case, width or a closing full stop. Other signs count: `C++` is not `C`."""
    plain = unicodedata.normalize("NFKC", level).casefold()
    return plain.rstrip(" .。") or plain


def all_subtrees(catalog: Catalog) -> set[str]:
    first = catalog.items["category"].dropna().unique() if "category" in catalog.items else []
    paths = {*first, *(path for _, path in catalog.other_categories)}
    return {subtree for path in paths for subtree in subtrees(path)}


def check_named_categories(config: Config, catalog: Catalog) -> None:
    """A rule for a misspelt category would silently do nothing."""
    check_categories(config.named_categories(), catalog)


def check_categories(named: Iterable[tuple[str, str]], catalog: Catalog) -> None:
    named = list(named)
    known = all_subtrees(catalog) if named else set()
    for key, path in named:
        if path not in known:
            raise ConfigError(f"{key}: there is no category {path!r}; {_advice(path, known)}")


def _advice(path: str, known: set[str]) -> str:
    if not known:
        return "the data has no categories, so give a catalog with a category column"
    folded = {subtree.casefold(): subtree for subtree in sorted(known)}
    deeper = [key for key in folded if key.endswith(CATEGORY_SEPARATOR + path.casefold())]
    close = dict.fromkeys([*deeper, *difflib.get_close_matches(path.casefold(), folded)])
    if close:
        return "did you mean " + " or ".join(repr(folded[key]) for key in list(close)[:3]) + "?"
    roots = [subtree for subtree in folded.values() if CATEGORY_SEPARATOR not in subtree]
    return "paths start with " + ", ".join(map(repr, roots[:10]))
