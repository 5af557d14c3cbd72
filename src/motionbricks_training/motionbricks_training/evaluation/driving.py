"""The planner in closed loop: commands, styles and goals, through `rollout`."""

from itertools import product
from pathlib import Path

import numpy as np
from tqdm import tqdm

from g1_model import metrics
from g1_model.arrays import Array
from g1_model.motion import Motion
from g1_model.pose import ground_pose, wrap_angle
from g1_model.robot import LOWER_LIMITS, UPPER_LIMITS
from g1_sim.model import self_collision_depth
from motionbricks_planner import VelocityLimits
from motionbricks_scenarios import Event, Run, Scenario, rollout
from motionbricks_scenarios.scores import SETTLING_TIME, response_times, steady_velocities
from motionbricks_training.evaluation.inbetweening import Figures

WALKING_SPEED = 1.2  # m/s. Faster gaits have flight phases, in which touch-down counts as skate.
_GRID = (
    (-0.8, -0.4, -0.1, 0, 0.1, 0.3, 0.6, 0.9, 1.2, 1.6, 2.0, 2.5),
    (-0.5, -0.1, 0, 0.25, 0.5),
    (-1.5, -0.7, 0, 0.1, 1.5),
)
_START, _STOP, _END = 0.5, 7.0, 11.0  # s


def command_grid() -> Array:
    """`[N, 3]` the feasible commands of a grid over the whole range."""
    commands = np.unique(VelocityLimits().clamp(np.array(list(product(*_GRID)))).round(3), axis=0)
    return commands[commands.any(axis=1)]


def gait_figures(run: Run, steady: slice) -> Figures:
    """The feet over the `steady` frames of a run, and limits and collisions over all of it."""
    part, joints = Motion(run.qpos[steady], run.fps), run.qpos[:, 7:]
    return {
        "skate_cm_s": 100 * metrics.skate(part),
        "drag_cm_s": 100 * metrics.drag(part),
        "clearance_cm": 100 * np.nan_to_num(metrics.clearance(part)),
        "penetration_cm": 100 * metrics.penetration(run.motion),
        "past_joint_limit_rad": np.maximum(joints - UPPER_LIMITS, LOWER_LIMITS - joints).max(
            initial=0
        ),
        "self_collision_cm": 100 * self_collision_depth(run.qpos).max(),
        "bridge_faults": len(run.faults),
    }


def steady_command(
    command: Array, model: Path | None, style: str = "walk", start: float = _START
) -> Figures:
    """Start from a stance, hold `command` `[3]`, and stop."""
    events = (Event(0, style=style), Event(start, tuple(command)), Event(_STOP, (0, 0, 0)))
    run = rollout(Scenario(_END, events), "none", model=model)
    stretch = steady_velocities(run)[-1]
    steady = slice(round((start + SETTLING_TIME) * run.fps), round(_STOP * run.fps))
    return {
        **dict(zip(("forward", "left", "yaw_rate"), stretch.command, strict=True)),
        # At most 1 when each axis is within 5 % or 0.05.
        "velocity_error_share": (
            abs(stretch.error) / np.maximum(0.05 * abs(stretch.command), 0.05)
        ).max(),
        "response_s": max(response_times(run), default=np.nan),
        **gait_figures(run, steady),
        "final_stance_error_cm": 100 * metrics.stance_error(run.qpos[-1]),
    }


def noisy_command(command: Array, model: Path | None, seed: int) -> Figures:
    """Hold `command` `[3]` with a stick that shakes by up to 0.1 at every tick."""
    rng, times = np.random.default_rng(seed), np.arange(_START, _END, 0.1)
    shaken = command + rng.uniform(-0.1, 0.1, (len(times), 3))
    events = tuple(Event(float(t), tuple(v)) for t, v in zip(times, shaken, strict=True))
    run = rollout(Scenario(_END, events), "none", model=model)
    steady = slice(round((_START + SETTLING_TIME) * run.fps), None)
    mean = run.command[steady].mean(axis=0)
    run.command[:] = mean
    run.command[: round(_START * run.fps)] = 0
    error = steady_velocities(run)[-1].error
    return {
        **dict(zip(("forward", "left", "yaw_rate"), mean, strict=True)),
        "velocity_error_share": (abs(error) / np.maximum(0.05 * abs(mean), 0.05)).max(),
        **gait_figures(run, steady),
    }


def summarise(trials: list[Figures]) -> dict[str, Figures]:
    """The mean and the worst of each figure, for walks and for faster gaits."""
    table = {}
    for gait, walking in (("walking", True), ("running", False)):
        rows = [row for row in trials if (row["forward"] <= WALKING_SPEED) == walking]
        if rows:
            columns = {name: np.array([row[name] for row in rows]) for name in list(rows[0])[3:]}
            columns = {name: values[~np.isnan(values)] for name, values in columns.items()}
            table[f"{gait}, mean of {len(rows)}"] = {
                k: v.mean() for k, v in columns.items() if len(v)
            }
            table[f"{gait}, worst"] = {
                k: v.min() if k == "clearance_cm" else v.max() for k, v in columns.items() if len(v)
            }
    return table


def goal_figures(count: int, model: Path | None, tracker: str = "none", seed: int = 0) -> Figures:
    """Walk from a stance to goals 0.1 to 10 m away, evenly on a log scale, at any heading."""
    rng, rows = np.random.default_rng(seed), []
    for _ in tqdm(range(count), "goals", mininterval=1):
        distance, (bearing, yaw) = 10 ** rng.uniform(-1, 1), rng.uniform(-np.pi, np.pi, 2)
        goal = (distance * np.cos(bearing), distance * np.sin(bearing), yaw)
        run = rollout(Scenario(12 + 1.3 * distance, (Event(0.1, goal=goal),)), tracker, model=model)
        miss = ground_pose(run.qpos[-1]) - goal
        moving = np.abs(run.reference - run.reference[-1]).max(axis=1) > 1e-4
        spare = run.duration - np.flatnonzero(moving)[-1] / run.fps
        rows.append(
            (
                100 * np.hypot(*miss[:2]),
                np.degrees(abs(wrap_angle(miss[2]))),
                spare,
                run.duration - spare,
                100 * metrics.stance_error(run.qpos[-1]),
                100 * metrics.skate(run.motion),
                len(run.faults),
            )
        )
    position, angle, spare, seconds, stance, skate, faults = np.array(rows).T
    return {
        "goals": count,
        "within_2_cm_and_3_deg_and_still": ((position <= 2) & (angle <= 3) & (spare > 0.5)).sum(),
        "worst_position_cm": position.max(),
        "worst_heading_deg": angle.max(),
        "mean_seconds": seconds.mean(),
        "worst_stance_error_cm": stance.max(),
        "worst_skate_cm_s": skate.max(),
        "bridge_faults": faults.sum(),
    }
