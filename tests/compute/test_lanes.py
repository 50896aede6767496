import numba
import numpy as np

from alsobought.compute.lanes import (
    LANES,
    any_nonzero,
    lanes_at,
    log_1p,
    multiply_add,
    positive_part,
    put_lanes,
    spread,
    total,
)


def test_lanes_compute_what_numpy_does():
    @numba.njit
    def compute(codes, floats):
        sums = multiply_add(lanes_at(codes, 1, 3), spread(0.5), lanes_at(floats, 0, 1))
        put_lanes(floats, 1, 2, positive_part(sums))
        return total(sums), any_nonzero(sums), any_nonzero(spread(0))

    codes, floats = np.random.default_rng(0).integers(-128, 128, (2, 2, LANES + 3))
    sums, floats = codes[1, 3:] / 2 + floats[0, 1:-2], floats.astype(np.float32)
    expected = floats.copy()
    expected[1, 2:-1] = np.maximum(sums, 0)
    assert compute(codes.astype(np.int8), floats) == (sums.sum(), True, False)
    np.testing.assert_array_equal(floats, expected)


def test_the_logarithm_is_right_to_six_decimals():
    values = np.float32([0, *np.geomspace(1e-9, 1e9, 2000)])
    found = [log_1p(value) for value in values]
    assert found[0] == 0
    np.testing.assert_allclose(found, np.log1p(values.astype(float)), rtol=2e-7, atol=2e-7)
