"""A user's keyframes: checked and encoded before the networks run, and met exactly after."""

from collections.abc import Callable, Sequence
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from g1_model import footprints as fp
from g1_model.arrays import Array
from g1_model.errors import InputError
from g1_model.footing import lock_feet, stand_on
from g1_model.kinematics import foot_transforms
from g1_model.layout import CONSTRAINT_ROWS, END_FRAMES, LIMBS, MAX_FRAMES, MIN_FRAMES
from g1_model.motion import FPS
from g1_model.pose import checked_qpos, ground_pose, placed, split_pose
from motionbricks_planner.keyframe import Keyframe
from motionbricks_planner.limb_targets import LimbTargets
from motionbricks_planner.request import Request

MAX_SPEED = 6.0  # m/s that a keyframe may ask for, with 2 m of slack for a limb's reach.
_ROUNDS = 3


class Inbetween:
    """One call of `Backbone.inbetween`."""

    def __init__(
        self, context: ArrayLike, target: ArrayLike | Sequence[Keyframe], frames: int | None
    ) -> None:
        if frames is not None and not (
            isinstance(frames, Integral) and MIN_FRAMES <= frames <= MAX_FRAMES
        ):
            raise InputError(f"frames is {frames!r}; expected {MIN_FRAMES} to {MAX_FRAMES}")
        self._context = checked_qpos(context, "context", END_FRAMES)
        self.request = Request(self._context, frames)
        self._keyframes: list[Keyframe] = []
        self._poses: dict[int, Array] = {}  # Whole poses, by frame.
        if isinstance(target, Sequence) and all(isinstance(item, Keyframe) for item in target):
            for keyframe in target:
                self._add(keyframe, frames)  # type: ignore[arg-type]
        else:
            poses = checked_qpos(target, "target", END_FRAMES)  # type: ignore[arg-type]
            self._check_distance(poses[-1], frames or MAX_FRAMES)
            self._poses = dict(enumerate(poses, -END_FRAMES))
        if self._poses:
            rows = np.array([self._row(frame, frames) for frame in self._poses])
            self.request.set_poses(rows, np.array(list(self._poses.values())))
        if not self.request.allowed.any():
            raise InputError("the keyframes leave no room for those counted from the end")

    def _row(self, frame: int, frames: int | None) -> int:
        if -END_FRAMES <= frame < 0:
            return CONSTRAINT_ROWS + frame
        if frame < 0 and frames is None:
            raise InputError(f"a keyframe at frame {frame} needs `frames`; only -4 to -1 do not")
        index = frame if frame >= 0 else frame + (frames or 0)
        if not END_FRAMES <= index < (frames or MAX_FRAMES):
            last = (frames or MAX_FRAMES) - 1
            raise InputError(f"a keyframe is at frame {frame}; expected {END_FRAMES} to {last}")
        return index

    def _check_distance(self, position: Array, frames: int) -> None:
        distance = np.linalg.norm(position[:2] - self.request.origin[:2])
        if distance > 2 + MAX_SPEED * (frames - END_FRAMES) / FPS:
            raise InputError(f"a keyframe is {distance:.3g} m away, too far for {frames} frames")

    def _add(self, keyframe: Keyframe, frames: int | None) -> None:
        row = self._row(keyframe.frame, frames)
        if row < MAX_FRAMES and frames is None:
            self.request.allowed[:row] = False
        for group in ("root", "velocity", *LIMBS):
            if (values := getattr(keyframe, group)) is not None:
                self.request.set(group, row, values)
                if group != "velocity":
                    self._check_distance(values, min(row + 1, frames or MAX_FRAMES))
        if keyframe.pose is not None:
            pose = np.asarray(keyframe.pose)
            self.request.set("body", row, split_pose(pose[None])[1][0])
            if keyframe.root is not None:
                x, y, yaw = np.asarray(keyframe.root)
                pose = placed(pose, [0, 0, yaw - ground_pose(pose)[2]])
                self._poses[keyframe.frame] = np.concatenate([[x, y], pose[2:]])
        self._keyframes.append(keyframe)

    def solve(self, generate: Callable[[Request], tuple[Array, Array]]) -> Array:
        """Return `[T, 36]` clean motion through the keyframes, from the networks' `generate`."""
        qpos, contacts = generate(self.request)
        self.request.allowed = np.arange(1, MAX_FRAMES + 1) == len(qpos)
        fixed = np.arange(len(qpos)) < END_FRAMES
        fixed[[*self._poses, *(key.frame for key in self._keyframes if key.pose is not None)]] = (
            True
        )
        rooted = fixed.copy()
        rooted[[key.frame for key in self._keyframes if key.root is not None]] = True
        targets = LimbTargets(self._keyframes, fixed, rooted)
        # A limb's keyframe alone pulls only weakly on the root, so the path is steered towards it.
        for _ in range(_ROUNDS):
            frames, path = targets.path_keyframes(qpos)
            if not len(frames):
                break
            self.request.set("path", frames, path)
            qpos, contacts = generate(self.request)
        qpos[:END_FRAMES] = self._context
        for frame, pose in self._poses.items():
            qpos[frame] = pose
        made = foot_transforms(qpos)
        feet, pinned = targets.place_feet(made)
        prints = fp.to_footprints(feet)
        qpos = targets.lean(qpos)
        # Motion from elsewhere often stands a little above or below the floor.
        floor = prints[fixed, :, fp.HEIGHT].min()
        floor *= floor < 0.04
        prints[..., fp.HEIGHT] -= floor
        qpos[:, 2] -= floor
        lifted = (prints[..., fp.HEIGHT] > 0.06) | ((feet - made)[..., 2, 3] > 0.005)
        contacts = contacts & ~np.repeat(lifted, 2, axis=1)
        qpos = stand_on(qpos, lock_feet(prints, contacts, pinned, 0.04), fixed, 0.652, 3)
        qpos[:, 2] += floor
        return targets.checked(targets.place_hands(qpos))
