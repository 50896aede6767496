import csv

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from alsobought.data import write_table
from alsobought.errors import DataError

ORDINARY = ["007", "A-1", "-5", "a@x.io", "NA", 'a "b", c', "é"]
FORMULAS = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", " =1"]


@pytest.mark.parametrize("encode", [pa.array, lambda ids: pa.array(ids).dictionary_encode()])
def test_csv_cannot_run_and_keeps_ordinary_ids(tmp_path, encode):
    batches = [pa.table({"id": encode([name]), "score": [-0.5]}) for name in ORDINARY + FORMULAS]
    write_table(batches, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as stream:
        header, *rows = csv.reader(stream)
    assert header == ["id", "score"]
    assert rows == [[name, "-0.5"] for name in ORDINARY + ["'" + name for name in FORMULAS]]


def test_parquet_is_unchanged(tmp_path):
    write_table((pa.table({"id": [name]}) for name in FORMULAS), tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["id"].to_pylist() == FORMULAS


def test_a_failure_leaves_the_old_file(tmp_path):
    def failing():
        yield pa.table({"id": ["a"]})
        raise OSError(28, "No space left on device")

    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(DataError, match="No space"):
        write_table(failing(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_unknown_suffix(tmp_path):
    with pytest.raises(DataError, match=r"\.csv or \.parquet"):
        write_table([], tmp_path / "out.xlsx")
