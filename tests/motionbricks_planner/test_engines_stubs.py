"""The TensorRT code against the stubs of TensorRT's real API, which a mock cannot vouch for."""

import ast
import re
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest

from motionbricks_planner import engines

CONFIG = """[mypy]
mypy_path = .
ignore_missing_imports = true
follow_imports = skip
[mypy-tensorrt.*,tensorrt_bindings.*]
follow_imports = normal
ignore_errors = true
"""
REMOVED = """import tensorrt as trt
trt.Builder(trt.Logger()).create_builder_config().max_workspace_size
"""


def mended(signature):
    """A few signatures, of plug-ins and layers that we do not use, are not valid Python."""
    try:
        ast.parse(f"{signature[0]} ...")
    except SyntaxError:
        return f"def {signature[1]}(self, *arguments):"
    return signature[0]


def test_the_calls_fit_tensorrts_stubs(tmp_path):
    """And a setting that TensorRT 10 has removed does not, so the stubs are in force."""
    stubs = next(iter(distributions(name="tensorrt-stubs")), None)
    if not stubs:
        pytest.skip("needs: pip install --no-deps tensorrt-stubs")
    for file in filter(lambda file: file.suffix == ".pyi", stubs.files):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_text(
            re.sub(r"def (\w+)\(.*:$", mended, file.read_text(), flags=re.M)
        )
    (tmp_path / "mypy.ini").write_text(CONFIG)
    (tmp_path / "removed.py").write_text(REMOVED)
    ours = sorted(Path(engines.__file__).parent.glob("tensorrt_*.py"))
    command = [sys.executable, "-m", "mypy", "--no-error-summary", "removed.py", *ours]
    found = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert len(ours) == 2
    assert re.fullmatch(r'removed.py:2: error: .* no attribute "max_workspace_size".*\n', found)
