import pickle
import weakref
from typing import NamedTuple

import numba
import numpy as np

from alsobought.compute.boxes import boxed


class Scaled(NamedTuple):
    values: np.ndarray
    scale: float


def test_a_kernel_reads_a_box_and_its_copy_and_the_arrays_go_with_it():
    second = numba.njit(lambda box: box.value.values[1] * box.value.scale)
    values = np.array([1.0, 2.0, 3.0])
    box, alive = boxed(Scaled(values, 4.0)), weakref.ref(values)
    del values
    assert second(box) == second(pickle.loads(pickle.dumps(box))) == 8
    del box
    assert alive() is None
