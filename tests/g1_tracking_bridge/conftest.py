"""A gait that needs no data."""

import numpy as np
import pytest

from g1_model.kinematics import sole_points, standing_pose


@pytest.fixture(scope="session")
def gait():
    """`[400, 36]` at 30 fps: legs that swing while the pelvis moves along X at 0.6 m/s."""
    time = np.arange(400) / 30
    qpos = np.tile(standing_pose(), (len(time), 1))
    qpos[:, 0] = 0.6 * time
    for hip, phase in ((7, 2 * np.pi * time), (13, 2 * np.pi * time + np.pi)):
        swing, lift = 0.25 * np.sin(phase), 0.3 * np.cos(phase).clip(min=0)
        qpos[:, [hip, hip + 3, hip + 4]] += np.column_stack([-swing - lift, 2 * lift, swing - lift])
    qpos[:, 2] -= sole_points(qpos)[..., 2].min(axis=(1, 2))
    return qpos
