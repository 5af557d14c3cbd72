"""Playing a clip: the backbone makes the way into it from a stance, and the way back out."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from g1_model import footprints as fp
from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError
from g1_model.formats import read_file
from g1_model.kinematics import foot_transforms, pelvis_transforms
from g1_model.layout import END_FRAMES, POSTURE_COLUMNS
from g1_model.metrics import skate
from g1_model.motion import FPS, Motion
from g1_model.pose import (
    checked_qpos,
    ground_pose,
    in_world,
    placed,
    rotate_xy,
    seen_from,
    split_pose,
    within_limits,
)
from g1_model.retarget import ground
from motionbricks_planner.backbone import Backbone
from motionbricks_planner.goal import GoalState
from motionbricks_planner.inbetween import Inbetween
from motionbricks_planner.limits import VelocityLimits
from motionbricks_planner.objects import InteractionError
from motionbricks_planner.style import POSTURE_LOWER, POSTURE_UPPER
from motionbricks_planner.timeline import FRAME

MAX_SECONDS = 600.0
TRANSITION_FRAMES = 48  # Of each way, with the four at either end that are given.
_MIN_FRAMES = 3 * END_FRAMES
_MAX_SPEED = 5.0  # m/s of the pelvis; more is a jump in the data.
_LOWEST_END, _MOST_TILT = 0.5, 0.8  # m and rad of the pelvis, at the clip's two ends
_RUN_UP, _RUN_OUT = 0.55, 0.5  # s at the clip's own velocity that each transition covers
_SLIDING = 0.007  # m/s
_STEPPING_FRAMES = slice(8, 38)
_STRIDE = 31  # frames


@dataclass(frozen=True, eq=False)
class Clip:
    """Motion that is fit to play: `qpos [T, 36]` on the floor at 30 fps, and `contacts [T, 4]`."""

    qpos: Array
    contacts: Array

    def __post_init__(self) -> None:
        qpos = checked_qpos(self.qpos, "the clip")
        _check_length(len(qpos))
        contacts = finite_array(self.contacts, (len(qpos), 4), "its contacts").astype(bool)
        object.__setattr__(self, "qpos", qpos)
        object.__setattr__(self, "contacts", contacts)
        jumps = np.linalg.norm(np.diff(qpos[:, :3], axis=0, prepend=qpos[:1, :3]), axis=1)
        faults = {
            "a joint is past its range or speed": np.abs(within_limits(qpos) - qpos).max(axis=1)
            > 1e-3,
            "the pelvis jumps": jumps * FPS > _MAX_SPEED,
        }
        for fault, frames in faults.items():
            if frames.any():
                raise InputError(f"{fault} at {frames.argmax() / FPS:.2f} s of the clip")
        upright = pelvis_transforms(qpos[[0, -1]])[:, 2, 2] > np.cos(_MOST_TILT)
        for frame, end in ((0, "begin"), (-1, "end")):
            if qpos[frame, 2] < _LOWEST_END or not upright[frame]:
                raise InputError(f"the clip does not {end} upright on its feet; cut it where it is")

    @classmethod
    def from_motion(cls, motion: Motion) -> "Clip":
        """Resample G1 motion, set it on the floor, lock its feet and hold it to the limits."""
        _check_length(int(motion.duration * FPS + 1e-6) + 1)
        grounded, contacts = ground(motion)
        return cls(grounded.qpos, contacts)

    @classmethod
    def load(cls, path: Path) -> "Clip":
        """Read a motion file that stores its rate."""
        reading = read_file(path)
        if reading.fps_assumed:
            raise InputError(f"{path} stores no rate; make it an .npz with `motionbricks convert`")
        return cls.from_motion(reading.motion)

    @property
    def duration(self) -> float:
        """Seconds that it takes to play, with both transitions."""
        return (len(self.qpos) + 2 * TRANSITION_FRAMES - 3 * END_FRAMES) / FPS

    @cached_property
    def velocity(self) -> Array:
        """`[T, 3]` forward, left (m/s) and yaw rate (rad/s), averaged over a stride."""
        return _velocity(self.qpos)

    def check_within(self, limits: VelocityLimits) -> None:
        """Refuse a clip that is faster than commands may be. A clip cannot be clamped."""
        forward, left, turn = self.velocity.T
        speeds = {"forward": forward, "backward": -forward, "sideways": abs(left)}
        for name, values in (speeds | {"yaw_rate": abs(turn)}).items():
            # Even a walk on the spot sways a little.
            if values.max() > getattr(limits, name) + 0.05:
                raise InputError(
                    f"the clip reaches {values.max():.2f} {name} at {values.argmax() / FPS:.1f} s; "
                    f"the planner's limit is {getattr(limits, name):g}"
                )


@dataclass(eq=False)
class Performance:
    """A clip that is being played, until the timeline's frame `end`."""

    end: int
    state: GoalState = GoalState.ACTIVE


class NotStandingError(InteractionError):
    """A clip was offered while the robot was moving, or busy with an object."""

    def __init__(self, detail: str) -> None:
        super().__init__(GoalState.WRONG_STATE, detail)


def staged(clip: Clip, past: Array, stance: Array, backbone: Backbone) -> Array:
    """The timeline frames that lead from a stance through `clip` to a stance.

    Args:
        clip: It is moved and turned to begin where the robot faces.
        past: Timeline frames, of which the last four are the context.
        stance: `[36]` the pose to end in, at the world's origin.
        backbone: Makes both transitions. They are its likeliest, so a rehearsal has the same.
    """
    context = past["qpos"][-END_FRAMES:]
    entry = in_world(ground_pose(context[-1]), clip.velocity[0] * _RUN_UP)
    origin = in_world(entry, seen_from(ground_pose(clip.qpos[0]), np.zeros(3)))
    body = placed(clip.qpos, origin)
    rest = in_world(ground_pose(body[-1]), clip.velocity[-1] * _RUN_OUT)
    ending = np.tile(placed(stance, rest), (END_FRAMES, 1))
    way_in = _transition(context, body[:END_FRAMES], backbone)
    way_out = _transition(body[-END_FRAMES:], ending, backbone)
    before, after = slice(END_FRAMES, -END_FRAMES), slice(END_FRAMES, None)
    qpos = np.concatenate([way_in[before], body, way_out[after]])
    frames = np.zeros(len(qpos), FRAME)
    frames["qpos"] = within_limits(qpos)
    frames["contacts"] = np.concatenate(
        [_contacts(way_in)[before], clip.contacts, _contacts(way_out)[after]]
    )
    frames["contacts"][-END_FRAMES:] = True
    # The springs' state lets the planner take over at any frame, as it must to stop early.
    path, pose = split_pose(frames["qpos"])
    path[:, 2] = np.unwrap(path[:, 2])
    frames["path"] = uniform_filter1d(path, _STRIDE // 2, axis=0, mode="nearest")
    frames["velocity"] = _velocity(qpos)
    frames["stepping"] = maximum_filter1d(~fp.planted_feet(frames["contacts"]).all(axis=1), 9)
    frames["posture"] = pose[:, POSTURE_COLUMNS].clip(POSTURE_LOWER, POSTURE_UPPER)
    frames["path"][-1], frames["velocity"][-1], frames["stepping"][-1] = rest, 0, 0
    return frames


def _transition(context: Array, target: Array, backbone: Backbone) -> Array:
    """`[48, 36]` from `context` to `target`, each `[4, 36]`."""
    generate = partial(backbone.generate, rng=np.random.default_rng(0), temperature=0)
    motion = Motion(Inbetween(context, target, TRANSITION_FRAMES).solve(generate))
    if backbone.mid_keyframes and skate(motion) > _SLIDING:
        # Between two stances that differ a little, the networks slide the feet unless told to step.
        stepping = Inbetween(context, target, TRANSITION_FRAMES)
        stepping.request.set("stepping", _STEPPING_FRAMES, 1)
        motion = min(motion, Motion(stepping.solve(generate)), key=skate)
    return motion.qpos


def _check_length(frames: int) -> None:
    if not _MIN_FRAMES <= frames <= MAX_SECONDS * FPS + 1:
        raise InputError(
            f"the clip lasts {(frames - 1) / FPS:.2f} s; expected {_MIN_FRAMES / FPS:g} to "
            f"{MAX_SECONDS:g}"
        )


def _velocity(qpos: Array) -> Array:
    path = ground_pose(qpos)
    path[:, 2] = np.unwrap(path[:, 2])
    rates = np.gradient(path, 1 / FPS, axis=0)
    rates[:, :2] = rotate_xy(rates[:, :2], -path[:, 2])
    return uniform_filter1d(rates, _STRIDE, axis=0, mode="reflect")


def _contacts(qpos: Array) -> Array:
    return fp.detect_contacts(fp.to_footprints(foot_transforms(qpos)), FPS)
