"""Compiles the loops of a replan with Numba, since NumPy would spend it on call overhead.

Numba takes about 100 MB, so what the bridge imports stays clear of this module. Its cache notices
a change only in a function's own file, so compiled functions call none from another.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import numba
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from g1_model.arrays import Array

_Function = TypeVar("_Function", bound=Callable[..., object])


def compiled(signature: str) -> Callable[[_Function], _Function]:
    """Compile a function on import, for these types alone, so that no later call waits for it."""
    decorator = numba.njit(signature, cache=True, error_model="numpy", boundscheck=True)
    return cast(Callable[[_Function], _Function], decorator)


def dense(values: ArrayLike, dtype: DTypeLike = float) -> Array:
    """A contiguous copy, as compiled functions take it."""
    return np.array(values, dtype, order="C")
