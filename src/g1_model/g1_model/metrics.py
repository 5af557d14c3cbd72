"""Quality figures of a motion, all by forward kinematics. docs/benchmarks.md defines them."""

import numpy as np

from g1_model.arrays import Array
from g1_model.footing import runs
from g1_model.kinematics import (
    link_positions,
    link_transforms,
    sole_points,
    standing_pose,
    transform_points,
)
from g1_model.motion import Motion
from g1_model.pose import ground_pose
from g1_model.robot import LINK_NAMES

# Spheres that stand for the thigh, shin and foot: centres in the link's frame, and radius, m.
_LEG_SPHERES = {
    "hip_yaw_link": ([[-0.03, 0, -0.05], [-0.05, 0, -0.12]], 0.05),
    "knee_link": ([[0.01, 0, -depth] for depth in (0.0, 0.07, 0.14, 0.21)], 0.047),
    "ankle_roll_link": ([[ahead, 0, -0.01] for ahead in (-0.03, 0.015, 0.06, 0.105)], 0.04),
}


def _slowest_near_floor(motion: Motion, height: float) -> Array:
    """`[T, 2]` each foot's slowest sole point within `height` of the floor, m/s; inf if none."""
    soles = sole_points(motion.qpos)
    speeds = np.linalg.norm(np.gradient(soles[..., :2], axis=0), axis=-1) * motion.fps
    return np.where(soles[..., 2] < height, speeds, np.inf).min(axis=-1)


def _finite_mean(values: Array) -> float:
    finite = values[np.isfinite(values)]
    return float(finite.mean()) if len(finite) else float("nan")


def skate(motion: Motion) -> float:
    """Mean horizontal speed of the slowest sole point within 3 cm of the floor, m/s."""
    return _finite_mean(_slowest_near_floor(motion, 0.03).min(axis=1))


def drag(motion: Motion) -> float:
    """Mean speed of each foot's slowest sole point within 1 cm of the floor, m/s."""
    return _finite_mean(_slowest_near_floor(motion, 0.01))


def clearance(motion: Motion) -> float:
    """The median, over swings, of the highest that the foot's lowest point gets, m.

    A swing is a stretch of 0.1 s or more in which every sole point moves at over 0.1 m/s, so a
    foot that is dragged along the floor counts.
    """
    soles = sole_points(motion.qpos)
    moving = np.linalg.norm(np.gradient(soles, axis=0), axis=-1).min(axis=-1) * motion.fps > 0.1
    peaks = [
        soles[start:stop, side, :, 2].min(axis=-1).max()
        for side in range(2)
        for start, stop in runs(moving[:, side])
        if stop - start >= 0.1 * motion.fps
    ]
    return float(np.median(peaks)) if peaks else float("nan")


def penetration(motion: Motion) -> float:
    """Depth of the deepest sole point below the floor, m."""
    return max(0.0, -float(sole_points(motion.qpos)[..., 2].min()))


def jitter(motion: Motion) -> float:
    """Mean size of the acceleration of the pelvis and the 29 links, m/s^2."""
    change = np.diff(link_positions(motion.qpos), n=2, axis=0)
    return float(np.linalg.norm(change, axis=-1).mean() * motion.fps**2)


def link_errors(qpos: Array, truth: Array) -> Array:
    """`[T, 30]` distance between the links of two motions `[T, 36]`, m."""
    return np.linalg.norm(link_positions(qpos) - link_positions(truth), axis=-1)


def leg_gap(qpos: Array) -> Array:
    """`[T]` the least distance between the two legs, m; negative where they collide."""
    links = link_transforms(qpos)
    left, right = (
        np.concatenate(
            [
                transform_points(links[:, LINK_NAMES.index(f"{side}_{name}")], np.array(centres))
                for name, (centres, _) in _LEG_SPHERES.items()
            ],
            axis=1,
        )
        for side in ("left", "right")
    )
    radii = np.array([radius for centres, radius in _LEG_SPHERES.values() for _ in centres])
    distances = np.linalg.norm(left[:, :, None] - right[:, None], axis=-1)
    return (distances - radii[:, None] - radii).min(axis=(1, 2))


def stance_error(qpos: Array) -> float:
    """How far the worst sole point of one pose `[36]` is from an even stance under it, m."""
    soles = sole_points(np.stack([qpos, standing_pose(ground_pose(qpos))]))
    return float(np.linalg.norm(soles[0] - soles[1], axis=-1).max())
