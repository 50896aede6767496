"""Formats whose cells have types: Parquet, DataFrames, workbooks and JSON."""

import io
import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineWorkbook

from alsobought.data.columns import Layout
from alsobought.data.files.raw import (
    BATCH_ROWS,
    Batch,
    RawTable,
    column_names,
    find_header,
    in_memory,
)
from alsobought.data.limits import MAX_COLUMNS, MAX_WORKBOOK_BYTES
from alsobought.errors import DataError

# Numbers stay as they are written, so that a long id loses no digit.
_JSON = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def open_parquet(path: Path) -> RawTable:
    file = pq.ParquetFile(path, pre_buffer=False)
    names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        wanted, line = [names[at] for at in positions], 1
        for batch in file.iter_batches(BATCH_ROWS, columns=list(dict.fromkeys(wanted))):
            yield Batch(np.arange(line, line + len(batch)), [batch[name] for name in wanted])
            line += len(batch)

    return RawTable(str(path), [name.strip() for name in names], batches)


def open_frame(frame: pd.DataFrame) -> RawTable:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names = [str(name).strip() for name in frame.columns]
    table = pa.table([_from_series(series) for _, series in frame.items()], names=names)
    return RawTable("the DataFrame", names, in_memory(table, np.arange(1, len(frame) + 1)))


def _from_series(series: "pd.Series[Any]") -> pa.Array:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return _as_text(series.astype(object).where(series.notna(), None).tolist())


def open_workbook(path: Path, layout: Layout) -> list[RawTable]:
    """The sheet with the most known column names, and every other sheet with the same header."""
    if path.stat().st_size > MAX_WORKBOOK_BYTES:
        raise DataError(f"{path} is over {MAX_WORKBOOK_BYTES:,} bytes; save it as CSV")
    with path.open("rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)
    sheets = [
        _from_sheet(f"{path} [{name}]", rows, layout)
        for name in book.sheet_names
        if (
            rows := book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
        )
    ]
    if not sheets:
        raise DataError(f"{path} is empty")
    best = max(sheets, key=lambda sheet: layout.recognised(sheet.names))
    best.notes.extend(
        f"{sheet.file} was not read: it has other columns."
        for sheet in sheets
        if sheet.names != best.names
    )
    return [sheet for sheet in sheets if sheet.names == best.names]


def _from_sheet(file: str, cells: list[list[Any]], layout: Layout) -> RawTable:
    rows = [[_cell_text(cell) for cell in row] for row in cells]
    skipped = find_header(rows, layout)[0] + 1 if layout.header else 0
    names = column_names(rows[skipped - 1] if skipped else [], len(rows[0]))
    columns = [pa.array(column[skipped:], pa.string()) for column in zip(*rows, strict=True)]
    lines = np.arange(skipped, len(rows)) + 1
    return RawTable(file, names, in_memory(pa.table(columns, names=names), lines))


def open_json(file: str, data: bytes) -> RawTable:
    """JSON Lines, or one array of objects; a row's line is then its place in the array."""
    broken: dict[int, str] = {}
    records = _records(data, broken)
    tables: list[pa.Table] = []
    lines: list[int] = []
    while chunk := dict(islice(records, 50_000)):
        keys = dict.fromkeys(key for record in chunk.values() for key in record)
        if len(keys) > MAX_COLUMNS:
            raise DataError(f"{file} has more than {MAX_COLUMNS:,} keys; use one object a row")
        tables.append(pa.table({k: _as_text([r.get(k) for r in chunk.values()]) for k in keys}))
        lines.extend(chunk)
    if not tables:
        raise DataError(f"{file} holds no rows; write one JSON object a line, or an array of them")
    table = pa.concat_tables(tables, promote_options="default")
    return RawTable(file, table.column_names, in_memory(table, np.array(lines)), broken=broken)


def _records(data: bytes, broken: dict[int, str]) -> Iterator[tuple[int, dict[str, Any]]]:
    is_array = data[:1000].lstrip().startswith(b"[")
    entries = (
        _JSON.decode(data.decode()) if is_array else io.TextIOWrapper(io.BytesIO(data), "utf8")
    )
    for line, entry in enumerate(entries, 1):
        try:
            record = entry if is_array else _JSON.decode(entry.strip() or "{}")
        except ValueError:
            record = None
        if not isinstance(record, dict):
            broken[line] = str(entry).strip()
        elif record:
            yield line, record


def _as_text(cells: list[Any]) -> pa.Array:
    return pa.array([c if type(c) is str else _cell_text(c) for c in cells], pa.string())


def _cell_text(cell: Any) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, float) and cell.is_integer():
        # Past 2⁵³ digits are lost, and the exponent lets the reader of ids see that.
        return str(int(cell)) if abs(cell) < 2**53 else f"{cell:.15E}"
    return "" if cell is None else str(cell)
