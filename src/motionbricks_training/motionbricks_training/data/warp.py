"""Root-path warping: recorded walks and runs, re-aimed along joystick paths.

Recordings are thin on sideways, backward, slow and turning motion. A warp keeps a clip's step
timing, swing profiles, sway and arm swing, and moves its footprints onto a new path. It also
changes the posture, so that the networks see styles change in mid-stride.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import binary_closing, binary_erosion, gaussian_filter1d

from g1_model import footprints as fp
from g1_model.arrays import Array
from g1_model.footing import progress, runs
from g1_model.kinematics import foot_transforms
from g1_model.layout import POSTURE_COLUMNS
from g1_model.motion import FPS
from g1_model.pose import in_world, join_pose, seen_from, split_pose, wrap_angle
from g1_model.retarget import plant
from g1_model.robot import HIP_POINTS
from motionbricks_planner.spring import critically_damped, integrate_path
from motionbricks_planner.style import PLAIN_POSTURE
from motionbricks_training.data.corpus import Clip, find_faults, good_frames

_EVEN_STANCE = HIP_POINTS * [1, 1, 0]  # Each foot's ground pose beside the path.
_SEGMENT_FRAMES = 330
_GRAVITY = 9.81


def smooth_path(ground: Array) -> Array:
    """`[T, 3]` ground poses without the sway of each step."""
    padded = np.pad(ground, ((30, 30), (0, 0)), mode="reflect", reflect_type="odd")
    return gaussian_filter1d(padded, 9, axis=0, truncate=3)[30:-30]


def path_velocity(path: Array) -> Array:
    """`[T, 3]` forward, left (m/s) and yaw rate (rad/s) along a path `[T, 3]`."""
    return seen_from(path * [0, 0, 1], np.gradient(path, axis=0) * FPS + path * [0, 0, 1])


def stepping(contacts: Array) -> Array:
    """`[T]` whether a foot is in the air, or is about to be again, from contacts `[T, 4]`."""
    swinging = np.pad(~fp.planted_feet(contacts).all(axis=1), 10, mode="edge")
    return binary_closing(swinging, np.ones(10))[10:-10]


def stride_mean(body: Array) -> Array:
    """`[T, 32]` bodies averaged over about a stride."""
    return gaussian_filter1d(body, 11, axis=0, mode="reflect")


@dataclass(frozen=True, eq=False)
class Gait:
    """A clip taken apart for warping. Arrays have one row a frame.

    Attributes:
        sway: `[T, 3]` the pelvis in the frame of its path.
        mean_body: `[T, 32]` the stride's mean body, and `swing` the rest.
        speed: `[T]` along the path, m/s.
        activity: `[T]` 0 when standing and 1 when stepping.
        running: `[T]` 0 when walking and 1 when running.
        step_seconds: The usual time of a walking step.
    """

    clip: Clip
    path: Array
    sway: Array
    mean_body: Array
    swing: Array
    prints: Array
    speed: Array
    activity: Array
    running: Array
    step_seconds: float


def as_gait(clip: Clip) -> Gait | None:
    """Take a clip apart, if it is upright forward locomotion."""
    if len(clip.qpos) < 75 or clip.good.mean() < 0.8:
        return None
    ground, body = split_pose(clip.qpos)
    path, planted = smooth_path(ground), fp.planted_feet(clip.contacts)
    velocity = path_velocity(path)
    speed = np.linalg.norm(velocity[:, :2], axis=1)
    if velocity[:, 0].mean() < max(0.2, 0.85 * speed.mean()) or body[:, 0].mean() < 0.7:
        return None
    under_way = binary_erosion(stepping(clip.contacts), np.ones(11), border_value=1)
    activity = np.minimum(gaussian_filter1d(under_way * 1.0, 5, mode="nearest"), speed / 0.3)
    feet_down = gaussian_filter1d(planted.sum(axis=1) * 1.0, 8, mode="nearest")
    running = np.clip((speed - 1.15) / 0.3, 0, 1) * np.clip((1.14 - feet_down) / 0.08, 0, 1)
    lifts = np.sort([start for side in planted.T for start, _ in runs(~side)])
    steps = np.diff(lifts)[running[lifts[1:].astype(int)] < 0.5]
    mean_body = stride_mean(body)
    return Gait(
        clip=clip,
        path=path,
        sway=seen_from(path, ground),
        mean_body=mean_body,
        swing=body - mean_body,
        prints=fp.to_footprints(foot_transforms(clip.qpos)),
        speed=speed,
        activity=activity,
        running=gaussian_filter1d(running, 5, mode="nearest"),
        step_seconds=float(np.median(steps)) / FPS if len(steps) else 0.5,
    )


def warp(gait: Gait, postures: Array, rng: np.random.Generator) -> tuple[Clip, Array]:
    """Re-aim a random stretch of `gait`; return the clip and its path `[T, 3]`.

    Args:
        gait: The recording.
        postures: `[N, 20]` recorded postures to change between.
        rng: Draws the stretch, the commands and the postures.
    """
    frames, velocity = _drive(gait, rng)
    nearest = frames.round().astype(int)

    def at(values: Array) -> Array:
        index = frames.astype(int)
        share = (frames - index).reshape(-1, *[1] * (values.ndim - 1))
        return values[index] * (1 - share) + values[index + 1] * share

    path, activity, running = (
        integrate_path(np.zeros(3), velocity),
        at(gait.activity),
        at(gait.running),
    )
    stride = np.clip(velocity[:, 0] / np.maximum(at(gait.speed), 0.5), -0.6, 1)
    sway = at(gait.sway) * np.stack([abs(stride), 0.3 + activity, 0.6 * stride], axis=1)
    body = at(gait.mean_body)
    posture = _postures(len(frames), postures, rng)
    own_share = (running * rng.choice([0, 1.0]))[:, None]
    body[:, POSTURE_COLUMNS] += (1 - own_share) * (posture - body[:, POSTURE_COLUMNS])
    body[:, 0] = posture[:, 0] - 0.015 * np.minimum(np.linalg.norm(velocity[:, :2], axis=1), 2)
    gains = np.tile(0.1 + 0.5 * activity[:, None], (1, body.shape[1]))
    gains[:, 0], gains[:, 3:15], gains[:, 15] = 0.7 * abs(stride), 1, 0.6 * stride
    loose_arms = np.exp(-np.abs(posture - PLAIN_POSTURE)[:, 6:].mean(axis=1) / 0.3)
    gains[:, 18:] = (stride * np.maximum(loose_arms, 0.7 * running))[:, None]
    body += gains * at(gait.swing)
    # To accelerate or turn, a body leans in and puts its feet out, as an inverted pendulum does.
    acceleration = np.gradient(velocity[:, :2], axis=0) * FPS
    acceleration += velocity[:, 2:] * velocity[:, [1, 0]] * [-1, 1]
    lean = gaussian_filter1d(acceleration, 4, axis=0, mode="nearest") / _GRAVITY
    body[:, 1:3] += 0.4 * lean[:, ::-1] * [-1, 1]

    prints, planted = at(gait.prints), fp.planted_feet(gait.clip.contacts)[nearest]
    prints[..., fp.PITCH] *= np.clip(stride, 0.1, 1)[:, None]
    prints[..., fp.ROLL] *= 0.3
    aims = np.tile(_EVEN_STANCE, (len(frames), 1, 1))
    aims[..., :2] -= (0.6 * lean * activity[:, None])[:, None]
    # Side steps and turns need a wider stance, or the feet would cross.
    width = (
        np.maximum(gaussian_filter1d(abs(velocity[:, 1:]) @ [0.22, 0.025], 6) - 0.025, 0)
        - 0.01 * activity
    )
    aims[..., 1] += width[:, None] * [1, -1]
    _move_footprints(prints, planted, at(gait.path), path, aims, activity, rng)
    contacts = fp.heel_and_toe(planted, prints)
    qpos = plant(join_pose(in_world(path, sway), body), prints, contacts).qpos
    faults = find_faults(qpos, contacts) | {
        "overstretched": body[:, 0] - qpos[:, 2] > 0.075,
        "stutter": _stutters(planted),
        "bad source": ~gait.clip.good[nearest],
    }
    return Clip(qpos, contacts, good_frames(faults)), path


def _stutters(planted: Array) -> Array:
    """`[T]` the frames of swings that are too brief or too long, or follow the same foot's."""
    swings = sorted((*span, side) for side in range(2) for span in runs(~planted[:, side]))
    stutters = np.zeros(len(planted), bool)
    for (_, landed, previous), (start, stop, side) in pairwise(swings):
        if not 6 <= stop - start <= 20 or (side == previous and start - landed < 15):
            stutters[start:stop] = True
    return stutters


def _drive(gait: Gait, rng: np.random.Generator) -> tuple[Array, Array]:
    """Fractional source frames `[T]`, and the new path's velocity `[T, 3]` at each."""
    last = len(gait.speed) - 1
    # Starts and stops are rare, so they are drawn more often.
    odds = np.abs(np.gradient(gait.activity)) + 0.001
    centre = rng.choice(last + 1, p=odds / odds.sum())
    frame = float(np.clip(centre - _SEGMENT_FRAMES / 2, 0, max(0, last - _SEGMENT_FRAMES)))
    damping, tempo = rng.uniform(4, 7), rng.uniform(0.95, 1.05)
    command = _random_command(rng)
    value, rate, stood = command, np.zeros(3), 0
    frames: list[float] = []
    velocities = []
    while frame < last and len(frames) < _SEGMENT_FRAMES:
        if rng.random() < 1 / 60:
            command = _random_command(rng)
        value, rate = critically_damped(value, rate, command, damping, 1 / FPS)
        running, speed = gait.running[int(frame)], gait.speed[int(frame)]
        run = np.array([speed * (1.05 + 0.1 * value[0]), 0.5 * value[1], 0.7 * value[2]])
        frames.append(frame)
        velocities.append((value + running * (run - value)) * gait.activity[int(frame)])
        step_seconds = 0.47 - 0.06 * abs(value[0]) - 0.12 * abs(value[1])
        walking_pace = np.clip(gait.step_seconds / step_seconds, 0.9, 1.5)
        # Recorded stands are often brief, so their first second is slowed down.
        stood = stood + 1 if gait.activity[int(frame)] < 0.04 else 0
        pace = 0.2 if 0 < stood < FPS else walking_pace + running * (1.05 - walking_pace)
        frame += tempo * pace
    return np.array(frames), gaussian_filter1d(np.array(velocities), 2, axis=0, mode="nearest")


def _random_command(rng: np.random.Generator) -> Array:
    command = rng.uniform([-0.9, -0.55, -1.6], [1.45, 0.55, 1.6]) * (rng.random(3) < 0.68)
    return command * rng.choice([1, 0.3], p=[0.8, 0.2])


def _postures(count: int, recorded: Array, rng: np.random.Generator) -> Array:
    """`[T, 20]` postures that change every few seconds."""
    postures = np.empty((count, recorded.shape[1]))
    for start in [0, *np.flatnonzero(rng.random(count) < 1 / 150)]:
        postures[start:] = PLAIN_POSTURE
        if rng.random() < 0.55:
            postures[start:] += rng.uniform(0.5, 1.1) * (rng.choice(recorded) - PLAIN_POSTURE)
            postures[start:, 0] = PLAIN_POSTURE[0] - rng.choice([0.03, 0.1, 0.24]) * rng.random()
    return gaussian_filter1d(postures, 8, axis=0, mode="nearest")


def _move_footprints(
    prints: Array,
    planted: Array,
    old_path: Array,
    path: Array,
    aims: Array,
    activity: Array,
    rng: np.random.Generator,
) -> None:
    """Put each stance near its aim `[T, 2, 3]` beside the new path.

    Part of its recorded offset stays. A few stances are put well off, so that the networks learn
    to recover from a misplaced foot.
    """
    habit = rng.uniform(0.1, 0.4)
    for side in range(2):
        foot, stances = prints[:, side], runs(planted[:, side])
        travelled, places, marks = progress(foot), [], []
        for start, stop in stances:
            middle = start + int(np.argmin(activity[start:stop]))
            moving = activity[middle] > 0.3
            middle = (start + stop - 1) // 2 if moving else middle
            offset = seen_from(old_path[middle], foot[middle, fp.GROUND]) - _EVEN_STANCE[side]
            offset[2] = wrap_angle(offset[2])
            offset *= habit * (1 if moving else 0.3)
            offset += aims[middle, side] + (rng.random() < 0.12) * rng.normal(
                0, [0.05, 0.025, 0.15]
            )
            places += [in_world(path[middle], offset)] * 2
            marks += [travelled[start], travelled[stop - 1]]
        # A swing that the clip's edge cuts short ends under the pelvis.
        for edge, position in ((0, 0), (-1, len(marks) + 1)):
            if not planted[edge, side]:
                places.insert(position, in_world(path[edge], _EVEN_STANCE[side]))
                marks.insert(position, travelled[edge])
        foot[:, fp.GROUND] = np.stack(
            [np.interp(travelled, marks, axis) for axis in np.transpose(places)], axis=1
        )
