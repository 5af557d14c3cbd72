"""In-betweening through the exported graph, beside real motion and straight interpolation."""

import numpy as np

from g1_model import footprints as fp
from g1_model import metrics
from g1_model.arrays import Array
from g1_model.errors import InputError
from g1_model.kinematics import foot_transforms, link_positions
from g1_model.layout import END_FRAMES
from g1_model.motion import FPS, Motion
from g1_model.pose import ground_pose, interpolate, wrap_angle
from g1_model.robot import HAND_LINKS
from motionbricks_planner import Backbone, Keyframe

Figures = dict[str, float]


def generate(backbone: Backbone, windows: Array, seed: int = 0) -> Array:
    """`[N, T, 36]` each window's middle, made anew from its two ends."""
    return np.array(
        [
            backbone.inbetween(
                window[:END_FRAMES], window[-END_FRAMES:], len(window), seed + i
            ).qpos
            for i, window in enumerate(windows)
        ]
    )


def straight(windows: Array) -> Array:
    """`[N, T, 36]` each window's middle, interpolated between its two ends."""
    result, inner = windows.copy(), slice(END_FRAMES - 1, 1 - END_FRAMES)
    for window in result:
        window[inner] = interpolate(window[inner][[0, -1]], np.linspace(0, 1, len(window[inner])))
    return result


def errors(motions: Array, windows: Array) -> Array:
    """`[N, T, 30]` link errors, m."""
    return np.array(list(map(metrics.link_errors, motions, windows)))


def body_error(motions: Array, windows: Array) -> float:
    """The mean link error over the generated frames, m."""
    return float(errors(motions, windows)[:, END_FRAMES:-END_FRAMES].mean())


def score(motions: Array, windows: Array) -> Figures:
    """Every figure that compares motions `[N, T, 36]` with the real windows."""
    made, real = ([Motion(qpos) for qpos in group] for group in (motions, windows))
    miss = ground_pose(motions[:, -1]) - ground_pose(windows[:, -1])
    reached = (np.linalg.norm(miss[:, :2], axis=1) < 0.05) & (
        abs(wrap_angle(miss[:, 2])) < np.radians(15)
    )
    error = body_error(motions, windows)
    return {
        "windows": len(windows),
        "body_error_cm": 100 * error,
        "body_error_ratio": error / body_error(straight(windows), windows),
        "reach_percent": 100 * reached.mean(),
        "keyframe_error_cm": 100
        * errors(motions, windows)[:, -END_FRAMES:].max(axis=(1, 2)).mean(),
        "skate_cm_s": 100 * float(np.nanmean(list(map(metrics.skate, made)))),
        "drag_cm_s": 100 * float(np.nanmean(list(map(metrics.drag, made)))),
        "clearance_cm": 100 * float(np.nanmedian(list(map(metrics.clearance, made)))),
        "penetration_cm": 100 * max(map(metrics.penetration, made)),
        "jitter_ratio": sum(map(metrics.jitter, made)) / sum(map(metrics.jitter, real)),
        "contact_percent": 100 * (_planted(motions) == _planted(windows)).mean(),
    }


def _planted(motions: Array) -> Array:
    """`[N, T - 8, 2]` which feet are planted in the generated frames, by forward kinematics."""
    contacts = [fp.detect_contacts(fp.to_footprints(foot_transforms(q)), FPS) for q in motions]
    return np.array(list(map(fp.planted_feet, contacts)))[:, END_FRAMES:-END_FRAMES]


def diversity(backbone: Backbone, windows: Array, seeds: int = 20) -> Figures:
    """The mean link distance between two seeds' motions for the same request, at temperature 1."""
    distances: dict[str, list[float]] = {"whole_target": [], "root_target": []}
    for window in windows:
        targets = window[-END_FRAMES:], [Keyframe(root=ground_pose(window[-1]))]
        for found, target in zip(distances.values(), targets, strict=True):
            request = window[:END_FRAMES], target, len(window)
            made = np.array([backbone.inbetween(*request, seed, 1).qpos for seed in range(seeds)])
            found.append(body_error(made, np.roll(made, 1, axis=0)))
    return {f"diversity_{name}_cm": 100 * float(np.mean(x)) for name, x in distances.items()}


def partial_keyframes(backbone: Backbone, windows: Array) -> Figures:
    """The worst miss of a hand-only keyframe, and of a whole pose in mid-sequence, with skate."""
    hands, middles, made = [], [], []
    for window in windows:
        context, count, middle = window[:END_FRAMES], len(window), len(window) // 2
        goal = link_positions(window[-1:])[0, HAND_LINKS[1]]
        try:
            reaching = backbone.inbetween(context, [Keyframe(-1, right_hand=goal)], count)
        except InputError:  # Refused as out of reach, which the recording shows it is not.
            reaching = Motion(context)
        hands.append(np.linalg.norm(link_positions(reaching.qpos[-1:])[0, HAND_LINKS[1]] - goal))
        keys = [Keyframe.from_qpos(window[frame], frame) for frame in (middle, -1)]
        passing = backbone.inbetween(context, keys, count)
        middles.append(metrics.link_errors(passing.qpos, window)[middle].max())
        made.append([metrics.skate(reaching), metrics.skate(passing)])
    skates = 100 * np.nanmean(made, axis=0)
    return {
        "windows": len(windows),
        "hand_only_worst_cm": 100 * max(hands),
        "hand_only_skate_cm_s": skates[0],
        "mid_sequence_worst_cm": 100 * max(middles),
        "mid_sequence_skate_cm_s": skates[1],
    }
