"""Opening an ONNX file on the CPU."""

from pathlib import Path

import onnxruntime

from g1_model.errors import InputError

_LFS_POINTER = b"version https://git-lfs"


def open_session(path: str | Path, threads: int = 1) -> onnxruntime.InferenceSession:
    """An ONNX Runtime session, or an `InputError` that says why the file is not a model.

    Args:
        path: The file.
        threads: How many may work on it. One leaves the other cores to the rest of the stack.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    try:
        with Path(path).open("rb") as file:
            if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
                raise ValueError("it is a Git LFS pointer; run `git lfs pull` to get the model")
        return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        raise InputError(f"cannot load {path} as an ONNX model: {error}") from error
