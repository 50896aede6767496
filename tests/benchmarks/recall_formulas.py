"""The served scores on MovieLens small against the plain NumPy formulas.

python -m tests.benchmarks.recall_formulas ratings.csv
"""

import sys

import numpy as np
import pandas as pd

from tests import reference
from tests.building import recommender, scored, settings_of

SETTINGS = {
    "defaults": {},
    "textbook, full norms": reference.TEXTBOOK,
    "textbook, co-rated norms": reference.TEXTBOOK | {"norms": "co-rated"},
    "skewed and damped": {"norms": "co-rated", "asymmetry": 0.7, "user_damping": 0.5},
}

names, ids = ["user_id", "item_id", "rating"], {"user_id": str, "item_id": str}
log = pd.read_csv(sys.argv[1], header=0, names=names, usecols=range(3), dtype=ids)
sources = np.random.default_rng(0).choice(log["item_id"].unique(), 500, replace=False)
for name, chosen in SETTINGS.items():
    built = recommender(log, only="similar", similarity=chosen)
    expected = reference.similarities(log, settings_of(built, "similar"), sources=sources)
    worst, pairs = 0.0, 0
    for source, row in expected.clip(lower=0).iterrows():
        served = pd.Series(scored(built.similar(source, 500, fallbacks=False)), dtype=float)
        best = np.sort(row)[::-1][:500]
        # Each served pair has the right score, and no better one is missing.
        errors = [served - row[served.index], np.pad(served, (0, 500 - len(served))) - best]
        worst, pairs = max(worst, np.abs(np.concatenate(errors)).max()), pairs + len(served)
    print(f"{name}: largest difference {worst:.1e} over {pairs:,} pairs")
