"""A foot's pose in coordinates that stay constant while it rolls on the floor.

A footprint is `[..., 6]`: the x and y (m) that the ankle would have with the foot laid flat about
its lower end, its yaw (rad), the height of its lowest sole point (m), and its roll and pitch
(rad; a positive pitch lifts the heel).
"""

import numpy as np
from scipy.ndimage import binary_closing, binary_opening, gaussian_filter1d

from g1_model.arrays import Array
from g1_model.chains import chain_ends
from g1_model.compiled import compiled, dense
from g1_model.robot import FOOT_LINKS, SOLE_POINTS

XY = slice(0, 2)
GROUND = slice(0, 3)
YAW, HEIGHT, ROLL, PITCH = 2, 3, 4, 5
_HEEL, _TOE, _SOLE = SOLE_POINTS[0, 0], SOLE_POINTS[2, 0], SOLE_POINTS[0, 2]
_FLAT_PITCH = 0.1  # rad


def footprints_of(qpos: Array) -> Array:
    """`[T, 2, 6]` the footprints of poses `[T, 36]`."""
    return to_footprints(chain_ends(qpos, FOOT_LINKS))


def to_footprints(feet: Array) -> Array:
    """`[T, 2, 6]` footprints, with yaw unwrapped over time, of transforms `[T, 2, 4, 4]`."""
    prints = np.empty((len(feet), 2, 6))
    _fill_footprints(dense(feet), prints)
    return prints


def to_transforms(prints: Array) -> Array:
    """`[T, 2, 4, 4]` ankle roll links in the world, of footprints `[T, 2, 6]`."""
    feet = np.zeros((len(prints), 2, 4, 4))
    _fill_transforms(dense(prints), feet)
    return feet


@compiled("UniTuple(f8, 3)(f8[:, ::1], f8, f8)")
def _from_ankle(foot: Array, yaw: float, pitch: float) -> tuple[float, float, float]:
    """From the ankle to the footprint's x, y and height, by the rotation in `foot` `[4, 4]`."""
    pivot, lowest = _TOE if pitch > 0 else _HEEL, np.inf
    for point in range(len(SOLE_POINTS)):
        height = 0.0
        for axis in range(3):
            height += foot[2, axis] * SOLE_POINTS[point, axis]
        lowest = min(height, lowest)
    x = (foot[0, 0] - np.cos(yaw)) * pivot + foot[0, 2] * _SOLE
    return x, (foot[1, 0] - np.sin(yaw)) * pivot + foot[1, 2] * _SOLE, lowest


@compiled("void(f8[:, :, :, ::1], f8[:, :, ::1])")
def _fill_footprints(feet: Array, prints: Array) -> None:
    for t in range(len(feet)):
        for side in range(2):
            foot = feet[t, side]
            yaw, pitch = np.arctan2(-foot[0, 1], foot[1, 1]), np.arctan2(-foot[2, 0], foot[2, 2])
            if t:
                yaw -= 2 * np.pi * np.rint((yaw - prints[t - 1, side, YAW]) / (2 * np.pi))
            roll = np.arcsin(min(max(foot[2, 1], -1.0), 1.0))
            x, y, z = _from_ankle(foot, yaw, pitch)
            values = foot[0, 3] + x, foot[1, 3] + y, yaw, foot[2, 3] + z, roll, pitch
            for column in range(6):
                prints[t, side, column] = values[column]


@compiled("void(f8[:, :, ::1], f8[:, :, :, ::1])")
def _fill_transforms(prints: Array, feet: Array) -> None:
    for t in range(len(prints)):
        for side in range(2):
            foot, mark = feet[t, side], prints[t, side]
            sy, sr, sp = np.sin(mark[YAW]), np.sin(mark[ROLL]), np.sin(mark[PITCH])
            cy, cr, cp = np.cos(mark[YAW]), np.cos(mark[ROLL]), np.cos(mark[PITCH])
            rotation = (  # Rz Rx Ry
                (cy * cp - sy * sr * sp, -sy * cr, cy * sp + sy * sr * cp),
                (sy * cp + cy * sr * sp, cy * cr, sy * sp - cy * sr * cp),
                (-cr * sp, sr, cr * cp),
            )
            for row in range(3):
                for column in range(3):
                    foot[row, column] = rotation[row][column]
            x, y, z = _from_ankle(foot, mark[YAW], mark[PITCH])
            foot[0, 3], foot[1, 3], foot[2, 3] = mark[0] - x, mark[1] - y, mark[HEIGHT] - z
            foot[3, 3] = 1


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
