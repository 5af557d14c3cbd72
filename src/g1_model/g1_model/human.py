"""Finds the body's landmarks in a human skeleton, whatever its names and zero pose."""

import re
from dataclasses import dataclass, replace

import numpy as np
import scipy  # Its `interpolate` loads at first use, which saves the planner 20 MB.
from scipy.ndimage import gaussian_filter1d

from g1_model.arrays import Array
from g1_model.bvh import HumanMotion
from g1_model.errors import InputError
from g1_model.motion import FPS, blocks

MAX_SECONDS = 4 * 3600


@dataclass(frozen=True, eq=False)
class Landmarks:
    """A performer at 30 fps, Z up, in the file's unit. Pairs are `[T, 2, 3]`, left then right.

    Attributes:
        pelvis_axes: `[T, 3, 3]` the root joint's rotation, with the skeleton's own zero.
        foot_axes: `[T, 2, 3, 3]` the same for the ankles.
    """

    hips: Array
    knees: Array
    ankles: Array
    toes: Array
    shoulders: Array
    elbows: Array
    wrists: Array
    pelvis_axes: Array
    foot_axes: Array


def find_landmarks(human: HumanMotion) -> Landmarks:
    """Find ankles and wrists by name, and the rest from the tree."""
    if len(human.values) / human.fps > MAX_SECONDS:
        raise InputError(f"the motion is longer than {MAX_SECONDS // 3600} hours")
    parents = [joint.parent for joint in human.joints]
    ankles, wrists = _find_pair(human, "ankle", "foot"), _find_pair(human, "wrist", "hand")
    knees, elbows = _joints_above(human, ankles), _joints_above(human, wrists)
    hips, shoulders = _joints_above(human, knees), _joints_above(human, elbows)
    if min(knees + elbows + hips + shoulders) <= 0 or not set(ankles) <= set(parents):
        raise InputError("each leg needs hip, knee, ankle and toe; each arm shoulder and elbow")
    toes = [parents.index(i) for i in ankles]
    wanted = [*hips, *knees, *ankles, *toes, *shoulders, *elbows, *wrists, parents[hips[0]]]
    points, axes = np.empty((len(human.values), 14, 3)), np.empty((len(human.values), 3, 3, 3))
    for block in blocks(len(points)):
        positions, rotations = replace(human, values=human.values[block]).world_poses(wanted)
        points[block], axes[block] = positions[:, :-1], rotations[:, [-1, 4, 5]]
    pairs, axes = np.split(_resample(points, human.fps), 7, axis=1), _resample(axes, human.fps)
    return Landmarks(*pairs, axes[:, 0], axes[:, 1:])  # type: ignore[call-arg]


def _joints_above(human: HumanMotion, pair: list[int]) -> list[int]:
    """The next joints up two limbs, past any that only spread a twist along a bone."""
    found = []
    for index in pair:
        index = human.joints[index].parent
        while index > 0 and re.search("roll|twist", human.joints[index].name):
            index = human.joints[index].parent
        found.append(index)
    return found


def _find_pair(human: HumanMotion, *parts: str) -> list[int]:
    # Mixamo and others put a namespace before each name.
    names = [re.sub(r".*:|^mixamorig|[^a-z0-9]", "", joint.name) for joint in human.joints]
    for part in parts:
        for pattern in ("left{0} right{0}", "l{0} r{0}", "{0}l {0}r"):
            pair = pattern.format(part).split()
            if set(pair) <= set(names):
                return [names.index(name) for name in pair]
    example = parts[-1].title()
    raise InputError(f"the skeleton has no joints named like Left{example} and Right{example}")


def _resample(values: Array, fps: float) -> Array:
    """`[T, ...]` at 30 fps, with marker noise smoothed away."""
    times = np.arange(len(values)) / fps
    smooth = gaussian_filter1d(values, 0.025 * fps, axis=0, mode="nearest")
    count = max(2, int(times[-1] * FPS + 0.01) + 1)
    return scipy.interpolate.make_interp_spline(times, smooth, k=1)(np.arange(count) / FPS)
