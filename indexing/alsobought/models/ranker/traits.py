"""What the catalog says of each item: its title's words, its category and its brand."""

import numpy as np
from scipy import sparse

from alsobought.compute.arrays import Floats, Rows
from alsobought.compute.parallel import TaskRunner, on_threads
from alsobought.models.attributes.features import Encoding, Features
from alsobought.models.neighbours.graph import list_depths
from alsobought.models.ranker.lists import Lists, best_of_product, best_of_rows, lists_of, stack

TRAITS = "similar title", "same category", "same department", "same brand"
TITLE, CATEGORY = 0, 1
_TWINS, _ITEMS_A_TRAIT = 40, 80
_CATEGORY_WEIGHT = 0.2


def item_traits(features: Features, encoding: Encoding, ancestors: Rows) -> Lists:
    """A part for each of `TRAITS`. Only what the attribute score may use is in `features`."""
    paths = np.pad(ancestors, ((0, 0), (2, 0)), constant_values=-1)
    depths, nodes = (paths >= 0).sum(axis=1), np.arange(len(paths))
    leaves, parents = (paths[nodes, depths + 1 - up][features.categories] for up in (0, 1))
    brands = np.full(len(leaves), -1)
    if "brand" in encoding.code_columns:
        brands = features.codes[:, encoding.code_columns.index("brand")]
    words = Lists(features.word_offsets, features.words, features.word_values)
    return stack([words, *map(_one_each, (leaves, parents, brands))])


def _one_each(keys: Rows) -> Lists:
    known = keys >= 0
    return lists_of(known, keys[known], np.ones(known.sum()))


def twin_lists(traits: Lists, sales: Floats, runner: TaskRunner = on_threads) -> Lists:
    """The items most like each in title and category. A common word offers its bestsellers."""
    count = len(sales)
    words, both = traits.offsets[count], traits.offsets[2 * count]
    owners = np.repeat(np.arange(2 * count) % count, np.diff(traits.offsets[: 2 * count + 1]))
    keys, values = traits.keys[:both].copy(), traits.scores[:both].copy()
    keys[words:], values[words:] = -1 - keys[words:], _CATEGORY_WEIGHT**0.5
    distinct, columns = np.unique(keys, return_inverse=True)
    has = sparse.csr_array((values, (owners, columns)), (count, len(distinct)))
    leaders = best_of_rows((has.T * np.log(3 + sales)).tocsr(), _ITEMS_A_TRAIT).matrix(count)
    offered = (leaders * np.log(3 + sales) ** -0.8).tocsr()
    return best_of_product(has, offered, list_depths(sales, _TWINS), runner)
