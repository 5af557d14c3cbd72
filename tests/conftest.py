"""Fixtures for files that only a developer's checkout has beside it."""

from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def wbc_path() -> Path:
    """The third-party wbc policy, which is not part of the project."""
    path = SHARED / "trackers" / "wbc.onnx"
    if not path.is_file():
        pytest.skip("needs the wbc policy at ../shared/trackers/wbc.onnx")
    return path
