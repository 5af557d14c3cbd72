"""Fixtures for files that only a developer's checkout has beside it."""

from pathlib import Path

import numpy as np
import pytest

import g1_model  # noqa: F401  Before any test imports ONNX Runtime, to turn its telemetry off.

SHARED = Path(__file__).resolve().parents[2] / "shared"


def _shared(name: str) -> Path:
    if not (SHARED / name).is_file():
        pytest.skip(f"needs ../shared/{name}, which is not part of the project")
    return SHARED / name


@pytest.fixture(scope="session")
def wbc_path() -> Path:
    """The third-party wbc policy."""
    return _shared("trackers/wbc.onnx")


@pytest.fixture(scope="session")
def g1_walk() -> np.ndarray:
    """`[150, 36]` at 30 fps: a public clip of the G1 walking at about 1.1 m/s."""
    return np.loadtxt(_shared("mocap/formats/kimodo_walk.csv"), delimiter=",")
