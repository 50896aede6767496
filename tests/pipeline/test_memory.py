import pytest

from alsobought.errors import DataError
from alsobought.pipeline import build, memory
from tests import shops


@pytest.mark.parametrize(
    ("free", "stage"), [(10_000, "reading these files"), (600_000, "240 items")]
)
def test_a_build_that_cannot_fit_says_so_and_force_overrides(tmp_path, monkeypatch, free, stage):
    shops.orders().to_parquet(tmp_path / "orders.parquet")
    monkeypatch.setattr(memory, "free_bytes", lambda: free)
    with pytest.raises(DataError, match=f"{stage}.* needs at least"):
        build(tmp_path / "orders.parquet", shops.catalog(), store=tmp_path / "s")
    assert build(tmp_path / "orders.parquet", store=tmp_path / "s", force=True).report.items
