from concurrent.futures import ThreadPoolExecutor

import numpy as np

from alsobought.compute.arrays import offsets_of
from alsobought.config.indexes import TierConfig
from alsobought.index.inverted import EncodedItems, assemble, encode, train_coder
from alsobought.index.search import Effort, Selector, TieredIndex, TieredSearch


def test_probing_every_list_finds_the_largest_products_on_any_thread_and_at_any_depth():
    random = np.random.default_rng(0)
    vectors, allowed = random.standard_normal((2400, 16), np.float32), random.random(2400) < 0.7
    codings = []
    for rows in np.split(random.permutation(2400).astype(np.int32), [1500]):
        coder = train_coder(vectors, rows, TierConfig(index="flat"), 0)
        codings.append(EncodedItems(coder, rows, encode(coder, vectors, rows)))
    keys = np.concatenate([coding.centroids() for coding in codings])
    offsets = offsets_of([coding.coder.nlist for coding in codings])
    search = TieredSearch(TieredIndex(list(map(assemble, codings)), offsets, keys))
    selector = Selector(allowed)

    def check(row, count):
        found = search.candidates(vectors[row], vectors[row], Effort(1000, count), selector)
        products = vectors @ vectors[row]
        assert allowed[found].all()
        assert np.allclose(products[found], np.sort(products[allowed])[::-1][:count], atol=1e-4)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, range(60), [5, 300, 20, 2000] * 15))
