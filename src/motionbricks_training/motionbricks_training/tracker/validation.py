"""The trials that a tracker must pass on the standard plant. They work for any tracker.

Odometry is the simulator's truth. The planner clamps commands to the tracker's own envelope.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from g1_model.kinematics import sole_points
from g1_model.objects import Prop, load_types
from g1_model.pose import ground_pose, wrap_angle
from g1_model.robot import JOINT_NAMES
from g1_model.unitree import LowState
from g1_sim import Simulator
from g1_tracking_bridge import PERIOD, Bridge, load_tracker
from motionbricks_planner.style_files import load_styles
from motionbricks_scenarios import Event, Run, Scenario, random_joystick, rollout
from motionbricks_scenarios.scores import steady_velocities, tracking_error

Figures = dict[str, float]

DELAY = 0.02  # s, unless a trial says otherwise
_LONGEST_RUN = 600.0  # s
_PUSH, _PUSH_INTERVAL = 0.4, 5.0  # m/s, s
_STEP_HEIGHT = 0.01  # m under a whole foot
_ANKLES = [index for index, name in enumerate(JOINT_NAMES) if "ankle" in name]
_STEADY_COMMANDS = (
    *((forward, 0, 0) for forward in (-0.6, -0.2, 0.2, 0.6, 1.2)),
    *((0, 0.4, 0), (0, 0, 1.2), (0.8, -0.4, 0), (1.2, 0.4, 1.2), (-0.6, -0.4, 1.2)),
)


@dataclass(frozen=True)
class Trials:
    """The trials of one tracker. Each returns its figures by name.

    Attributes:
        tracker: As for `load_tracker`.
        model: The backbone; None is the shipped one.
        share: Of each trial's full length or count. All of them take about 20 minutes.
    """

    tracker: str
    model: Path | None = None
    share: float = 1.0

    def figures(self) -> Figures:
        """Run every trial."""
        trials = [self.tracking, self.speeds, self.jogging, self.standing, self.held_back]
        trials += [self.flat_out, self.late, self.styles, self.goals, self.pushed]
        return {name: x for trial in tqdm(trials, self.tracker) for name, x in trial().items()}

    def tracking(self) -> Figures:
        """Two minutes of random joystick with no delay. Every tracker gets the same reference."""
        run = rollout(
            random_joystick(120 * self.share, seed=1), self.tracker, 0, self.model, leash=False
        )
        velocity, joints = tracking_error(run)
        return {"tracking_falls": run.fell, "tracking_m_s": velocity, "tracking_rad": joints}

    def speeds(self) -> Figures:
        """Steady commands, whose error may be 10 % or 0.1, and stops from 1.2 m/s."""
        within = 0
        for command in _STEADY_COMMANDS:
            run = self._run(Scenario(8, (Event(0.5, command),), delay=DELAY))
            if not run.fell:
                error = steady_velocities(run)[-1].measured - command
                within += all(abs(error) <= np.maximum(0.1 * np.abs(command), 0.1))
        distances = []
        for stop in 4 + np.arange(self._count(9)) / 10:  # At every phase of a stride.
            events = Event(0, (1.2, 0, 0)), Event(stop, (0, 0, 0))
            run = self._run(Scenario(stop + 3, events, delay=DELAY))
            beyond = run.qpos[round(stop * run.fps) :, 0]
            distances.append(np.inf if run.fell else beyond.max() - beyond[0])
        return {
            "steady_commands": len(_STEADY_COMMANDS),
            "steady_commands_met": within,
            "longest_stop_m": max(distances),
        }

    def jogging(self) -> Figures:
        """Reach 2 m/s, turn at that speed, and stop."""
        count, passed = self._count(20), 0
        for seed in range(count):
            turn = Event(6.1 + seed / 10, (2, 0, 0.7 * (-1) ** seed))
            events = Event(0.5, (2, 0, 0)), turn, Event(10 + seed / 10, (0, 0, 0))
            run = self._run(Scenario(16, events, delay=DELAY), seed)
            passed += not run.fell and steady_velocities(run)[0].measured[0] >= 1.8
        return {"jogs": count, "jogs_passed": passed}

    def standing(self) -> Figures:
        """Ten minutes in the bridge's stance. Torque is the RMS of the hardest-working ankle."""
        simulator, bridge = Simulator(delay=DELAY), Bridge(load_tracker(self.tracker))
        poses, torques = [], []
        for _ in range(round(max(5, 600 * self.share) / PERIOD)):
            state = simulator.low_state()
            bridge.observe_odometry(simulator.odometry, simulator.time)
            if command := bridge.tick(state, simulator.time):
                simulator.command(command)
            simulator.step(PERIOD)
            poses.append(simulator.qpos)
            torques.append(LowState.from_bytes(state).tau[_ANKLES])
        qpos = np.array(poses)
        soles = sole_points(qpos)
        lifted = soles[..., 2].min(axis=2) > _STEP_HEIGHT
        return {
            "standing_minutes": simulator.time / 60,
            "standing_steps": (lifted[1:] & ~lifted[:-1]).sum(),
            "standing_drift_cm": 100 * np.linalg.norm(qpos[:, :2], axis=1).max(),
            "standing_foot_creep_cm": 100 * np.linalg.norm(soles - soles[0], axis=-1).max(),
            "standing_ankle_n_m": np.sqrt(np.mean(np.square(torques), axis=0)).max(),
        }

    def held_back(self) -> Figures:
        """Walk into a wall for 5 s, and stop. The reference must stay with the robot."""
        wall = Prop.at("wall", load_types()["table"], (1.5, 0, 0), (1, 4, 0.9))
        events = Event(0.5, (0.4, 0, 0)), Event(8, (0, 0, 0))
        run = self._run(Scenario(11, events, delay=DELAY, objects=(wall,)))
        lead = np.linalg.norm((run.reference - run.qpos)[:, :2], axis=1).max()
        return {"held_back_falls": run.fell, "held_back_lead_m": lead}

    def late(self) -> Figures:
        """Ten minutes of random joystick with 40 ms of delay."""
        falls = self._falls(600, 100, lambda scenario: replace(scenario, delay=0.04))
        return {"late_minutes": 10 * self.share, "late_falls": falls}

    def flat_out(self) -> Figures:
        """Ten minutes with 40 ms of delay, and the stick thrown between the envelope's corners."""
        rng = np.random.default_rng(500)

        def thrown(scenario: Scenario) -> Scenario:
            times = np.cumsum(rng.uniform(0.8, 2.6, round(scenario.duration / 0.8))).round(1)
            sticks = rng.choice([-9.0, 0, 9], (len(times), 3))
            events = [Event(t, tuple(stick)) for t, stick in zip(times, sticks, strict=True)]
            events = [event for event in events if event.t < scenario.duration]
            return replace(scenario, events=tuple(events), delay=0.04)

        forward = load_tracker(self.tracker).envelope.forward
        return {"flat_out_m_s": forward, "flat_out_falls": self._falls(600, 500, thrown)}

    def styles(self) -> Figures:
        """Two minutes of random joystick in each style."""
        passed = []
        for seed, name in enumerate(load_styles(), start=200):
            scenario = random_joystick(120 * self.share, seed, DELAY)
            events = Event(0, style=name), *scenario.events
            passed.append(not self._run(replace(scenario, events=events), seed).fell)
        return {"styles": len(passed), "styles_passed": sum(passed)}

    def goals(self) -> Figures:
        """200 goals 0.1 to 10 m away, evenly on a log scale. Each must end within 5 cm and 15°."""
        rng, count, reached = np.random.default_rng(300), self._count(200), 0
        for _ in range(count):
            distance, (bearing, yaw) = 10 ** rng.uniform(-1, 1), rng.uniform(-np.pi, np.pi, 2)
            goal = (distance * np.cos(bearing), distance * np.sin(bearing), yaw)
            run = self._run(Scenario(12 + 1.3 * distance, (Event(0.1, goal=goal),), delay=DELAY))
            miss = ground_pose(run.qpos[-1]) - goal
            near = np.hypot(*miss[:2]) <= 0.05 and abs(wrap_angle(miss[2])) <= np.radians(15)
            reached += near and not run.fell
        return {"goals": count, "goals_reached": reached}

    def pushed(self) -> Figures:
        """An hour of random joystick, with a push of 0.4 m/s from any side every 5 s."""
        rng = np.random.default_rng(400)

        def with_pushes(scenario: Scenario) -> Scenario:
            times = np.arange(_PUSH_INTERVAL, scenario.duration, _PUSH_INTERVAL)
            angles = rng.uniform(-np.pi, np.pi, len(times))
            pushes = _PUSH * np.column_stack([np.cos(angles), np.sin(angles)])
            events = (Event(t, push=tuple(push)) for t, push in zip(times, pushes, strict=True))
            return replace(scenario, events=(*scenario.events, *events))

        falls = self._falls(3600, 400, with_pushes)
        return {"pushed_minutes": 60 * self.share, "pushed_falls": falls}

    def _falls(self, seconds: float, seed: int, changed: Callable[[Scenario], Scenario]) -> int:
        """The falls in so much random joystick. After one, a new run takes up the time left."""
        left, falls = seconds * self.share, 0
        while left >= 1:
            run = self._run(changed(random_joystick(min(left, _LONGEST_RUN), seed, DELAY)), seed)
            left, falls, seed = left - run.duration, falls + run.fell, seed + 1
        return falls

    def _run(self, scenario: Scenario, seed: int = 0) -> Run:
        return rollout(scenario, self.tracker, seed, self.model)

    def _count(self, full: int) -> int:
        return max(1, round(full * self.share))
