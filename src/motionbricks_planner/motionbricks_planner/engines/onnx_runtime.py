"""The CPU engine, which is also the yardstick for the others."""

from collections.abc import Mapping
from pathlib import Path

import onnxruntime

from g1_model.arrays import Array
from g1_model.errors import InputError

_LFS_POINTER = b"version https://git-lfs"


class OnnxRuntimeEngine:
    """ONNX Runtime on the CPU. One thread leaves the other cores to the controller."""

    name = "onnxruntime"

    def __init__(self, path: Path, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        try:
            with Path(path).open("rb") as file:
                if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
                    raise ValueError("it is a Git LFS pointer; run `git lfs pull` to get the model")
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # Its exceptions share no narrower base class.
            raise InputError(f"cannot load {path} as an ONNX model: {error}") from error
        self.input_shapes = {item.name: tuple(item.shape) for item in self._session.get_inputs()}
        self.metadata = dict(self._session.get_modelmeta().custom_metadata_map)
        self._outputs = [item.name for item in self._session.get_outputs()]

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """Return every output by name."""
        return dict(zip(self._outputs, self._session.run(self._outputs, inputs), strict=True))
