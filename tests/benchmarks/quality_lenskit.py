"""LensKit's item kNN. It needs an older pandas than ours, so it runs in its own environment.

quality_lenskit.py FOLDER K SETTINGS reads groups.npz, queries.npz, own.npz and available.npy, and
writes rows.npy.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from lenskit.data import ItemList, RecQuery, from_interactions_df
from lenskit.knn import ItemKNNScorer
from scipy import sparse


def main(folder, k, settings):
    groups = sparse.load_npz(folder / "groups.npz").tocoo()
    queries, own = (sparse.load_npz(folder / f"{name}.npz") for name in ("queries", "own"))
    data = from_interactions_df(pd.DataFrame({"user_id": groups.row, "item_id": groups.col}))
    scorer = ItemKNNScorer(feedback="implicit", **settings)
    scorer.train(data)
    ids = data.items.ids()
    known = np.isin(np.arange(queries.shape[1]), ids)
    ids = ids[np.load(folder / "available.npy")[ids]]
    candidates = ItemList(item_nums=data.items.numbers(ids), vocabulary=data.items)
    rows = np.full((queries.shape[0], k), -1, np.int32)
    for number in range(len(rows)):
        sources, owned = (
            m.indices[m.indptr[number] : m.indptr[number + 1]] for m in (queries, own)
        )
        # LensKit panics on a query item that it was not trained on.
        if len(sources := sources[known[sources]]):
            scores = scorer(RecQuery.create(ItemList(item_ids=sources)), candidates).scores()
            found = np.flatnonzero((scores > 0) & ~np.isin(ids, owned))
            if len(found) > k:
                found = found[np.argpartition(-scores[found], k)[:k]]
            rows[number, : len(found)] = ids[found[np.argsort(-scores[found], kind="stable")]]
    np.save(folder / "rows.npy", rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), json.loads(sys.argv[3]))
