"""How well a run followed its reference and its commands."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from g1_model.arrays import Array
from g1_model.pose import heading, rotate_xy
from motionbricks_scenarios.run import Run

SETTLING_TIME = 1.5  # s after a change of command that do not count as steady
STEADY_TIME = 4.0  # s, the least over which a velocity is measured
STEP_TIME = 0.5  # s, about one step; averaging over it removes the gait's surge
MIN_COMMAND_STEP = 0.2  # m/s or rad/s; a smaller change is lost in the gait


@dataclass(frozen=True, eq=False)
class SteadyVelocity:
    """One stretch of steady command. Velocities are `[3]` forward, left (m/s), yaw rate (rad/s).

    Attributes:
        start: When the command began, s.
        command: What was asked.
        measured: The pelvis's mean velocity in its heading frame, and the slope of its heading.
    """

    start: float
    command: Array
    measured: Array

    @property
    def error(self) -> Array:
        """`[3]` measured minus commanded."""
        return self.measured - self.command


def tracking_error(run: Run) -> tuple[float, float]:
    """The mean size of the pelvis's velocity error (m/s), and the mean joint error (rad)."""
    difference = run.qpos - run.reference
    velocity = np.diff(difference[:, :3], axis=0) * run.fps
    return float(np.linalg.norm(velocity, axis=1).mean()), float(np.abs(difference[:, 7:]).mean())


def steady_velocities(run: Run) -> list[SteadyVelocity]:
    """The velocity under each command that lasted long enough to settle and be measured."""
    velocity, stretches = _body_velocity(run), []
    for begin, end in _commands(run):
        settled = begin + round(SETTLING_TIME * run.fps)
        if end - settled >= STEADY_TIME * run.fps:
            yaw = np.unwrap(heading(run.qpos[settled:end]))
            yaw_rate = np.polyfit(np.arange(len(yaw)) / run.fps, yaw, 1)[0]
            measured = np.append(velocity[settled:end, :2].mean(axis=0), yaw_rate)
            stretches.append(SteadyVelocity(begin / run.fps, run.command[begin], measured))
    return stretches


def response_times(run: Run, since: float = 0.0) -> list[float]:
    """For each step in the command from `since` s, the seconds until the pelvis made 63 % of it.

    It is infinite where the next command, or the end, came first. A step in several components
    is measured along its own direction.
    """
    return [delay for _, delay in responses(run, since)]


def responses(run: Run, since: float = 0.0) -> list[tuple[float, float]]:
    """When each step of `response_times` came, and its response, both in s."""
    velocity, found = step_velocity(run), []
    for begin, end in _commands(run):
        before = run.command[begin - 1] if begin else np.zeros(3)
        step = run.command[begin] - before
        if begin >= round(since * run.fps) and np.abs(step).max() >= MIN_COMMAND_STEP:
            made = (velocity[begin:end] - before) @ step >= 0.63 * (step @ step)
            delay = float(made.argmax() / run.fps) if made.any() else np.inf
            found.append((begin / run.fps, delay))
    return found


def step_velocity(run: Run) -> Array:
    """`[T, 3]` forward, left (m/s) and yaw rate (rad/s) of the pelvis, averaged over one step."""
    return uniform_filter1d(_body_velocity(run), round(STEP_TIME * run.fps), axis=0)


def summary(run: Run) -> str:
    """A few lines for a person: the outcome, and each figure that the run can give."""
    outcome = "FELL after" if run.fell else "ran"
    lines = [f"{outcome} {run.duration:.1f} s ({run.tracker}; true odometry)"]
    speed, joints = tracking_error(run)
    if joints > 1e-6:  # Playback has nothing to report.
        lines.append(f"tracking error: {speed:.2f} m/s, {joints:.3f} rad")
    if stretches := steady_velocities(run):
        forward, left, yaw = np.abs([stretch.error for stretch in stretches]).mean(axis=0)
        lines.append(
            f"velocity error: {forward:.2f} m/s forward, {left:.2f} m/s sideways, {yaw:.2f} rad/s "
            f"(mean of {len(stretches)} steady commands)"
        )
    if times := response_times(run):
        lines.append(f"response: {np.median(times):.2f} s (median of {len(times)} steps)")
    if run.faults:
        lines.append(f"faults: {len(run.faults)}; the first at {run.faults[0]}")
    return "\n".join(lines)


def _body_velocity(run: Run) -> Array:
    """`[T, 3]` the pelvis's forward and left speed in its heading frame, and its yaw rate."""
    yaw = np.unwrap(heading(run.qpos))
    rates = np.gradient(np.column_stack([run.qpos[:, :2], yaw]), 1 / run.fps, axis=0)
    return np.column_stack([rotate_xy(rates[:, :2], -yaw), rates[:, 2]])


def _commands(run: Run) -> Iterator[tuple[int, int]]:
    """The first frame of each velocity command, and the first frame after it."""
    changes = np.flatnonzero((run.command[1:] != run.command[:-1]).any(axis=1)) + 1
    for begin, end in zip([0, *changes], [*changes, len(run.command)], strict=True):
        if np.isfinite(run.command[begin]).all():
            yield int(begin), int(end)
