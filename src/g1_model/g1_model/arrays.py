"""The array type, and the check that every array from outside goes through."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from g1_model.errors import InputError

Array = NDArray[Any]


def finite_array(values: ArrayLike, shape: tuple[int | None, ...], name: str) -> Array:
    """Return a float64 copy of `values`, or say why they cannot be used.

    Args:
        values: What the caller was given.
        shape: The expected shape; None admits any length.
        name: What to call the values in an error.
    """
    try:
        array = np.array(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be numbers: {error}") from error
    if array.ndim != len(shape) or any(
        wanted not in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    ):
        expected = ", ".join("N" if size is None else str(size) for size in shape)
        raise InputError(f"{name} has shape {list(array.shape)}; expected [{expected}]")
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(array))[0].tolist() if array.ndim else ""
        raise InputError(f"{name}{index} is not finite")
    return array
