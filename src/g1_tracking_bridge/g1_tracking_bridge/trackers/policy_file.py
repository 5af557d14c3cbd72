"""Opening a policy's ONNX file."""

from pathlib import Path

import onnxruntime

from g1_model.errors import InputError
from g1_model.onnx_files import open_session


def load_policy(
    path: Path, name: str, tensors: dict[str, int], source: str
) -> onnxruntime.InferenceSession:
    """A one-thread CPU session, or an `InputError` that says why the file is not that policy.

    Args:
        path: The file.
        name: The tracker's.
        tensors: The input's and the output's name and width. Both are FP32 rows.
        source: Where the right file comes from.
    """
    if not path.is_file():
        raise InputError(f"the {name} policy {path} is not a file; expected {source}")
    session = open_session(path)
    ends = [*session.get_inputs(), *session.get_outputs()]
    found = [(tensor.name, tensor.shape[1:], tensor.type) for tensor in ends]
    expected = [(tensor, [width], "tensor(float)") for tensor, width in tensors.items()]
    if found != expected:
        raise InputError(
            f"{path} is not the {name} policy: its tensors are {found}; "
            f"expected {expected}, as in {source}"
        )
    return session
