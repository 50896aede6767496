import numpy as np

from alsobought.compute.logarithm import log_1p


def test_the_logarithm_is_right_to_six_decimals():
    values = np.float32([0, *np.geomspace(1e-9, 1e9, 2000)])
    found = [log_1p(value) for value in values]
    assert found[0] == 0
    np.testing.assert_allclose(found, np.log1p(values.astype(float)), rtol=2e-7, atol=2e-7)
