"""Inverse kinematics: link positions on Pinocchio's Jacobians, and a fast path for the legs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from g1_model.arrays import Array
from g1_model.chains import bend_legs
from g1_model.compiled import dense
from g1_model.kinematics import pelvis_transforms
from g1_model.robot import LOWER_LIMITS, MODEL, SPEED_LIMITS, UPPER_LIMITS


@dataclass(frozen=True, eq=False)
class LinkTarget:
    """Where the origin of `LINK_NAMES[link]` should be: `[T, 3]` m in the world."""

    link: int
    positions: Array
    weight: float = 1.0


def reach(
    qpos: Array, targets: Sequence[LinkTarget], free: Array, fps: float, iterations: int = 2
) -> Array:
    """Move the `free` joints towards link targets, frame after frame.

    Each frame starts from the one before and stays within half the joints' speed limits of it,
    so the result has no jumps. The angles of `qpos` are the posture that is preferred.

    Args:
        qpos: `[T, 36]` poses.
        targets: What to reach for.
        free: Indices of the joints that may move.
        fps: Frames a second.
        iterations: Gauss-Newton steps a frame.
    """
    data, result = MODEL.createData(), qpos.copy()
    pelvis = pelvis_transforms(qpos)
    goals = np.stack([target.positions for target in targets], axis=1)
    goals = (goals - pelvis[:, None, :3, 3]) @ pelvis[:, :3, :3]
    weights = np.repeat([target.weight for target in targets], 3)
    links = [target.link for target in targets]
    preference, damping = 2e-4, 2e-3
    diagonal = (preference + damping) * np.eye(len(free))
    stride = SPEED_LIMITS[free] / (2 * fps)
    lower, upper = floor, ceiling = LOWER_LIMITS[free], UPPER_LIMITS[free]
    angles = qpos[0, 7:][free]
    for frame, joints in enumerate(result[:, 7:]):
        preferred = joints[free]
        for _ in range(iterations if frame else 30):
            joints[free] = angles
            pin.computeJointJacobians(MODEL, data, joints)
            jacobian = np.concatenate(
                [pin.getJointJacobian(MODEL, data, i, pin.LOCAL_WORLD_ALIGNED)[:3] for i in links]
            )[:, free]
            error = goals[frame] - [data.oMi[link].translation for link in links]
            weighted = jacobian.T * weights
            gradient = weighted @ error.ravel() + preference * (preferred - angles)
            step = np.linalg.solve(weighted @ jacobian + diagonal, gradient)
            angles = np.minimum(np.maximum(angles + step, lower), upper)
        joints[free] = angles
        lower, upper = np.maximum(floor, angles - stride), np.minimum(ceiling, angles + stride)
    return result


def solve_legs(qpos: Array, feet: Array, iterations: int = 3) -> Array:
    """Bend the legs of `[T, 36]` so that the feet take the world transforms `[T, 2, 4, 4]`.

    Each frame is solved from its own angles, by Newton steps. Where an ankle meets its limit, the
    foot keeps its position and gives up its tilt.
    """
    result = dense(qpos)
    bend_legs(result, dense(feet), iterations)
    return result
