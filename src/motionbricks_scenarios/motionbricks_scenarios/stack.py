"""Planner, bridge and simulator in one process, wired as the ROS nodes wire them."""

from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np

from g1_model.errors import InputError
from g1_model.reference import Reference
from g1_sim import Simulator
from g1_tracking_bridge import PERIOD, Bridge, State, load_tracker
from motionbricks_planner import (
    Backbone,
    Goal,
    GoalState,
    Planner,
    PlannerCfg,
    Style,
    VelocityLimits,
)
from motionbricks_planner.goal import PHYSICAL_TOLERANCES
from motionbricks_planner.objects import Interaction, InteractionError
from motionbricks_scenarios.scenario import Event, Scenario


class Stack:
    """The three objects, and the operator of a scenario. The arguments are `rollout`'s.

    Attributes:
        command: `[3]` the velocity as the planner clamps it, or NaN.
        reference: The planner's last.
        waiting: Interactions and clips that begin once the present one is over.
    """

    def __init__(
        self,
        scenario: Scenario,
        tracker: str,
        seed: int,
        model: str | Path | None,
        leash: bool,
        unvalidated: bool,
    ) -> None:
        self.bridge = Bridge(load_tracker(tracker), leash=leash)
        self.simulator = Simulator(scenario.start, scenario.delay, scenario.objects)
        limits = VelocityLimits(*self.bridge.tracker.envelope)
        cfg = PlannerCfg(limits, tracker=tracker, unvalidated=unvalidated)
        if not self.bridge.tracker.kinematic:
            cfg = replace(cfg, **PHYSICAL_TOLERANCES)  # type: ignore[arg-type]
        self.planner = Planner(Backbone.load(model), cfg, scenario.start, seed)
        self.command = np.zeros(3)
        self.reference: Reference
        self.faults: list[str] = []
        self.interactions: list[Interaction] = []
        self.waiting: deque[Event] = deque()
        self._velocity: tuple[float, ...] | None = (0.0, 0.0, 0.0)
        self._errands: list[Goal | Interaction] = []
        self._furnished = bool(scenario.objects)
        for index, event in enumerate(scenario.events):
            try:
                Style.named(event.style or "walk", self.planner.styles)
            except InputError as error:
                raise InputError(f"events[{index}]: {error}") from error

    def observe(self, now: float, planning: bool) -> None:
        """Hand out the true odometry: to the planner only if it is `planning` at this tick."""
        odometry = self.simulator.odometry
        self.bridge.observe_odometry(odometry, now)
        if planning:
            self.planner.observe_odometry(odometry, now)

    def apply(self, event: Event, now: float) -> None:
        """Let an event happen."""
        if event.style:
            self.planner.set_style(event.style, event.height)
        if event.velocity or event.goal:
            self._velocity = event.velocity
            self.waiting.clear()
        if event.goal:
            try:
                self._errands.append(self.planner.set_goal([event.goal], now))
            except InputError as error:
                if not self.planner.objects.posing and not self.planner.objects.floor:
                    raise
                self._fault(now, error)
        if event.interact or event.release or event.play:
            self._velocity = None
            self.waiting.append(event)
        if event.push:
            self.simulator.push(event.push)
        self.command = self.planner.limits.clamp(np.array(self._velocity or [np.nan] * 3))

    def control(self, now: float) -> None:
        """One tick of bridge and simulator."""
        was = self.bridge.state
        low_cmd = self.bridge.tick(self.simulator.low_state(), now)
        if was is State.TRACKING and self.bridge.state is not was:
            self._fault(now, f"{self.bridge.state.value}: {self.bridge.reason}")
        if low_cmd is None:
            self.simulator.play(self.bridge.pose(now + PERIOD), PERIOD)
        else:
            self.simulator.command(low_cmd)
            self.simulator.step(PERIOD)

    def plan(self, now: float) -> None:
        """One tick of the planner."""
        planner = self.planner
        if self._velocity:
            planner.set_velocity(self._velocity, now)
        if self._furnished:
            planner.observe_objects(self.simulator.props.seen(), now)
        try:
            if self.waiting and (clip := self.waiting[0].play):
                stays = planner.objects.engaged_with and not planner.objects.interaction
                if planner.idle or stays:  # Waiting would never end, so let it be refused.
                    self.waiting.popleft()
                    planner.play(clip, now)
            elif self.waiting and not (planner.objects.interaction or planner.performance):
                event = self.waiting.popleft()
                name = event.interact or event.release or ""
                self.interactions.append(planner.interact(name, now, bool(event.release)))
                self._errands.append(self.interactions[-1])
        except InputError as error:
            self._fault(now, error)
        self.reference = planner.tick(now)
        self.simulator.props.wanted = planner.objects.grasped
        try:
            self.bridge.submit(self.reference, now)
        except InputError as error:
            self._fault(now, error)
        for errand in [errand for errand in self._errands if errand.state is not GoalState.ACTIVE]:
            self._errands.remove(errand)
            if errand.state not in (GoalState.REACHED, GoalState.CANCELLED):
                if isinstance(errand, Interaction):
                    cause = InteractionError(errand.state, errand.detail)
                    self._fault(now, f"{errand.name}: {cause}")
                else:
                    self._fault(now, f"goal: {errand.state.value}")

    def _fault(self, now: float, cause: object) -> None:
        self.faults.append(f"{now:.2f} s: {cause}")
