"""Step the planner, the bridge and the simulator together, as fast as they go."""

from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np
from tqdm import tqdm

from g1_model.errors import InputError
from g1_model.robot import QPOS_SIZE
from g1_sim.props import Scenery
from g1_tracking_bridge import PERIOD
from g1_tracking_bridge.trackers import DEFAULT_TRACKER
from motionbricks_scenarios.run import Run, has_fallen
from motionbricks_scenarios.scenario import Scenario
from motionbricks_scenarios.stack import Stack

TICKS_PER_PLAN = 5  # The planner runs at 10 Hz.


def rollout(
    scenario: Scenario,
    tracker: str = DEFAULT_TRACKER,
    seed: int = 0,
    model: str | Path | None = None,
    *,
    leash: bool = True,
    unvalidated: bool = False,
    until: Callable[[Stack, float], bool] | None = None,
) -> Run:
    """Run a scenario without ROS, until its end or a fall. The same arguments give the same run.

    Planner and bridge get the simulator's true odometry and objects. Kinematic playback has no
    motors and no inertia, so a delay and pushes do not affect it.

    Args:
        scenario: What happens.
        tracker: As for `load_tracker`.
        seed: Seeds the planner's sampling.
        model: The backbone's file; None is the shipped one.
        leash: Keep the reference near the robot. Tracking error is measured without.
        unvalidated: Also do interactions that have not passed under this tracker.
        until: Called with the stack and the time after each plan. True ends the run.
    """
    if seed < 0:
        raise InputError(f"seed is {seed}; expected 0 or more")
    stack = Stack(scenario, tracker, seed, model, leash, unvalidated)
    events = deque(sorted(scenario.events, key=lambda event: event.t))
    count = round(scenario.duration / PERIOD) + 1
    qpos, reference = np.empty((2, count, QPOS_SIZE))
    command, places = np.empty((count, 3)), np.empty((count, len(scenario.objects), 7))
    for tick in tqdm(range(count), "rollout", unit="tick", leave=False, disable=None, delay=2):
        now, planning = tick * PERIOD, tick % TICKS_PER_PLAN == 0
        stack.observe(now, planning)
        while events and events[0].t <= now + 1e-9:
            stack.apply(events.popleft(), now)
        qpos[tick] = stack.simulator.qpos
        if scenario.objects:
            places[tick] = stack.simulator.props.poses
        stack.control(now)
        reference[tick], command[tick] = stack.bridge.pose(now), stack.command
        if planning:
            stack.plan(now)
        if has_fallen(qpos[tick], reference[tick]) or (planning and until and until(stack, now)):
            count = tick + 1
            break
    return Run(
        qpos=qpos[:count],
        reference=reference[:count],
        command=command[:count],
        fps=1 / PERIOD,
        tracker=stack.bridge.tracker.label,
        faults=tuple(stack.faults),
        scenery=Scenery(scenario.objects, places[:count]) if scenario.objects else None,
        interactions=tuple(stack.interactions),
    )
