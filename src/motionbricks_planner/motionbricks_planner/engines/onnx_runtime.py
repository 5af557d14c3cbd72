"""The CPU engine, which is also the yardstick for the others."""

from collections.abc import Mapping
from pathlib import Path

from g1_model.arrays import Array
from g1_model.onnx_files import open_session
from motionbricks_planner.engines.base import PRECISION_KEY


class OnnxRuntimeEngine:
    """ONNX Runtime on the CPU. One thread leaves the other cores to the controller."""

    name = "onnxruntime"

    def __init__(self, path: Path, threads: int = 1) -> None:
        self._session = open_session(path, threads)
        self.input_shapes = {
            item.name: tuple(size if isinstance(size, int) else 1 for size in item.shape)
            for item in self._session.get_inputs()
        }
        # NVIDIA's files state their precision only in their names.
        by_name = "fp16" if Path(path).stem.endswith("_fp16") else "fp32"
        stored = self._session.get_modelmeta().custom_metadata_map
        self.metadata = {PRECISION_KEY: by_name, **stored}
        self._outputs = [item.name for item in self._session.get_outputs()]

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """Return every output by name."""
        return dict(zip(self._outputs, self._session.run(self._outputs, inputs), strict=True))
