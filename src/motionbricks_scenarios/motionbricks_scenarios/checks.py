"""Judges a run by its scenario's expectations. What cannot be measured does not pass."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from g1_model.kinematics import link_positions
from g1_model.pose import ground_pose, wrap_angle
from motionbricks_planner import GoalState
from motionbricks_scenarios import scores
from motionbricks_scenarios.expectations import Expectations
from motionbricks_scenarios.run import Run
from motionbricks_scenarios.scenario import Scenario

GOAL_ERROR, GOAL_YAW_ERROR = 0.05, np.radians(15)  # m, rad
STILL_TIME, STILL_TRAVEL = 1.0, 0.03  # s at the end in which no link may move further, m
_ENDS_A_GOAL = ("velocity", "goal", "interact", "release", "play")


@dataclass(frozen=True)
class Check:
    """One expectation and what became of it.

    Attributes:
        time: The moment that shows it best, s.
    """

    name: str
    expected: str
    found: str
    passed: bool
    time: float

    def __str__(self) -> str:
        return f"{self.name}: expected {self.expected}; found {self.found}"


def judge(scenario: Scenario, run: Run) -> list[Check]:
    """Check everything that `scenario` expects of its `run`."""
    expect = scenario.expect
    return [
        *_safety(expect, run),
        *_goals(scenario, run),
        *_interactions(scenario, run),
        *_velocities(expect, run),
        *_tracking(expect, run),
        *_ending(expect, run),
    ]


def _safety(expect: Expectations, run: Run) -> Iterator[Check]:
    yield Check(
        "fall",
        "a fall" if expect.fall else "none",
        f"a fall at {run.duration:.2f} s" if run.fell else "none",
        run.fell == expect.fall,
        run.duration,
    )
    if not expect.fall:
        count = len(run.faults)
        found = f"{count}, the first at {run.faults[0]}" if count else "0"
        time = float(run.faults[0].partition(" s:")[0]) if count else run.duration
        yield Check("faults", f"at most {expect.faults}", found, count <= expect.faults, time)


def _goals(scenario: Scenario, run: Run) -> Iterator[Check]:
    expect = scenario.expect
    if (expect.goal_reached, expect.goal_error, expect.goal_yaw_error) == (None, None, None):
        return
    wanted = expect.goal_reached is not False
    near = GOAL_ERROR if expect.goal_error is None else expect.goal_error
    facing = GOAL_YAW_ERROR if expect.goal_yaw_error is None else expect.goal_yaw_error
    expected = f"{'' if wanted else 'not '}within {near:g} m and {facing:.3g} rad"
    orders = [event for event in scenario.events if any(map(vars(event).get, _ENDS_A_GOAL))]
    orders.sort(key=lambda event: event.t)
    if not any(order.goal for order in orders):
        yield _unmeasured("goal_reached", expected, "the scenario has no goal", run)
        return
    ends = [*(order.t for order in orders[1:]), scenario.duration]
    for order, end in zip(orders, ends, strict=True):
        if order.goal:
            name, frame = f"goal_reached (the goal of {order.t:g} s)", round(end * run.fps)
            if frame >= len(run.qpos):
                yield _unmeasured(name, expected, "the run ended first", run)
                continue
            miss = ground_pose(run.qpos[frame]) - order.goal
            distance, turn = np.hypot(*miss[:2]), abs(wrap_angle(miss[2]))
            found = f"{distance:.3f} m and {turn:.3f} rad at {end:g} s"
            met = bool(distance <= near and turn <= facing)
            yield Check(name, expected, found, met == wanted, end)


def _interactions(scenario: Scenario, run: Run) -> Iterator[Check]:
    if (wanted := scenario.expect.interactions_done) is not None:
        name, expected = "interactions_done", "all" if wanted else "not all"
        asked = sum(bool(event.interact or event.release) for event in scenario.events)
        done = sum(interaction.state is GoalState.REACHED for interaction in run.interactions)
        if asked:
            yield Check(
                name, expected, f"{done} of {asked}", (done == asked) == wanted, run.duration
            )
        else:
            yield _unmeasured(name, expected, "the scenario has no interaction", run)


def _velocities(expect: Expectations, run: Run) -> Iterator[Check]:
    steady = scores.SETTLING_TIME + scores.STEADY_TIME
    for name, axes, unit in (("velocity_error", [0, 1], "m/s"), ("yaw_rate_error", [2], "rad/s")):
        if (limit := getattr(expect, name)) is not None:
            errors = [
                (float(np.linalg.norm(stretch.error[axes])), stretch.start + steady)
                for stretch in scores.steady_velocities(run)
            ]
            yield _worst(name, limit, unit, errors, f"no velocity is held for {steady:g} s", run)
    if expect.response_time is not None:
        delays = [(delay, start + min(delay, steady)) for start, delay in scores.responses(run)]
        lack = f"no command changes by {scores.MIN_COMMAND_STEP:g}"
        yield _worst("response_time", expect.response_time, "s", delays, lack, run)


def _tracking(expect: Expectations, run: Run) -> Iterator[Check]:
    units = {"tracking_error": "m/s", "joint_error": "rad"}
    for index, (name, unit) in enumerate(units.items()):
        if (limit := getattr(expect, name)) is not None:
            errors = [(scores.tracking_error(run)[index], run.duration)] if run.duration else []
            yield _worst(name, limit, unit, errors, "the run has one frame", run)


def _ending(expect: Expectations, run: Run) -> Iterator[Check]:
    if expect.stands_still is not None:
        links = link_positions(run.qpos[-1 - round(STILL_TIME * run.fps) :])
        travel = np.linalg.norm(links - links[-1], axis=-1).max()
        expected = f"{'at most' if expect.stands_still else 'over'} {STILL_TRAVEL:g} m"
        found = f"a link moved {travel:.3f} m in the last second"
        passed = bool(travel <= STILL_TRAVEL) == expect.stands_still
        yield Check("stands_still", expected, found, passed, run.duration)
    values = {
        "distance": np.hypot(*(run.qpos[-1] - run.qpos[0])[:2]),
        "end_height": run.qpos[-1, 2],
    }
    for name, value in values.items():
        if bounds := getattr(expect, name):
            least, most = bounds
            passed = bool(least <= value <= most)
            yield Check(name, f"{least:g} to {most:g} m", f"{value:.3f} m", passed, run.duration)


def _worst(
    name: str, limit: float, unit: str, values: list[tuple[float, float]], lack: str, run: Run
) -> Check:
    """Hold the largest of `values`, each with its time, to `limit`; `lack` is why there is none."""
    expected = f"at most {limit:g} {unit}"
    if not values:
        return _unmeasured(name, expected, lack, run)
    value, time = max(values)
    found = f"{value:.3f} {unit}" + (f", the worst of {len(values)}" if len(values) > 1 else "")
    return Check(name, expected, found, value <= limit, min(time, run.duration))


def _unmeasured(name: str, expected: str, reason: str, run: Run) -> Check:
    return Check(name, expected, f"nothing to measure: {reason}", False, run.duration)
