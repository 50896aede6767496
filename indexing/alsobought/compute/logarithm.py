"""A logarithm of plain arithmetic, since numba does not vectorise a loop that calls NumPy's."""

import numpy as np

from alsobought.compute.kernels import inner_kernel

_BITS_OF_ROOT_HALF, _LOG_OF_TWO = 0x3F3504F3, np.float32(np.log(2))
_ATANH_SERIES = tuple(np.float32(2 / power) for power in (7, 5, 3, 1))


@inner_kernel
def log_1p(value: np.float32) -> np.float32:
    """Of a value from 0 up, to six decimals."""
    one = np.float32(1)
    bits = np.float32(one + value).view(np.int32)
    power = np.int32(np.int32(bits - _BITS_OF_ROOT_HALF) >> 23)
    near_one = np.int32(bits - (power << 23)).view(np.float32)
    ratio = (near_one - one) / (near_one + one)
    square, (seventh, fifth, third, first) = ratio * ratio, _ATANH_SERIES
    series = first + square * (third + square * (fifth + square * seventh))
    return np.float32(np.float32(power) * _LOG_OF_TWO + ratio * series)
