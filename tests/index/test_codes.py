import numpy as np
import pytest

from alsobought.config.indexes import TierConfig
from alsobought.index.inverted import encode, train_coder


@pytest.mark.parametrize(("count", "precision"), [(1200, "precise"), (66_100, "compact")])
def test_four_bit_codes_are_those_that_faiss_gives(count, precision):
    """The larger has over 256 lists, whose numbers take two bytes."""
    vectors = np.random.default_rng(0).standard_normal((count, 16), np.float32)
    rows = np.arange(count, dtype=np.int32)
    coder = train_coder(vectors, rows, TierConfig(precision=precision), 0)
    ours, theirs = encode(coder, vectors, rows[:1000]), coder.sa_encode(vectors[:1000])
    assert coder.coarse_code_size() == 1 + (count > 2000)
    # Rounding may break a near tie the other way.
    assert (ours == theirs).all(axis=1).mean() > 0.995
