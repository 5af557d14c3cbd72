"""Puts human motion on the G1, and sets G1 motion from elsewhere on its feet."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from g1_model import footprints as fp
from g1_model.arrays import Array
from g1_model.bvh import HumanMotion
from g1_model.errors import InputError
from g1_model.footing import keep_apart, lock_feet, outwards, runs, stand_on
from g1_model.human import Landmarks, find_landmarks
from g1_model.ik import LinkTarget, reach
from g1_model.kinematics import foot_transforms, link_positions, pelvis_transforms
from g1_model.motion import FPS, Motion, blocks
from g1_model.pose import assemble, heading, within_limits, wrap_angle
from g1_model.robot import (
    HIP_POINTS,
    JOINT_NAMES,
    LINK_NAMES,
    LOWER_LIMITS,
    STANCE_JOINTS,
    UPPER_LIMITS,
    WAIST,
)

# The G1's proportions, m.
_LEG, _UPPER_ARM, _FOREARM = 0.654, 0.185, 0.185
_EXTRA_WIDTH = 0.035  # Its hips are wider than a human's of that height.
_MIN_WIDTH = 0.165  # Between feet that are side by side.
_BODY_RADII = np.array([0.16, 0.225])  # Wrists stay outside this ellipse round the trunk.
_MAX_HANDOVER_GAP, _DOUBLE_SUPPORT = 3, 2  # frames
_SIDES = np.array([1.0, -1.0])
_UP = np.array([0.0, 0.0, 1.0])
_SHOULDERS = [LINK_NAMES.index(f"{side}_shoulder_roll_link") for side in ("left", "right")]
_ARM_JOINTS = np.array([i for i, n in enumerate(JOINT_NAMES) if "shoulder" in n or "elbow" in n])


def retarget(human: HumanMotion) -> tuple[Motion, Array]:
    """Return the G1's motion at 30 fps, and its contacts `[T, 4]`."""
    body = find_landmarks(human)
    bones = [body.hips - body.knees, body.knees - body.ankles]
    leg = np.linalg.norm(bones, axis=-1).mean(axis=(1, 2)).sum()
    if not leg > 0:
        raise InputError("the skeleton's legs have no length")
    scale = _LEG / leg
    qpos = _pose_arms(_pose_trunk(body, scale), body)
    prints = _human_footprints(body, scale)
    prints[..., fp.PITCH] *= 0.75  # The G1's foot is rigid.
    # Markers give each foot a false toe-in or toe-out.
    splay = wrap_angle(prints[..., fp.YAW] - heading(qpos)[:, None])
    prints[..., fp.YAW] -= np.clip(np.median(splay, axis=0) - 0.04 * _SIDES, -0.6, 0.6)
    contacts = _with_double_support(_settle_on_floor(qpos, prints), prints, qpos[:, 2])
    prints[..., fp.XY] += outwards(heading(qpos), np.full(len(qpos), _EXTRA_WIDTH))
    return plant(_guess_legs(qpos, prints), prints, contacts), contacts


def ground(motion: Motion) -> tuple[Motion, Array]:
    """Set G1 motion on the floor at 30 fps with locked feet; return it and contacts `[T, 4]`."""
    qpos = motion.resampled(FPS).qpos
    if len(qpos) < 2:
        raise InputError("a motion needs at least two frames at 30 fps")
    prints = fp.to_footprints(foot_transforms(qpos))
    contacts = _settle_on_floor(qpos, prints)
    return plant(qpos, prints, contacts), contacts


def plant(qpos: Array, prints: Array, contacts: Array) -> Motion:
    """Stand `[T, 36]` on footprints `[T, 2, 6]` that are kept apart and locked, within limits."""
    for _ in range(2):
        prints = lock_feet(keep_apart(prints, heading(qpos), _MIN_WIDTH), contacts)
    return Motion(within_limits(stand_on(qpos, prints)))


def _settle_on_floor(qpos: Array, prints: Array) -> Array:
    """Bring the floor to height 0, in place, and return the contacts `[T, 4]`."""
    level = fp.floor_height(prints, FPS)
    prints[..., fp.HEIGHT] -= level
    planted = fp.planted_feet(fp.detect_contacts(prints, FPS))
    # A capture volume's floor is seldom quite level.
    total, count = gaussian_filter1d(
        np.sum([prints[..., fp.HEIGHT] * planted, planted], axis=-1), FPS / 2
    )
    slope = total / (count + 0.01)
    prints[..., fp.HEIGHT] -= slope[:, None]
    qpos[:, 2] -= level + slope
    return fp.detect_contacts(prints, FPS)


def _with_double_support(contacts: Array, prints: Array, height: Array) -> Array:
    """Contacts `[T, 4]` in which each step of a walk begins before the last one ends.

    A brisk walk's double support is too brief to detect. It is told from a run's flight by the
    pelvis's `height` `[T]`, which dips between a walker's steps and peaks between a runner's.
    """
    found = fp.planted_feet(contacts)
    planted, dips = found.copy(), gaussian_filter1d(height, 2, order=2, mode="nearest") > 0
    for foot in range(2):
        landings = {start for start, _ in runs(found[:, 1 - foot]) if start}
        for start, lift in runs(found[:, foot]):
            soon = range(max(lift - _DOUBLE_SUPPORT, start) + 1, lift + _MAX_HANDOVER_GAP + 1)
            for landing in sorted(landings.intersection(soon))[:1]:
                if dips[(lift + landing) // 2]:
                    lack = landing - lift + _DOUBLE_SUPPORT
                    planted[lift : lift + (lack + 1) // 2, foot] = True
                    planted[max(landing - lack // 2, 0) : landing, 1 - foot] = True
    return fp.heel_and_toe(planted, prints)


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def _frame(left: Array, up: Array) -> Array:
    """`[..., 3, 3]` rotations whose Y is `left` and whose Z is nearest to `up`."""
    left = _unit(left)
    forward = _unit(np.cross(left, up))
    if not np.allclose(np.linalg.norm(forward, axis=-1), 1):
        raise InputError("the skeleton's hips, shoulders or toes coincide")
    return np.stack([forward, left, np.cross(forward, left)], axis=-1)


def _mean_axis(axes: Array, direction: Array, weights: Array) -> Array:
    """`[T, 3]` the axis of a body `[T, 3, 3]` that on average points in `direction`."""
    local = (direction[..., None, :] @ axes)[:, 0]
    return axes @ _unit(weights @ local)


def _pose_trunk(body: Landmarks, scale: float) -> Array:
    hips = body.hips.mean(axis=1)
    spine = _unit(body.shoulders.mean(axis=1) - hips)
    if np.percentile(spine[:, 2], 90) < 0.3 and abs(np.median(spine[:, 0])) > 0.9:
        raise InputError("the performer's spine lies along Z; BVH motion must have Y up")
    left = _unit(body.hips[:, 0] - body.hips[:, 1])
    forward = np.cross(left, spine)
    # Some skeletons put the shoulders behind the spine, which reads as a lasting backward lean.
    backward_lean = np.median(forward[:, 2])
    if 0 < backward_lean < 0.3:
        spine = _unit(spine + backward_lean * forward)
    own_up = _mean_axis(body.pelvis_axes, spine, np.ones(len(spine)))
    pelvis = _frame(left, own_up + spine)
    across = body.shoulders[:, 0] - body.shoulders[:, 1]
    across -= 0.7 * spine * (across * spine).sum(axis=-1, keepdims=True)  # A shrug is no lean.
    torso = _frame(across, spine)
    joints = np.tile(STANCE_JOINTS, (len(hips), 1))
    waist = Rotation.from_matrix(pelvis.swapaxes(1, 2) @ torso).as_euler("ZXY")
    joints[:, WAIST] = np.clip(waist, LOWER_LIMITS[WAIST], UPPER_LIMITS[WAIST])
    position = hips * scale - pelvis[..., 2] * HIP_POINTS[0, 2]
    return assemble(position, Rotation.from_matrix(pelvis), joints)


def _pose_arms(qpos: Array, body: Landmarks) -> Array:
    pelvis, targets = pelvis_transforms(qpos), []
    shoulders = np.concatenate(
        [link_positions(qpos[block])[:, _SHOULDERS] for block in blocks(len(qpos))]
    )
    for index, side in enumerate(("left", "right")):
        elbow = shoulders[:, index] + _UPPER_ARM * _unit(body.elbows - body.shoulders)[:, index]
        wrist = elbow + _FOREARM * _unit(body.wrists - body.elbows)[:, index]
        elbow += _off_the_body(elbow, pelvis, _BODY_RADII - 0.04)
        wrist += _off_the_body(wrist, pelvis, _BODY_RADII)
        targets.append(LinkTarget(LINK_NAMES.index(f"{side}_elbow_link"), elbow))
        targets.append(LinkTarget(LINK_NAMES.index(f"{side}_wrist_yaw_link"), wrist))
    return reach(qpos, targets, _ARM_JOINTS, FPS)


def _off_the_body(points: Array, pelvis: Array, radii: Array) -> Array:
    """`[T, 3]` world shifts that take points out of an elliptic cylinder round the trunk."""
    local = ((points - pelvis[:, :3, 3])[:, None] @ pelvis[:, :3, :3])[:, 0]
    inside = np.clip(np.linalg.norm(local[:, :2] / radii, axis=-1), 0.3, 1)
    below_head = np.clip((0.55 - local[:, 2]) / 0.15, 0, 1)
    shift = local[:, :2] * ((1 / inside - 1) * below_head)[:, None]
    return (pelvis[:, :3, :2] @ shift[..., None])[..., 0]


def _human_footprints(body: Landmarks, scale: float) -> Array:
    feet = np.zeros((len(body.ankles), 2, 4, 4))
    for side in range(2):
        ankle, toe = body.ankles[:, side] * scale, body.toes[:, side] * scale
        # A foot is flat when its ankle is low and slow.
        speed = np.linalg.norm(np.gradient(ankle, axis=0), axis=-1) * FPS
        cost = speed / 0.1 + (ankle[:, 2] - ankle[:, 2].min()) / 0.03
        up = _mean_axis(body.foot_axes[:, side], _UP, np.exp(cost.min() - cost))
        feet[:, side, :3, :3] = _frame(np.cross(up, toe - ankle), up)
        feet[:, side, :3, 3] = ankle
    return fp.to_footprints(feet)


def _guess_legs(qpos: Array, prints: Array) -> Array:
    """Leg angles near the solution, so that IK bends each knee the right way."""
    feet = np.linalg.inv(pelvis_transforms(qpos))[:, None] @ fp.to_transforms(prints)
    leg = feet[..., :3, 3] - HIP_POINTS
    half_knee = np.arccos(np.minimum(np.linalg.norm(leg, axis=-1) / _LEG, 0.97))
    hip = np.arctan2(-leg[..., 0], -leg[..., 2]) - half_knee
    result = qpos.copy()
    result[:, [7, 13]], result[:, [10, 16]] = hip, 2 * half_knee
    result[:, [11, 17]] = -0.5 * half_knee
    return result
