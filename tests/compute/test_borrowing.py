import sys

import numba
import numpy as np

from alsobought.compute.borrowing import borrowed


def test_borrowed_arrays_are_read_and_their_owner_keeps_them():
    @numba.njit
    def add(value):
        (first, second), number = borrowed(value)
        return first[1:][0] + second[0, 1] + number

    first = np.arange(3.0)
    references = sys.getrefcount(first)
    assert add(((first, np.full((2, 2), 10)), 100)) == 111
    assert sys.getrefcount(first) == references
