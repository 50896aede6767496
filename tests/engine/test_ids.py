import pandas as pd

from alsobought.api.admin import ItemChange
from alsobought.api.queries import Query
from alsobought.data.catalog.category_tree import CategoryTree
from alsobought.data.dataset import Catalog
from alsobought.engine.catalog import ItemTable, Overlay
from alsobought.engine.catalog import ids as id_module
from alsobought.engine.queries import FULL_ACCESS
from alsobought.engine.recommender import Recommender


def test_packed_ids_act_as_a_list_and_a_dict(monkeypatch):
    monkeypatch.setattr(id_module, "MOST_UNPACKED", 0)
    # "plumless" and "buckeroo" have the same CRC-32.
    names = ["007", "plumless", "7", "crème", "buckeroo"]
    tables = id_module.id_tables(pd.Series(["cut", *names], dtype="str")[1:], {"variant": 2})
    ids, rows = id_module.with_more(*tables, {"new": 5})
    assert (list(ids), ids[3:]) == ([*names, "new"], ["crème", "buckeroo", "new"])
    assert dict(rows) == {"variant": 2} | {name: row for row, name in enumerate(ids)}
    assert "absent" not in rows
    assert "new" not in tables[1]


def test_cells_are_read_as_pandas_has_them_with_none_for_a_gap():
    columns = {
        "item_id": ["cut", "a", "b", "c"],
        "title": ["cut", "crème", None, "茶"],
        "colour": pd.Series([None] * 4, dtype="str"),
        "price": [9.0, None, 0.0, 2.5],
        "available": [True, False, True, True],
    }
    frame = pd.DataFrame(columns)[1:].reset_index(drop=True)
    # Arrow may leave the old text under a gap.
    frame["brand"] = pd.Series(["Acme", "Birch", "Dune"], dtype="str")
    frame.loc[[1], "brand"] = None
    items = ItemTable(Catalog(frame), CategoryTree([]))
    for name, column in frame.drop(columns="item_id").items():
        cells = [None if pd.isna(cell) else cell for cell in column]
        assert items.values(name, [2, 0, 1]) == [cells[2], cells[0], cells[1]]
    assert items.values("absent", [0, 1]) == [None, None]


def test_shelves_are_the_same_with_packed_ids(shop_store, monkeypatch):
    def shelves():
        added = Overlay((ItemChange("new", columns={"title": "wine"}),))
        engine = Recommender(shop_store).engine.with_overlay(added)
        return [engine.shelf(Query(item_id=id_), FULL_ACCESS).items for id_ in engine.items.ids]

    plain = shelves()
    monkeypatch.setattr(id_module, "MOST_UNPACKED", 0)
    assert shelves() == plain
