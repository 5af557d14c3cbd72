"""The stretches of held-out motion that in-betweening is tested on."""

import numpy as np

from g1_model.arrays import Array
from g1_model.formats import read_motion
from g1_model.ik import solve_legs
from g1_model.kinematics import foot_transforms
from g1_model.motion import FPS
from g1_model.robot import LOWER_LIMITS, UPPER_LIMITS
from motionbricks_training.data.corpus import Recording

FRAMES = 36
_MIN_TRAVEL = 0.3  # m in a window of a generated clip, for it to count as a walk


def held_out_sets(recordings: list[Recording], count: int, seed: int = 0) -> dict[str, Array]:
    """Windows `[N, 36, 36]` by the name of their set; at most `count` each, and none empty."""
    rng = np.random.default_rng(seed)
    held_out = {item: item.load() for item in recordings if item.held_out}

    def windows(kind: str) -> list[Array]:
        return [
            clip.qpos[start : start + FRAMES]
            for item, clip in held_out.items()
            if item.kind.startswith(kind)
            for start in range(0, len(clip.qpos) - FRAMES + 1, 6)
            if clip.good[start : start + FRAMES].all()
        ]

    # These are used as their authors made them, without our clean-up.
    originals = [
        read_motion(item.source).resampled(FPS).qpos
        for item in held_out
        if item.kind == "generated"
    ]
    sets = {
        "locomotion": windows("locomotion"),
        "all kinds": windows(""),
        "generated walks": [
            qpos[start : start + FRAMES]
            for qpos in originals
            for start in range(0, len(qpos) - FRAMES + 1, 3)
            if np.linalg.norm(qpos[start + FRAMES - 1, :2] - qpos[start, :2]) > _MIN_TRAVEL
        ],
    }
    chosen = {
        name: rng.permutation(np.array(found))[:count] for name, found in sets.items() if found
    }
    if "locomotion" in chosen:
        chosen["another retargeter"] = np.array([_restyled(w, rng) for w in chosen["locomotion"]])
    return chosen


def _restyled(qpos: Array, rng: np.random.Generator) -> Array:
    """A window with another pelvis height, and so knee bend, arm carriage and floor offset."""
    result = qpos.copy()
    result[:, 2] -= rng.uniform(0, 0.06)
    result = solve_legs(result, foot_transforms(qpos), 5)
    result[:, 22:] += rng.uniform(-0.3, 0.3, 14)
    result[:, 7:] = np.clip(result[:, 7:], LOWER_LIMITS, UPPER_LIMITS)
    result[:, 2] += rng.uniform(-0.025, 0.025)
    return result
