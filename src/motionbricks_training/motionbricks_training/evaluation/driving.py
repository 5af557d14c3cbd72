"""The planner in closed loop: commands, styles and goals, through `rollout`."""

from dataclasses import replace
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
from motionbricks_scenarios import Event, Run, Scenario, random_joystick, rollout
from motionbricks_scenarios.scores import (
    SETTLING_TIME,
    response_times,
    steady_velocities,
    tracking_error,
)
from motionbricks_training.evaluation.inbetweening import Figures

WALKING_SPEED = 1.2  # m/s. Faster gaits have flight phases, in which touch-down counts as skate.
_GRID = (
    (-0.8, -0.4, -0.1, 0, 0.1, 0.3, 0.6, 0.9, 1.2, 1.6, 2.0, 2.5),
    (-0.5, -0.1, 0, 0.25, 0.5),
    (-1.5, -0.7, 0, 0.1, 1.5),
)
_START, _HOLD = 0.5, 6.5  # s


def command_grid() -> Array:
    """`[N, 3]` the feasible commands of a grid over the whole range."""
    commands = np.unique(VelocityLimits().clamp(np.array(list(product(*_GRID)))).round(3), axis=0)
    return commands[commands.any(axis=1)]


def steady_command(command: Array, model: Path | None, style: str = "walk") -> Figures:
    """Start from a stance, hold `command` `[3]`, and stop."""
    events = Event(0, style=style), Event(_START, tuple(command)), Event(_START + _HOLD, (0, 0, 0))
    run = rollout(Scenario(_START + _HOLD + 4, events), "none", model=model)
    return _figures(run) | {
        "bridge_faults": len(run.faults),
        "final_stance_error_cm": 100 * metrics.stance_error(run.qpos[-1]),
    }


def noisy_commands(commands: Array, model: Path | None) -> list[Figures]:
    """Hold `[N, 3]` commands in turn, in one run, with a stick that shakes by 0.1 at every tick."""
    shaken = np.repeat(commands, round(10 * _HOLD), axis=0)
    shaken += np.random.default_rng(0).uniform(-0.1, 0.1, shaken.shape)
    events = tuple(Event(_START + tick / 10, tuple(stick)) for tick, stick in enumerate(shaken))
    run = rollout(Scenario(_START + _HOLD * len(commands), events), "none", model=model)
    first, held, settling = (round(t * run.fps) for t in (_START, _HOLD, SETTLING_TIME))
    trials = []
    for begin in range(first, first + held * len(commands), held):
        run.command[begin : begin + held] = run.command[begin + settling : begin + held].mean(0)
        rows = slice(begin - first, begin + held)
        part = Run(run.qpos[rows], run.reference[rows], run.command[rows], run.fps, run.tracker)
        trials.append(_figures(part) | {"bridge_faults": len(run.faults)})
    return trials


def _figures(run: Run) -> Figures:
    """The feet while the command at `_START` is steady, and limits and collisions throughout."""
    stretch, joints = steady_velocities(run)[-1], run.qpos[:, 7:]
    begin, end = (round((_START + t) * run.fps) for t in (SETTLING_TIME, _HOLD))
    steady = Motion(run.qpos[begin:end], run.fps)
    allowed = np.maximum(0.05 * abs(stretch.command), 0.05)
    return {
        **dict(zip(("forward", "left", "yaw_rate"), stretch.command, strict=True)),
        "velocity_error_share": (abs(stretch.error) / allowed).max(),
        "response_s": max(response_times(run, _START), default=np.nan),
        "skate_cm_s": 100 * metrics.skate(steady),
        "drag_cm_s": 100 * metrics.drag(steady),
        "clearance_cm": 100 * np.nan_to_num(metrics.clearance(steady)),
        "penetration_cm": 100 * metrics.penetration(run.motion),
        "past_joint_limit_rad": np.max([joints - UPPER_LIMITS, LOWER_LIMITS - joints], initial=0),
        "self_collision_cm": 100 * self_collision_depth(run.qpos).max(),
    }


def joystick_figures(
    seconds: float, style: str, tracker: str, model: Path | None, seed: int
) -> Figures:
    """Random joystick under a physical tracker."""
    scenario = random_joystick(seconds, seed)
    run = rollout(
        replace(scenario, events=(Event(0, style=style), *scenario.events)), tracker, seed, model
    )
    speed, joints = tracking_error(run)
    return {
        "seconds": run.duration,
        "falls": run.fell,
        "velocity_error_m_s": speed,
        "joint_error_rad": joints,
        "bridge_faults": len(run.faults),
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


def goal_figures(count: int, model: Path | None) -> Figures:
    """Walk from a stance to goals 0.1 to 10 m away, evenly on a log scale, at any heading."""
    rng, rows = np.random.default_rng(0), []
    for _ in tqdm(range(count), "goals", mininterval=1):
        distance, (bearing, yaw) = 10 ** rng.uniform(-1, 1), rng.uniform(-np.pi, np.pi, 2)
        goal = (distance * np.cos(bearing), distance * np.sin(bearing), yaw)
        run = rollout(Scenario(12 + 1.3 * distance, (Event(0.1, goal=goal),)), "none", model=model)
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
