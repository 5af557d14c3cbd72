"""Step the planner, the bridge and the simulator together, as fast as they go."""

from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from g1_model.errors import InputError
from g1_model.robot import QPOS_SIZE
from g1_sim import Simulator
from g1_tracking_bridge import PERIOD, Bridge, State, load_tracker
from g1_tracking_bridge.trackers import DEFAULT_TRACKER
from motionbricks_planner import Backbone, Planner, PlannerCfg, Style, VelocityLimits
from motionbricks_planner.goal import PHYSICAL_TOLERANCES
from motionbricks_scenarios.run import Run, has_fallen
from motionbricks_scenarios.scenario import Event, Scenario

_TICKS_PER_PLAN = 5  # The planner runs at 10 Hz.


def rollout(
    scenario: Scenario,
    tracker: str = DEFAULT_TRACKER,
    seed: int = 0,
    model: str | Path | None = None,
) -> Run:
    """Run a scenario without ROS, until its end or a fall. The same arguments give the same run.

    Planner and bridge get the simulator's true odometry. Kinematic playback has no motors and no
    inertia, so a delay and pushes do not affect it.

    Args:
        scenario: What happens.
        tracker: As for `load_tracker`.
        seed: Seeds the planner's sampling.
        model: The backbone's file; None is the shipped one.
    """
    if seed < 0:
        raise InputError(f"seed is {seed}; expected 0 or more")
    stack = _Stack(scenario, tracker, seed, model)
    events = deque(sorted(scenario.events, key=lambda event: event.t))
    count = round(scenario.duration / PERIOD) + 1
    qpos, reference = np.empty((2, count, QPOS_SIZE))
    command = np.empty((count, 3))
    for tick in tqdm(range(count), "rollout", unit="tick", leave=False, disable=None, delay=2):
        now = tick * PERIOD
        stack.observe(now)
        while events and events[0].t <= now + 1e-9:
            stack.apply(events.popleft(), now)
        qpos[tick] = stack.simulator.qpos
        stack.control(now)
        reference[tick], command[tick] = stack.bridge.pose(now), stack.command
        if has_fallen(qpos[tick], reference[tick]):
            count = tick + 1
            break
        if tick % _TICKS_PER_PLAN == 0:
            stack.plan(now)
    label, faults = stack.bridge.tracker.label, tuple(stack.faults)
    return Run(qpos[:count], reference[:count], command[:count], 1 / PERIOD, label, faults)


class _Stack:
    """The three objects, wired as the ROS nodes wire them."""

    def __init__(self, scenario: Scenario, tracker: str, seed: int, model: str | Path | None):
        self.bridge = Bridge(load_tracker(tracker))
        self.simulator = Simulator(scenario.start, scenario.delay)
        cfg = PlannerCfg(VelocityLimits(*self.bridge.tracker.envelope), tracker=tracker)
        if not self.bridge.tracker.kinematic:
            cfg = replace(cfg, **PHYSICAL_TOLERANCES)  # type: ignore[arg-type]
        self.planner = Planner(Backbone.load(model), cfg, scenario.start, seed)
        self.velocity: tuple[float, ...] | None = (0.0, 0.0, 0.0)  # None while there is a goal.
        self.command = np.zeros(3)  # The velocity as the planner clamps it, or NaN.
        self.faults: list[str] = []
        for index, event in enumerate(scenario.events):
            try:
                Style.named(event.style or "walk", self.planner.styles)
            except InputError as error:
                raise InputError(f"events[{index}]: {error}") from error

    def observe(self, now: float) -> None:
        odometry = self.simulator.odometry
        self.bridge.observe_odometry(odometry, now)
        self.planner.observe_odometry(odometry, now)

    def apply(self, event: Event, now: float) -> None:
        if event.style:
            self.planner.set_style(event.style)
        if event.velocity or event.goal:
            self.velocity = event.velocity
        if event.goal:
            self.planner.set_goal([event.goal], now)
        if event.push:
            self.simulator.push(event.push)
        self.command = self.planner.limits.clamp(np.array(self.velocity or [np.nan] * 3))

    def control(self, now: float) -> None:
        was = self.bridge.state
        low_cmd = self.bridge.tick(self.simulator.low_state(), now)
        if was is State.TRACKING and self.bridge.state is not was:
            self.faults.append(f"{now:.2f} s: {self.bridge.state.value}: {self.bridge.reason}")
        if low_cmd is None:
            self.simulator.play(self.bridge.pose(now + PERIOD), PERIOD)
        else:
            self.simulator.command(low_cmd)
            self.simulator.step(PERIOD)

    def plan(self, now: float) -> None:
        if self.velocity:
            self.planner.set_velocity(self.velocity, now)
        reference = self.planner.tick(now)
        try:
            self.bridge.submit(reference, now)
        except InputError as error:
            self.faults.append(f"{now:.2f} s: {error}")
