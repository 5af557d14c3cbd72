"""GMR's pickles, read without running anything that they name.

NumPy's own constructors trust a pickle with memory, so stand-ins take the arrays' bytes instead.
"""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError
from g1_model.formats.base import XYZW_TO_WXYZ, Poses, check_joint_order, check_size, join_qpos
from g1_model.robot import JOINT_COUNT

_SHAPES = {"root_pos": (None, 3), "root_rot": (None, 4), "dof_pos": (None, JOINT_COUNT), "fps": ()}


def read_gmr(path: Path, format: str | None) -> Poses:
    """Read a pickled dict of `root_pos`, `root_rot` (xyzw), `dof_pos` and `fps`."""
    check_size(path)
    with path.open("rb") as file:
        try:
            content = _Unpickler(file).load()
            if not isinstance(content, dict) or not set(_SHAPES) <= set(content):
                raise ValueError(f"expected a dict of {', '.join(_SHAPES)}")
            values = {name: _unwrapped(content[name]) for name in _SHAPES}
        except Exception as error:  # A damaged pickle can raise almost anything.
            raise InputError(f"it is not a GMR pickle: {error}") from error
    position, rotation, joints, fps = (
        finite_array(values[name], shape, name) for name, shape in _SHAPES.items()
    )
    qpos = join_qpos(position, rotation[:, XYZW_TO_WXYZ], joints)
    if format is None:
        check_joint_order(joints)
    return Poses(qpos, "gmr", float(fps))


class _Dtype:
    def __init__(self, code: str, *flags: object) -> None:
        self.code = code

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.code = state[1] + self.code  # The byte order.


class _Array:
    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, dtype, fortran, data = state
        self.arguments = (data, dtype, shape, "F" if fortran else "C")


def _scalar(dtype: _Dtype, data: bytes) -> _Array:
    return _Array(data, dtype, (), "C")


def _latin1(text: str, encoding: str) -> bytes:
    return text.encode("latin1")


def _unwrapped(value: Any) -> Array:
    if not isinstance(value, _Array):
        return value
    data, dtype, shape, order = value.arguments
    return np.frombuffer(data, dtype.code).reshape(shape, order=order)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        stand_ins = {
            "numpy.dtype": _Dtype,
            "numpy.ndarray": _Array,
            "numpy._reconstruct": _Array,
            "numpy._frombuffer": _Array,
            "numpy.scalar": _scalar,
            "_codecs.encode": _latin1,  # How protocol 2 spells bytes.
        }
        key = f"{module.partition('.')[0]}.{name}"
        if key not in stand_ins:
            raise pickle.UnpicklingError(f"it holds a {module}.{name}; only NumPy arrays are read")
        return stand_ins[key]
