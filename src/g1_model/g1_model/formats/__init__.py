"""Reads and writes the motion files that users bring. docs/motion-files.md describes each."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from g1_model.bvh import read_bvh
from g1_model.errors import InputError, UnknownNameError
from g1_model.files import visible_paths
from g1_model.formats.base import Poses
from g1_model.formats.csv_files import read_csv
from g1_model.formats.exports import EXPORTS, write_motion
from g1_model.formats.gmr import read_gmr
from g1_model.formats.trackers import read_npz, read_sonic
from g1_model.motion import Motion
from g1_model.retarget import retarget

__all__ = [
    "EXPORTS",
    "FORMATS",
    "Reading",
    "find_motions",
    "read_file",
    "read_motion",
    "write_motion",
]


def _read_human(path: Path, format: str | None) -> Poses:
    human = read_bvh(path)
    return Poses(retarget(human)[0].qpos, "bvh", stored_fps=human.fps, resampled=True)


_READERS: dict[str, Callable[[Path, str | None], Poses]] = {
    **dict.fromkeys(["motionbricks", "mjlab", "beyondmimic"], read_npz),
    **dict.fromkeys(["unitree", "kimodo", "bones-seed"], read_csv),
    "gmr": read_gmr,
    "sonic": read_sonic,
    "bvh": _read_human,
}
_SUFFIXES = {
    ".npz": read_npz,
    ".csv": read_csv,
    ".tsv": read_csv,
    ".pkl": read_gmr,
    ".pickle": read_gmr,
    ".bvh": _read_human,
}
FORMATS = tuple(_READERS)


@dataclass(frozen=True, eq=False)
class Reading:
    """A file's motion, and how it was read.

    Attributes:
        format: One of `FORMATS`.
        fps_assumed: Neither file nor caller gave the rate, so it is the format's usual one.
    """

    motion: Motion
    format: str
    fps_assumed: bool


def read_motion(path: str | Path, fps: float | None = None, format: str | None = None) -> Motion:
    """Read a motion. Human motion is retargeted; G1 motion is not resampled, clamped or moved.

    Args:
        path: A file, or a SONIC folder.
        fps: The rate of a file that stores none; by default its format's usual one.
        format: One of `FORMATS`; by default the suffix and the content decide.
    """
    return read_file(path, fps, format).motion


def read_file(path: str | Path, fps: float | None = None, format: str | None = None) -> Reading:
    """Do as `read_motion`, and also tell what was detected and assumed."""
    path = Path(path)
    if format is not None and format not in FORMATS:
        raise UnknownNameError("format", format, FORMATS)
    try:
        poses = _reader(path, format)(path, format)
        if fps and poses.stored_fps and not math.isclose(fps, poses.stored_fps, rel_tol=1e-3):
            raise InputError(
                f"it stores {poses.stored_fps:g} fps; --fps is for files that store no rate, "
                "and does not resample"
            )
        motion = poses.motion(fps)
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from error
    except InputError as error:
        if str(path) in str(error):
            raise
        raise InputError(f"{path}: {error}") from error
    return Reading(motion, poses.format, fps is None and poses.stored_fps is None)


def find_motions(folder: Path) -> list[Path]:
    """Every motion file and SONIC folder in `folder`, at any depth, but for hidden ones."""
    paths = visible_paths(folder)
    sonic = {path.parent for path in paths if path.name == "joint_pos.csv"}
    files = [path for path in paths if path.suffix.lower() in _SUFFIXES and path.is_file()]
    return sorted([*sonic, *(file for file in files if file.parent not in sonic)])


def _reader(path: Path, format: str | None) -> Callable[[Path, str | None], Poses]:
    path.stat()
    if format:
        return _READERS[format]
    if path.is_dir():
        return read_sonic
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"its suffix is none of {', '.join(_SUFFIXES)}; "
            f"give --format, one of {', '.join(FORMATS)}"
        )
    return _SUFFIXES[path.suffix.lower()]
