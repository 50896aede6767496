"""CSV and TSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from alsobought.data.columns import Layout
from alsobought.data.files.raw import HEADER_SEARCH_ROWS, Batch, RawTable, column_names, find_header
from alsobought.errors import DataError

_DELIMITERS = ",;\t|"
_SAMPLE_BYTES = 130_000  # Under the csv module's limit on one cell.
_BLOCK_BYTES = 2**25


def open_delimited(file: str, data: bytes, layout: Layout) -> RawTable:
    sample = data[:_SAMPLE_BYTES].decode(errors="ignore")
    delimiter = _delimiter(sample, layout)
    rows = _first_rows(sample, delimiter)
    skipped = find_header(rows, layout)[0] + 1 if layout.header else 0
    header = rows[skipped - 1] if layout.header else []
    width = _width(header, rows[skipped:])
    needed = _named_width(header) if header else width
    reader = _Reader(file, data, delimiter, width, needed, skipped)
    return RawTable(file, column_names(header, width), reader.batches, False, reader.broken)


def _first_rows(sample: str, delimiter: str) -> list[list[str]]:
    rows = csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter, skipinitialspace=True)
    return list(islice(rows, 2 * HEADER_SEARCH_ROWS))


def _delimiter(sample: str, layout: Layout) -> str:
    """The one that brings out the most column names; without names, the library's guess."""
    known = {mark: find_header(_first_rows(sample, mark), layout)[1] for mark in _DELIMITERS}
    if layout.header and any(known.values()):
        return max(known, key=known.__getitem__)
    try:
        return csv.Sniffer().sniff("\n".join(sample.splitlines()[:20]), _DELIMITERS + " ").delimiter
    except csv.Error:
        return ","


def _named_width(header: list[str]) -> int:
    return max((at for at, name in enumerate(header, 1) if name.strip()), default=1)


def _width(header: list[str], rows: list[list[str]]) -> int:
    """Separators may trail the header, the rows, or both."""
    named = _named_width(header)
    fitting = [
        len(row) for row in rows if len(row) >= named and not (header and any(row[len(header) :]))
    ]
    return Counter(fitting).most_common(1)[0][0] if fitting else named


def _unquote(cells: pa.Array) -> pa.Array:
    """The parser leaves quotes on where a space comes before them."""
    return pc.replace_substring_regex(cells, r'^ +"([^"]*)" *$', r"\1")


@dataclass(frozen=True)
class _Reader:
    file: str
    data: bytes
    delimiter: str
    width: int
    needed: int
    """A row may lack the cells after these, whose columns have no name."""
    header_line: int
    broken: dict[int, str] = field(default_factory=dict)

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        odd: dict[int, str] = {}
        line = 1
        has_quotes = b'"' in self.data
        spaced = has_quotes and f'{self.delimiter} "'.encode() in self.data
        for block in self._open(odd):
            numbers = np.arange(line, line + len(block) + len(odd))
            lines = numbers[~np.isin(numbers, list(odd))][: len(block)]
            line = int(lines[-1]) + 1 if len(lines) else line
            if has_quotes:
                for column in block.columns:
                    self._check_quotes(column, lines)
            start = int(np.searchsorted(lines, self.header_line, side="right"))
            columns = [block.column(at)[start:] for at in positions]
            yield Batch(lines[start:], [_unquote(c) for c in columns] if spaced else columns)
        self._check_quotes(pa.array(odd.values(), pa.string()), list(odd))
        yield self._mend(odd, positions)

    def _open(self, odd: dict[int, str]) -> Iterator[pa.RecordBatch]:
        def put_by(row: arrow_csv.InvalidRow) -> str:
            odd[row.number] = row.text
            return "skip"

        names = [str(position) for position in range(self.width)]
        yield from arrow_csv.open_csv(
            pa.BufferReader(self.data),
            # Row numbers are only known without threads.
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
            arrow_csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=put_by,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )

    def _check_quotes(self, cells: pa.Array, lines: Sequence[int] | np.ndarray) -> None:
        """An unclosed quote turns the rows after it into one cell, and they would be lost."""
        mark = re.escape(self.delimiter)
        row = rf"\n([^{mark}\n]*{mark}){{{min(self.width - 1, 200)}}}[^{mark}\n]*"
        swallowed = pc.index(pc.match_substring_regex(cells, f"{row}{row}"), True).as_py()
        if swallowed >= 0 and self.width > 1:
            raise DataError(
                f'{self.file}, line {lines[swallowed]}: a quote (") opens a cell that runs on '
                "over the next rows; close it or remove it"
            )

    def _mend(self, odd: dict[int, str], positions: Sequence[int]) -> Batch:
        """Rows that fit once empty cells at their end and spaces before quotes are ignored."""
        mended = {}
        for line, text in odd.items():
            cells = next(iter(_first_rows(text[:_SAMPLE_BYTES], self.delimiter)), [])
            if line <= self.header_line or not "".join(cells).strip():
                continue
            if len(cells) >= self.needed and not "".join(cells[self.width :]).strip():
                mended[line] = cells + [""] * self.width
            elif len(cells) > 1 or not text.startswith("#"):
                self.broken[line] = text
        columns = [pa.array([row[at] for row in mended.values()], pa.string()) for at in positions]
        return Batch(np.array(list(mended), np.int64), columns)
