"""The catalog as the engine reads it: ids, columns and category membership."""

import copy
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from math import isnan
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from alsobought.api.results import ColumnValue
from alsobought.compute.arrays import Doubles, Mask, Offsets, Rows
from alsobought.config.shelves import Selection
from alsobought.data.catalog.category_tree import CategoryTree
from alsobought.data.cells.text import SEVERAL_VALUES, cell_values
from alsobought.data.dataset import Catalog
from alsobought.engine.catalog.ids import id_checksums, id_tables, with_more
from alsobought.engine.catalog.texts import PackedTexts

_CellReader = Callable[[Sequence[int]], Sequence[ColumnValue | None]]


class CodedColumn(NamedTuple):
    """A column as numbers that are equal where its values are, in any case; -1 for none."""

    codes: Rows
    code_of: dict[str, int]
    holders: dict[str, list[int]]
    """The codes of the cells that hold a value among others, as `UK|DE` holds `uk`."""


class ItemTable:
    def __init__(self, catalog: Catalog, tree: CategoryTree) -> None:
        self.frame, self.tree = catalog.items, tree
        self.columns = _columns(self.frame)
        self.checksums = id_checksums(self.frame["item_id"])
        self.ids, self.rows = id_tables(self.frame["item_id"], catalog.aliases)
        self.built = len(self.ids)
        """Rows from here on are products that were added after the build."""
        self._unlisted = catalog.unlisted
        self.categories = tree.number_items(self.frame)
        self._sizes = np.bincount(self.categories, minlength=tree.missing + 1)
        self._starts = np.append(0, self._sizes.cumsum())
        others = [(row, tree.nearest(path)) for row, path in catalog.other_categories]
        self._other_rows, self._other_categories = np.array(others, np.int32).reshape(-1, 2).T
        self._coded: dict[str, CodedColumn] = {}
        self._cells: dict[str, _CellReader] = {}
        self._by_brand: tuple[Rows, Offsets] | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def is_listed(self, row: int) -> bool:
        return row < self.built and not (self._unlisted is not None and self._unlisted[row])

    def edited(self, frame: pd.DataFrame, new_rows: dict[str, int], moved: list[int]) -> Self:
        """The same items with other values, then new ones; what is unchanged is shared.

        Built rows keep their place in the tree. The `moved` ones also join their new category, so
        that its restrictions, blocks and filters hold.
        """
        table = copy.copy(self)
        table.frame, table.columns, table._coded, table._cells = frame, _columns(frame), {}, {}
        table._by_brand = None
        if moved:
            joined = self.tree.number_items(frame.iloc[moved])
            table._other_rows = np.append(self._other_rows, moved)
            table._other_categories = np.append(self._other_categories, joined)
        if new_rows:
            table.ids, table.rows = with_more(self.ids, self.rows, new_rows)
            table.checksums = np.append(self.checksums, id_checksums(list(new_rows)))
            added = self.tree.number_items(frame.iloc[len(self) :])
            table.categories = np.concatenate([self.categories, added])
        return table

    def is_numeric(self, name: str) -> bool:
        return bool(self.columns[name].dtype.kind == "f")

    def numbers(self, name: str) -> Doubles:
        return np.asarray(self.columns[name], np.float64)

    def coded(self, name: str) -> CodedColumn:
        if name not in self._coded:
            places, values = pd.factorize(self.columns[name])
            code_of: dict[str, int] = {}
            codes = [code_of.setdefault(str(value).casefold(), len(code_of)) for value in values]
            holders = defaultdict(list)
            for cell in (cell for cell in code_of if SEVERAL_VALUES in cell):
                for value in cell_values(name, cell):
                    holders[value].append(code_of[cell])
            row_codes = np.array([*codes, -1], np.int32)[places]
            self._coded[name] = CodedColumn(row_codes, code_of, dict(holders))
        return self._coded[name]

    def value(self, name: str, row: int) -> ColumnValue | None:
        return self.values(name, [row])[0]

    def values(self, name: str, rows: Sequence[int]) -> Sequence[ColumnValue | None]:
        if name not in self._cells:
            if name not in self.columns:
                return [None] * len(rows)
            self._cells[name] = _cell_reader(self.frame[name])
        return self._cells[name](rows)

    def known_rows(self, item_ids: Iterable[str]) -> list[int]:
        return [row for item_id in item_ids if (row := self.rows.get(item_id)) is not None]

    def with_ids(self, item_ids: Iterable[str]) -> Mask:
        mask = np.zeros(len(self), bool)
        mask[self.known_rows(item_ids)] = True
        return mask

    def with_values(self, name: str, values: Collection[str]) -> Mask:
        if name not in self.columns or not values:
            return np.zeros(len(self), bool)
        codes, code_of, _ = self.coded(name)
        wanted = np.zeros(len(code_of) + 1, bool)
        wanted[self._codes_of(name, values)] = True
        return wanted.take(codes)

    def in_subtrees(self, subtrees: Iterable[range]) -> Mask:
        """Items with any of their categories in any of the subtrees."""
        wanted = np.zeros(self.tree.missing + 1, bool)
        for subtree in subtrees:
            wanted[subtree.start : subtree.stop] = True
        # Built rows are sorted by category.
        mask = np.append(wanted.repeat(self._sizes), wanted[self.categories[self.built :]])
        mask[self._other_rows[wanted[self._other_categories]]] = True
        return mask

    def filings(self) -> tuple[Rows, Rows]:
        """A row and a node for each category of each item, first categories first."""
        rows = np.append(np.arange(len(self), dtype=np.int32), self._other_rows)
        nodes = np.append(self.categories, self._other_categories)
        return rows[nodes != self.tree.missing], nodes[nodes != self.tree.missing]

    def subtree_rows(self, subtree: range) -> Rows:
        """The rows of `in_subtrees`, some perhaps twice, without a pass over all items."""

        def inside(nodes: Rows) -> Mask:
            return (subtree.start <= nodes) & (nodes < subtree.stop)

        built = np.arange(self._starts[subtree.start], self._starts[subtree.stop])
        added = self.built + np.flatnonzero(inside(self.categories[self.built :]))
        others = self._other_rows[inside(self._other_categories)]
        return np.concatenate([built, added, others], dtype=np.int32)

    def selected_rows(self, selection: Selection) -> Rows:
        """Some may come twice. A shop may have thousands of rules, and a mask for each is slow."""
        parts = [np.array(self.known_rows(selection.items), np.int32)]
        parts += [self.subtree_rows(self.tree.subtree(path)) for path in {*selection.categories}]
        if selection.brands and "brand" in self.columns:
            rows, starts = self._rows_by_brand()
            codes = self._codes_of("brand", selection.brands)
            parts += [rows[starts[code] : starts[code + 1]] for code in {*codes}]
        return np.concatenate(parts)

    def _rows_by_brand(self) -> tuple[Rows, Offsets]:
        """All rows in the order of their brands' codes, and where each code starts."""
        if self._by_brand is None:
            codes, code_of, _ = self.coded("brand")
            starts = np.bincount(codes + 1, minlength=len(code_of) + 1).cumsum()
            self._by_brand = codes.argsort().astype(np.int32), starts
        return self._by_brand

    def _codes_of(self, name: str, values: Collection[str]) -> list[int]:
        _, code_of, holders = self.coded(name)
        keys = {key for value in values for key in cell_values(name, value.casefold())}
        own = [code_of[key] for key in keys if key in code_of]
        return own + [code for key in keys for code in holders.get(key, ())]


def _cell_reader(column: pd.Series) -> _CellReader:
    if column.dtype == np.float64:
        number_at = column.to_numpy().data.__getitem__
        return lambda rows: [None if isnan(each) else each for each in map(number_at, rows)]
    if isinstance(column.dtype, pd.StringDtype):
        texts, is_gap = PackedTexts(column), column.isna().to_numpy().data
        return lambda rows: [
            None if is_gap[rows[place]] else text for place, text in enumerate(texts.take(rows))
        ]
    cells = pa.array(column, from_pandas=True)
    return lambda rows: [cells[row].as_py() for row in rows]


def _columns(frame: pd.DataFrame) -> dict[str, Any]:
    """Each column but the id, as an array."""
    return {name: frame[name].array for name in frame.columns if name != "item_id"}
