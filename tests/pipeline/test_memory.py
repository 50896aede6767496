import gc
import weakref
from types import SimpleNamespace

import pytest

from alsobought.config import Config, parse_config
from alsobought.errors import DataError
from alsobought.pipeline import build, indexer, memory, publishing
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


def test_a_million_items_are_let_through_in_the_memory_that_they_were_measured_to_take(monkeypatch):
    shop = SimpleNamespace(log=range(20_000_000), catalog=range(1_000_000))
    plain = parse_config({"ranking": {"enabled": False}})
    # The measured peak, less what the data took once it was read; then without the ranker's part.
    for config, measured in (Config(), 3.9e9), (plain, 2.4e9):
        monkeypatch.setattr(memory, "free_bytes", lambda free=measured: free)
        memory.check_indexing_fits(shop, config)
        monkeypatch.setattr(memory, "free_bytes", lambda free=measured: 0.8 * free)
        with pytest.raises(DataError, match="or the ranker"):
            memory.check_indexing_fits(shop, config)


def test_the_log_is_let_go_before_the_relations_are_built(tmp_path, monkeypatch):
    logs, held = [], []
    read, relation = publishing.load_dataset, indexer.build_relation

    def noted(*given, **named):
        dataset = read(*given, **named)
        logs.append(weakref.ref(dataset.log.item))
        return dataset

    def watched(*given):
        # Compiling a kernel leaves cycles that hold its callers' variables.
        if logs[0]() is not None:
            gc.collect()
        held.append(logs[0]() is not None)
        return relation(*given)

    monkeypatch.setattr(indexer, "_EVENTS_TO_DRAW_FROM", 500)
    monkeypatch.setattr(publishing, "load_dataset", noted)
    monkeypatch.setattr(indexer, "build_relation", watched)
    report = build(shops.orders(), store=tmp_path, config={"ranking": {"enabled": False}}).report
    assert held == [False] * 3
    assert report.customers == shops.orders()["user_id"].nunique()
