"""What sells with each category, which speaks for the items too rare to have neighbours."""

import numpy as np
from scipy import sparse

from alsobought.compute.arrays import Floats, Rows
from alsobought.compute.parallel import TaskRunner
from alsobought.config.scoring import ScoreSettings
from alsobought.models.neighbours.weighting import Grouping, weigh_groups
from alsobought.models.ranker.lists import Lists, best_of_rows
from alsobought.models.ranker.sequences import nearby_sums, sequences_of, single_keys

_GAINS = np.ones(51, np.float32)
_DEPTH, _CATEGORIES_AN_ITEM = 60, 300
_SIZE_EXPONENT, _CATEGORY_EXPONENT, _ITEM_EXPONENT = 0.7, 0.8, 0.3


def category_lists(
    groups: Grouping,
    settings: ScoreSettings,
    categories: Rows,
    missing: int,
    customers: Floats,
    runner: TaskRunner,
) -> Lists:
    """For each category up to `missing`, the items most often in an order with one of its own.

    Without orders, a customer's nearby events stand for one. `customers` are in bands.
    """
    matrix = weigh_groups(groups, settings, runner)
    sizes = np.minimum(matrix.sizes, len(_GAINS))
    matrix.values[:] *= np.repeat(np.maximum(sizes, 1) ** -_SIZE_EXPONENT, matrix.sizes)
    totals = np.bincount(categories, customers, missing + 1) + 1
    keys = np.where(categories == missing, -1, categories)
    pools = single_keys(keys, totals[categories] ** -_CATEGORY_EXPONENT)
    sequences = sequences_of(matrix, settings.min_support, len(categories))
    del matrix
    sums = nearby_sums(sequences, pools, _GAINS, _CATEGORIES_AN_ITEM, runner).matrix(missing + 1)
    lifted = sums.T @ sparse.diags_array(np.maximum(customers, 1) ** -_ITEM_EXPONENT)
    return best_of_rows(lifted.tocsr(), _DEPTH)
