"""Outputs that are never left half written, and array archives without pickles."""

import os
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from g1_model.arrays import Array
from g1_model.errors import InputError

MAX_ARCHIVE_BYTES = 2**32


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` on success.

    It may be made a file or, where `path` is absent or empty, a folder.
    """
    path = Path(path)
    partial = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            if partial.is_dir():
                shutil.rmtree(partial)
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def refuse_replacing(out: Path | None, source: Path) -> None:
    """Raise `InputError` if `out` is the file `source`, or a table of that SONIC folder."""
    if out and out.resolve() in map(Path.resolve, [source, *source.glob("*.csv")]):
        raise InputError(f"the output {out} would replace the input; give it another name")


def visible_paths(folder: Path) -> list[Path]:
    """What `folder` holds at any depth, sorted, but for hidden files and folders."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]


def write_arrays(path: str | Path, version: int, **arrays: ArrayLike) -> None:
    """Write named arrays and their format version as one `.npz` file."""
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, format_version=version, **arrays)  # type: ignore[arg-type]


def read_arrays(path: str | Path, version: int) -> dict[str, Array]:
    """Read an `.npz` file whose format is not newer than `version`."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > MAX_ARCHIVE_BYTES:
            raise ValueError(f"it unpacks to {size} bytes, and the limit is {MAX_ARCHIVE_BYTES}")
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        found = int(arrays.pop("format_version", 1))
    except Exception as error:  # A damaged archive raises errors with no narrower base class.
        raise InputError(f"cannot read {path} as an .npz file: {error}") from error
    if found > version:
        raise InputError(f"{path} has format version {found}; this release reads up to {version}")
    return arrays
