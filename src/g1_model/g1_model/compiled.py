"""Compiles the loops of a replan with Numba, since NumPy would spend it on call overhead.

Numba takes about 100 MB, so what the bridge imports stays clear of this module. Its cache notices
a change only in a function's own file, so compiled functions call none from another.
"""

import hashlib
import logging
import pickle
from collections.abc import Callable
from functools import cache, partial
from types import FunctionType
from typing import Any, TypeVar

import numba
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from g1_model.arrays import Array

_Function = TypeVar("_Function", bound=Callable[..., object])


def compiled(signature: str) -> Callable[[_Function], _Function]:
    """Compile a function on import, for these types alone, so that no later call waits for it."""
    jit = partial(numba.njit, signature, error_model="numpy", boundscheck=True)

    def decorate(function: Any) -> Any:
        function.__qualname__ += f"_{_digest_of_constants(function)}"  # It names the cached code.
        try:
            return jit(cache=True)(function)
        except Exception:  # No folder is writable, the disk is full, or a power cut broke a file.
            result = jit()(function)
            _warn_once()
            return result

    return decorate


def dense(values: ArrayLike, dtype: DTypeLike = float) -> Array:
    """A contiguous copy, as compiled functions take it."""
    return np.array(values, dtype, order="C")


def _digest_of_constants(function: FunctionType) -> str:
    """Numba bakes in constants, such as the URDF's limits, and would miss a change in them."""
    constants = [value for name, value in function.__globals__.items() if name.isupper()]
    return hashlib.sha256(pickle.dumps(constants)).hexdigest()[:8]


@cache
def _warn_once() -> None:
    logging.getLogger(__name__).warning(
        "WARNING: Numba's cache is unwritable or damaged, so every start compiles again; "
        "set NUMBA_CACHE_DIR to an empty, writable folder"
    )
