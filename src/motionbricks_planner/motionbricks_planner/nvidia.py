"""NVIDIA's released G1 model, which is told only how a motion starts and how it ends.

Its tensors have eight slots: the context's four frames, then the target's. A pose is our `qpos`
with its quaternion as xyzw, seen from the last context frame.
"""

import json
from pathlib import Path

import numpy as np
from scipy.ndimage import correlate1d, gaussian_filter1d

from g1_model.arrays import Array
from g1_model.errors import InputError, MotionBricksError
from g1_model.ik import solve_legs
from g1_model.kinematics import foot_transforms
from g1_model.layout import (
    COLUMNS,
    END_FRAMES,
    FRAMES_PER_TOKEN,
    GROUP_OF_COLUMN,
    GROUPS,
    LIMBS,
    MAX_FRAMES,
    POSTURE_COLUMNS,
)
from g1_model.motion import FPS
from g1_model.pose import in_world, join_pose, split_pose
from g1_model.robot import JOINT_NAMES, QPOS_SIZE
from motionbricks_planner.graphs import Tensors
from motionbricks_planner.request import CONTEXT, TARGET, Request

MIN_FRAMES = 20  # Its shortest motion has 24, and is played faster to fit.
_TOKEN_COUNTS = np.arange(6, 17)
_TO_XYZW = np.r_[:3, 4:7, 3, 7:QPOS_SIZE]
_FROM_XYZW = np.argsort(_TO_XYZW)
_ROOT_FILTER = [-0.0465, 0.0639, 0.2827, 0.3998, 0.2827, 0.0639, -0.0465]
_SEAM = END_FRAMES - 1
_FADE = 0.3 * FPS  # Frames over which a correction of the body fades.
_STRIDE_BLUR = 8.0  # Frames. Smoothing by so much leaves the posture, without the stride.
_MANIFEST = "unitree_g1_n1.json"


class NvidiaGraph:
    """The interface of `mmm_v6_g1_fp32.onnx` and `mmm_v6_g1_fp16.onnx`."""

    INPUTS = frozenset(
        {
            "context_qpos",
            "target_qpos",
            "has_global_root_values",
            "has_local_root_values",
            "has_local_poses",
            "allowed_pred_num_tokens",
        }
    )
    mid_keyframes = False

    def inputs(self, request: Request, rng: np.random.Generator, temperature: float) -> Tensors:
        """As in `Graph`. The model takes its likeliest tokens, so there is no noise."""
        ends = _Ends(request)
        ground, rooted = ends.target_ground()
        body, posed = ends.target("body")
        posture, has_posture = ends.target("posture")
        # A masked slot must still hold a pose, and its height counts as part of the root.
        filler = ends.context("body")[-1].copy()
        if has_posture.any():
            filler[0] = posture[has_posture][-1, 0]
        poses = {
            "context_qpos": join_pose(ends.context("root"), ends.context("body")),
            "target_qpos": join_pose(ground, np.where(posed[:, None], body, filler)),
        }
        context = [True] * END_FRAMES
        # A slot's velocity is the step to the next one, so each end's last has none.
        masks = {
            "has_global_root_values": [*context, *rooted],
            "has_local_root_values": [*context[1:], False, *(rooted[:-1] & rooted[1:]), False],
            "has_local_poses": [*context, *posed],
            "allowed_pred_num_tokens": np.isin(_TOKEN_COUNTS, _token_counts(ends.lengths)),
        }
        return {name: x[None, :, _TO_XYZW].astype(np.float32) for name, x in poses.items()} | {
            name: np.array([mask], np.int32) for name, mask in masks.items()
        }

    def plans(self, outputs: Tensors) -> Tensors:
        """As in `Graph`."""
        poses = outputs["pred_qpos"][..., _FROM_XYZW].astype(float)
        ground, body = map(np.array, zip(*map(split_pose, poses), strict=True))
        # Either sign of a quaternion may come, and the heading is near 0 at the seam.
        ground[..., 2] -= 2 * np.pi * np.rint(ground[:, _SEAM, 2:] / (2 * np.pi))
        return {
            "ground": ground,
            "body": body,
            "contacts": outputs["pred_foot_contacts"] - 0.5,
            "frames": FRAMES_PER_TOKEN * outputs["pred_num_tokens"].ravel(),
        }

    def forced(self, inputs: Tensors, plans: Tensors) -> Tensors:
        """As in `Graph`."""
        allowed = plans["frames"][:, None] == FRAMES_PER_TOKEN * _TOKEN_COUNTS
        return inputs | {"allowed_pred_num_tokens": allowed.astype(np.int32)}

    def motion(self, request: Request, outputs: Tensors) -> tuple[Array, Array, Array]:
        """As in `Graph`: smoothed, fitted to an allowed length, and bent through both ends."""
        ends, plans = _Ends(request), self.plans(outputs)
        made = int(plans["frames"][0])
        if made not in FRAMES_PER_TOKEN * _token_counts(ends.lengths):
            raise MotionBricksError(f"NVIDIA's model made {made} frames, which were not allowed")
        motion = np.hstack([plans[name][0, :made] for name in ("ground", "body", "contacts")])
        position, inner = [0, 1, 3], slice(_SEAM, -_SEAM)
        motion[inner, position] = correlate1d(motion[:, position], _ROOT_FILTER, axis=0)[inner]
        count = ends.lengths[abs(ends.lengths - made).argmin()]
        ours, theirs = ([0, _SEAM, length - END_FRAMES, length - 1] for length in (count, made))
        motion = _through(np.interp(np.arange(count), ours, theirs), np.arange(made), motion)
        ground, body, contacts = np.split(motion, [3, -4], axis=1)
        body = _in_posture(ground, body, *ends.keys("posture", count))
        ground += _correction(ground, *ends.keys("root", count), fade=np.inf)
        body += _correction(body, *ends.keys("body", count), fade=_FADE)
        return ground, body, contacts > 0


def check_joint_order(model: Path) -> None:
    """Refuse a model whose manifest, if it lies beside it, has other joints than the G1's."""
    manifest = model.with_name(_MANIFEST)
    if not manifest.is_file():
        return
    try:
        names = tuple(json.loads(manifest.read_bytes())["joint_names"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"cannot read joint_names from {manifest}: {error!r}") from error
    if names != JOINT_NAMES:
        raise InputError(f"the joints in {manifest} are not the G1's 29 in Unitree's order")


class _Ends:
    """A request that the model can express, seen from its origin.

    Attributes:
        lengths: `[N]` the numbers of frames that the motion may have.
    """

    def __init__(self, request: Request) -> None:
        tensors = request.tensors()
        self._values, self._given = tensors["constraints"].copy(), tensors["given"].copy()
        self.lengths = np.flatnonzero(request.allowed) + 1
        if (longest := self.lengths.max()) < MIN_FRAMES:
            raise InputError(
                f"NVIDIA's model makes {MIN_FRAMES} to {MAX_FRAMES} frames, not {longest}"
            )
        self.lengths = self.lengths[self.lengths >= MIN_FRAMES]
        if len(self.lengths) == 1:  # The last frames' rows are then the target's too.
            last = slice(self.lengths[0] - END_FRAMES, self.lengths[0])
            moved = (self._given[last] & ~self._given[TARGET])[:, GROUP_OF_COLUMN]
            self._values[TARGET][moved] = self._values[last][moved]
            self._given[TARGET] |= self._given[last]
            self._given[last.start : MAX_FRAMES] = False
        self._refuse_what_is_beyond_it()

    def _refuse_what_is_beyond_it(self) -> None:
        for group in ("root", "body"):
            if len(rows := self._given[END_FRAMES:MAX_FRAMES, GROUPS[group]].nonzero()[0]):
                raise InputError(
                    f"NVIDIA's model takes keyframes only in the last {END_FRAMES} frames, and a "
                    f"{group.replace('body', 'pose')} is at frame {rows[0] + END_FRAMES}"
                )
        for limb in LIMBS:
            places = self._values[:, COLUMNS[limb]]
            # A foot that is to stay where it stands only hints at which one steps first.
            hinted = (places == places[_SEAM]).all(axis=1) & limb.endswith("foot")
            if (self._given[:, GROUPS[limb]] & ~self._given[:, GROUPS["body"]] & ~hinted).any():
                raise InputError(f"NVIDIA's model takes whole poses, and no {limb} keyframe")

    def context(self, group: str) -> Array:
        """`[4, C]` a group's values in the context."""
        return self._values[CONTEXT, COLUMNS[group]]

    def target(self, group: str) -> tuple[Array, Array]:
        """A group's values `[4, C]` in the target, and `[4]` whether each is given."""
        return self._values[TARGET, COLUMNS[group]], self._given[TARGET, GROUPS[group]]

    def keys(self, group: str, count: int) -> tuple[Array, Array]:
        """The frames `[N]` at which a group is given in so many, and its values `[N, C]`."""
        rows = np.r_[: count - END_FRAMES, MAX_FRAMES : MAX_FRAMES + END_FRAMES]
        frames = self._given[rows, GROUPS[group]].nonzero()[0]
        return frames, self._values[rows[frames], COLUMNS[group]]

    def target_ground(self) -> tuple[Array, Array]:
        """The target's ground poses `[4, 3]`, and `[4]` whether each is known."""
        (root, has_root), (path, has_path) = self.target("root"), self.target("path")
        ground, known = np.where(has_root[:, None], root, path), has_root | has_path
        velocity, has_velocity = self.target("velocity")
        if known.any():  # A velocity is told by where the other frames are.
            slot = known.nonzero()[0][-1]
            seconds = (np.arange(END_FRAMES) - slot)[:, None] / FPS
            ground[~known] = in_world(ground[slot], velocity[slot] * seconds)[~known]
            known |= has_velocity[slot]
        return ground, known


def _token_counts(lengths: Array) -> Array:
    return np.rint(lengths / FRAMES_PER_TOKEN).clip(_TOKEN_COUNTS[0], _TOKEN_COUNTS[-1])


def _through(time: Array, frames: Array, values: Array) -> Array:
    """`values` `[N, C]` at `frames` `[N]`, interpolated at `time` `[T]`. The ends are held."""
    return np.transpose([np.interp(time, frames, row) for row in np.eye(len(frames))]) @ values


def _ease(share: Array) -> Array:
    share = share.clip(0, 1)
    return share * share * (3 - 2 * share)


def _correction(values: Array, frames: Array, keys: Array, fade: float) -> Array:
    """What bends `values` `[T, C]` through `keys` at `frames`, and is gone `fade` frames away."""
    time = np.arange(len(values))
    distance = abs(time[:, None] - frames).min(axis=1, keepdims=True)
    return _through(time, frames, keys - values[frames]) * _ease(1 - distance / fade)


def _in_posture(ground: Array, body: Array, frames: Array, postures: Array) -> Array:
    """Bodies `[T, 32]` with the same stride and feet, round `postures` at `frames`."""
    if not len(frames):
        return body
    time, result = np.arange(len(body)), body.copy()
    own = gaussian_filter1d(body[:, POSTURE_COLUMNS], _STRIDE_BLUR, axis=0)
    change = _through(time, frames, postures) - own
    result[:, POSTURE_COLUMNS] += change * _ease((time[:, None] - _SEAM) / _FADE)
    feet = foot_transforms(join_pose(ground, body))
    return split_pose(solve_legs(join_pose(ground, result), feet, 2))[1]
