"""How far leg odometry drifts, and how near a goal the robot ends by it. It needs no ROS."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from transforms3d.euler import euler2quat
from transforms3d.quaternions import qmult

from g1_model.arrays import Array
from g1_model.pose import ground_pose, wrap_angle
from g1_model.robot import JOINT_COUNT
from g1_model.unitree import LowState
from g1_sim import Simulator
from g1_tracking_bridge import PERIOD, Bridge, State, load_tracker
from g1_tracking_bridge.legs import LegOdometry
from motionbricks_planner import Backbone, GoalState, Planner, PlannerCfg, VelocityLimits
from motionbricks_planner.goal import PHYSICAL_TOLERANCES

DISTANCE = 20.0  # m
_DELAY = 0.02  # s from a LowCmd to the motors
SOURCES = ("truth", "outside", "legs")
# "outside" stands for a SLAM system: the truth at 10 Hz, 80 ms late, with this noise.
_OUTSIDE_NOISE = np.array([0.005, 0.005, 0.005])  # m, m, rad
# Flawed sensors, as guessed and not as measured on a G1.
_JOINT_OFFSET, _IMU_TILT = 0.01, 0.01  # rad
_HEADING_DRIFT = np.radians(1) / 60  # rad/s
_TORQUE_NOISE = 3.0  # N m
_MAX_TIME = 120.0  # s


class _Walker:
    """Planner, bridge and simulator, on the odometry of one of `SOURCES`."""

    def __init__(
        self, tracker: str, backbone: Backbone, source: str, seed: int, flawed: bool = False
    ) -> None:
        self.bridge, self.simulator = Bridge(load_tracker(tracker)), Simulator(delay=_DELAY)
        limits = VelocityLimits(*self.bridge.tracker.envelope)
        cfg = PlannerCfg(limits, tracker=tracker, **PHYSICAL_TOLERANCES)  # type: ignore[arg-type]
        self.planner = Planner(backbone, cfg, seed=seed)
        self._source, self._random = source, np.random.default_rng(seed)
        self._offsets = self._random.normal(0, _JOINT_OFFSET, JOINT_COUNT) if flawed else None
        self.legs = LegOdometry(self.sensed())

    def sensed(self) -> LowState:
        """What the estimator is given."""
        state = LowState.from_bytes(self.simulator.low_state())
        if self._offsets is None:
            return state
        turned = qmult(euler2quat(0, 0, _HEADING_DRIFT * self.simulator.time), state.quaternion)
        return replace(
            state,
            quaternion=qmult(turned, euler2quat(_IMU_TILT, _IMU_TILT, 0)),
            q=state.q + self._offsets,
            tau=state.tau + self._random.normal(0, _TORQUE_NOISE, JOINT_COUNT),
        )

    @property
    def can_go_on(self) -> bool:
        return self.bridge.state is not State.DAMPING and self.simulator.time < _MAX_TIME

    def advance(self) -> None:
        """Run for one tick of the planner."""
        late = self.simulator.odometry + self._random.normal(0, _OUTSIDE_NOISE)
        for tick in range(5):
            now, state = self.simulator.time, self.simulator.low_state()
            self.legs.update(self.sensed(), PERIOD)
            pose = ground_pose(self.legs.qpos if self._source == "legs" else self.simulator.qpos)
            pose = late if self._source == "outside" else pose
            if self._source != "outside" or tick == 4:
                self.bridge.observe_odometry(pose, now)
            if command := self.bridge.tick(state, now):
                self.simulator.command(command)
                self.simulator.step(PERIOD)
            else:
                self.simulator.play(self.bridge.pose(now + PERIOD), PERIOD)
        self.planner.observe_odometry(pose, now)
        self.bridge.submit(self.planner.tick(now), now)


def drift(tracker: str, backbone: Backbone, velocity: Array, flawed: bool = False) -> float:
    """The estimate's error after `DISTANCE` at `velocity` `[3]`, as a share; inf after a fall."""
    walker, path = _Walker(tracker, backbone, "legs", 0, flawed), 0.0
    while path < DISTANCE:
        before = walker.simulator.odometry
        for _ in range(10):  # Over a whole stride, so that sway does not count as distance.
            walker.planner.set_velocity(velocity, walker.simulator.time)
            walker.advance()
        path += float(np.linalg.norm((walker.simulator.odometry - before)[:2]))
        if not walker.can_go_on:
            return np.inf
    walker.legs.update(walker.sensed(), PERIOD)
    return float(np.linalg.norm(walker.legs.qpos[:2] - walker.simulator.qpos[:2])) / path


def goal_error(
    tracker: str, backbone: Backbone, source: str, seed: int
) -> tuple[bool, float, float]:
    """Whether a goal 1 to 5 m away counts as reached, and the true error there: m and rad."""
    rng, walker = np.random.default_rng(seed), _Walker(tracker, backbone, source, seed)
    distance, (bearing, yaw) = rng.uniform(1, 5), rng.uniform(-np.pi, np.pi, 2)
    target = np.array([distance * np.cos(bearing), distance * np.sin(bearing), yaw])
    walker.advance()
    goal = walker.planner.set_goal([target], walker.simulator.time)
    while goal.state is GoalState.ACTIVE and walker.can_go_on:
        walker.advance()
    x, y, turn = walker.simulator.odometry - target
    return goal.state is GoalState.REACHED, float(np.hypot(x, y)), abs(float(wrap_angle(turn)))


def report(tracker: str, model: Path | None, seeds: int) -> None:
    """Print the drift of five walks, and the error at `seeds` goals with each source."""
    backbone = Backbone.load(model)
    for velocity in ((0.3, 0, 0), (0.6, 0, 0), (1.2, 0, 0), (0.6, 0.2, 0.1), (-0.5, 0, 0)):
        exact, flawed = (drift(tracker, backbone, np.array(velocity), f) for f in (False, True))
        print(
            f"drift over {DISTANCE:g} m at {velocity}: {exact:.2%}; flawed sensors {flawed:.2%}",
            flush=True,
        )
    for source in SOURCES:
        trials = [goal_error(tracker, backbone, source, seed) for seed in range(seeds)]
        reached, metres, radians = np.array(trials).T
        print(
            f"goals by {source}: {reached.sum():.0f} of {seeds} reached; error "
            f"{np.median(metres) * 100:.1f} cm at the median and {metres.max() * 100:.1f} at most, "
            f"heading {np.degrees(radians.max()):.1f} degrees at most",
            flush=True,
        )
