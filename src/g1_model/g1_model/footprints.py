"""A foot's pose in coordinates that stay constant while it rolls on the floor.

A footprint is `[..., 6]`: the x and y (m) that the ankle would have with the foot laid flat about
its lower end, its yaw (rad), the height of its lowest sole point (m), and its roll and pitch
(rad; a positive pitch lifts the heel).
"""

import numpy as np
from scipy.ndimage import binary_closing, binary_opening, gaussian_filter1d

from g1_model.arrays import Array
from g1_model.pose import unwrapped
from g1_model.robot import SOLE_POINTS

XY = slice(0, 2)
GROUND = slice(0, 3)
YAW, HEIGHT, ROLL, PITCH = 2, 3, 4, 5
_HEEL, _TOE, _SOLE = SOLE_POINTS[0, 0], SOLE_POINTS[2, 0], SOLE_POINTS[0, 2]
_FLAT_PITCH = 0.1  # rad


def to_footprints(feet: Array) -> Array:
    """`[T, 2, 6]` footprints, with yaw unwrapped over time, of transforms `[T, 2, 4, 4]`."""
    prints = np.empty((len(feet), 2, 6))
    prints[..., YAW] = unwrapped(np.arctan2(-feet[..., 0, 1], feet[..., 1, 1]))
    prints[..., ROLL] = np.arcsin(np.clip(feet[..., 2, 1], -1, 1))
    prints[..., PITCH] = np.arctan2(-feet[..., 2, 0], feet[..., 2, 2])
    prints[..., [0, 1, HEIGHT]] = feet[..., :3, 3] + _from_ankle(feet, prints)
    return prints


def to_transforms(prints: Array) -> Array:
    """`[T, 2, 4, 4]` ankle roll links in the world, of footprints `[T, 2, 6]`."""
    angles = prints[..., [YAW, ROLL, PITCH]].transpose(2, 0, 1)
    (sy, sr, sp), (cy, cr, cp) = np.sin(angles), np.cos(angles)
    feet = np.zeros((len(prints), 2, 4, 4))
    # Rz Rx Ry, spelt out: SciPy's Euler conversion would take a tenth of a replan.
    rotation = [
        [cy * cp - sy * sr * sp, -sy * cr, cy * sp + sy * sr * cp],
        [sy * cp + cy * sr * sp, cy * cr, sy * sp - cy * sr * cp],
        [-cr * sp, sr, cr * cp],
    ]
    feet[..., :3, :3] = np.array(rotation).transpose(2, 3, 0, 1)
    feet[..., :3, 3] = prints[..., [0, 1, HEIGHT]] - _from_ankle(feet, prints)
    feet[..., 3, 3] = 1
    return feet


def _from_ankle(feet: Array, prints: Array) -> Array:
    """`[T, 2, 3]` from the ankle to the footprint's x, y and height."""
    pivot = np.where(prints[..., PITCH] > 0, _TOE, _HEEL)
    offset = feet[..., :3, 0] * pivot[..., None] + feet[..., :3, 2] * _SOLE
    offset[..., 0] -= pivot * np.cos(prints[..., YAW])
    offset[..., 1] -= pivot * np.sin(prints[..., YAW])
    offset[..., 2] = (feet[..., 2, :3] @ SOLE_POINTS.T).min(axis=-1)
    return offset


def floor_height(prints: Array, fps: float) -> float:
    """The floor's height, m: where the lower foot most often rests."""
    heights = prints[..., HEIGHT]
    speeds = _speeds(prints, fps)
    resting = heights[speeds <= max(0.2, np.percentile(speeds, 10))]
    return float(np.median(resting[resting <= np.percentile(resting, 10) + 0.04]))


def detect_contacts(prints: Array, fps: float) -> Array:
    """`[T, 4]` left heel, left toe, right heel and right toe on the floor at height 0."""
    speeds, low = _speeds(prints, fps), prints[..., HEIGHT] < 0.06
    pace = gaussian_filter1d(speeds.mean(axis=1), fps / 4)[:, None]
    bearing = speeds <= speeds.min(axis=1, keepdims=True)
    planted = low & (speeds < np.where(bearing, 0.35 + 0.3 * pace, 0.13 + 0.3 * pace))
    # Neither a step nor a stance lasts only a frame or two.
    padded = np.pad(planted, ((4, 4), (0, 0)), mode="edge")
    planted = binary_opening(binary_closing(padded, np.ones((4, 1))), np.ones((2, 1)))[4:-4]
    return heel_and_toe(planted, prints)


def heel_and_toe(planted: Array, prints: Array) -> Array:
    """`[T, 4]` contacts of feet that are `planted` `[T, 2]`, told apart by their pitch."""
    pitch = prints[..., PITCH]
    ends = [planted & (pitch < _FLAT_PITCH), planted & (pitch > -_FLAT_PITCH)]
    return np.stack(ends, axis=-1).reshape(-1, 4)


def planted_feet(contacts: Array) -> Array:
    """`[T, 2]` whether heel or toe of each foot is down, of contacts `[T, 4]`."""
    return contacts[:, 0::2] | contacts[:, 1::2]


def _speeds(prints: Array, fps: float) -> Array:
    return np.linalg.norm(np.gradient(prints[..., [0, 1, HEIGHT]], axis=0), axis=-1) * fps
