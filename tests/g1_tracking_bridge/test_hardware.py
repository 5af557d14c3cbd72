"""The bridge as it treats a real robot: arming, stops, trips and the way out."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus

from g1_model.errors import InputError
from g1_model.gamepads import LAYOUTS, REMOTE, read_remote, write_remote
from g1_model.kinematics import standing_pose
from g1_model.pose import wrap_angle
from g1_model.reference import Reference
from g1_model.robot import STANCE_JOINTS
from g1_model.unitree import LowCmd, LowState
from g1_sim import Simulator
from g1_sim.harness import Harness
from g1_tracking_bridge import PERIOD, Bridge, State, load_tracker
from g1_tracking_bridge.buttons import Buttons
from g1_tracking_bridge.farewell import Farewell
from g1_tracking_bridge.health import Health
from g1_tracking_bridge.rise import LOWER_IT, RAMP_TIME
from g1_tracking_bridge.trackers import Envelope, Tracker
from motionbricks_planner import Backbone, Planner

UPRIGHT = np.array([1.0, 0, 0, 0])
ZEROS = np.zeros(29)
AT_REST = LowState(5, 0, UPRIGHT, *np.zeros((3, 3)), STANCE_JOINTS, ZEROS, ZEROS)


def at_joint(index, value):
    return np.eye(29)[index] * value


def heated(joint, case, winding):
    return (np.eye(29)[joint][:, None] * [case, winding]).astype(int)


class Servo(Tracker):
    """Asks for the reference's joints, and balances nothing."""

    label, envelope = "servo", Envelope(1, 1, 1, 1)

    def follow(self, reference):
        self.reference = reference

    def command(self, state, error, now):
        return LowCmd(state.mode_machine, self.reference.sample(now)[7:], kp=77.0)


class Bench:
    """A hardware bridge that senses what it is told to, under a planner that holds one pose."""

    def __init__(self, **sensed):
        self.bridge, self.now, self.pose = Bridge(Servo(), hardware=True), 0.0, standing_pose()
        self.sensed = replace(AT_REST, **sensed)
        self.run(0.1)

    def run(self, seconds=PERIOD, **changes):
        """Return the last LowCmd. `changes` to what is sensed last only this long."""
        data = self.sensed and replace(self.sensed, **changes).to_bytes()
        for _ in range(round(seconds / PERIOD)):
            self.now += PERIOD
            command = self.bridge.tick(data, self.now)
            if self.pose is not None and round(self.now / PERIOD) % 5 == 0:
                qpos = np.tile(self.pose, (30, 1))
                self.bridge.submit(Reference(self.now, qpos, np.ones((30, 4))), self.now)
        return command and LowCmd.from_bytes(command)

    def tracking(self):
        self.bridge.arm()
        self.run(RAMP_TIME + 0.1)
        self.bridge.arm()
        self.run(0.8)
        assert self.bridge.state is State.TRACKING
        return self


def is_damping(command):
    return command.kd.all() and not command.kp.any() and not command.tau.any()


def test_nothing_is_sent_until_it_is_armed_and_the_machine_type_is_echoed():
    """A passive bridge is silent and says why. Armed, it begins at the measured pose."""
    limp = STANCE_JOINTS + np.linspace(-0.2, 0.2, 29)
    bench = Bench(mode_machine=15, q=limp)
    assert bench.run(2) is None
    assert (bench.bridge.state, bench.bridge.reason) == (State.PASSIVE, "not armed")
    bench.bridge.arm()
    first = bench.run()
    assert first.mode_machine == 15 and first.q == pytest.approx(limp, abs=1e-3)


@pytest.mark.parametrize(
    ("sensed", "cause"),
    [
        ({"mode_machine": 6}, "waist locked"),
        ({"mode_machine": 16}, "waist locked"),
        ({"mode_machine": 4}, "23 joints"),
        ({"mode_machine": 0}, "unknown type"),
        ({"quaternion": np.zeros(4)}, "IMU"),
        ({"quaternion": np.array([0.71, 0, 0.71, 0])}, "tilted 1.57"),
        ({"temperatures": heated(5, 81, 0)}, "case of left_ankle_roll_joint is at 81"),
    ],
)
def test_an_unfit_robot_is_refused(sensed, cause):
    """The cause is published before anybody tries to arm it, and is the answer when they do."""
    bench = Bench(**sensed)
    assert cause in bench.bridge.reason
    with pytest.raises(InputError, match=cause):
        bench.bridge.arm()
    assert bench.run() is None


def test_it_is_not_armed_without_a_robot_a_planner_or_a_clear_link():
    """A planner that could not load its model, for one, is missed before anything moves."""
    with pytest.raises(InputError, match="no LowState"):
        Bridge(Servo(), hardware=True).arm()
    bench = Bench()
    bench.bridge.obstacle = "another writer"
    with pytest.raises(InputError, match="another writer"):
        bench.bridge.arm()
    bench.bridge.obstacle, bench.pose = "", None
    bench.run(1.2)
    with pytest.raises(InputError, match="planner"):
        bench.bridge.arm()


def test_a_soft_stop_halts_standing_up():
    """The joints stay where they are, and go on from there at the next arm."""
    bench = Bench(q=STANCE_JOINTS + 0.2)
    bench.bridge.arm()
    halfway = bench.run(RAMP_TIME / 2).q
    bench.bridge.stop()
    assert bench.run(RAMP_TIME).q == pytest.approx(halfway)
    bench.bridge.arm()
    assert bench.run().q == pytest.approx(halfway, abs=0.01)
    assert bench.run(RAMP_TIME).q == pytest.approx(STANCE_JOINTS, abs=1e-6)
    assert bench.bridge.reason == LOWER_IT


@pytest.mark.parametrize(
    ("sensed", "cause"),
    [
        ({"quaternion": np.array([0.85, 0.53, 0, 0])}, "tilted 1.12"),
        ({"q": STANCE_JOINTS + np.r_[[-1, 0, 0, 1.8, -0.5, 0] * 2, [0] * 17]}, "too low"),
        ({"dq": at_joint(3, -21)}, "left_knee_joint turns at 21 rad/s; its limit is 20"),
        ({"temperatures": heated(1, 86, 0)}, "case of left_hip_roll_joint"),
        ({"temperatures": heated(1, 0, 121)}, "winding of left_hip_roll_joint"),
        ({"quaternion": np.zeros(4)}, "the IMU gives no orientation"),
        (None, "no LowState from the robot for 60 ms"),
    ],
)
def test_trips_damp_within_three_ticks_and_latch(sensed, cause):
    """Damping outlasts its cause, and a reset leads only to passive."""
    bench = Bench().tracking()
    bench.sensed = sensed and replace(AT_REST, **sensed)
    assert is_damping(bench.run(3 * PERIOD)) and cause in bench.bridge.reason
    bench.sensed = AT_REST
    assert is_damping(bench.run(0.5))
    with pytest.raises(InputError, match="reset it first"):
        bench.bridge.arm()
    bench.bridge.reset()
    assert bench.run(1) is None and bench.bridge.state is State.PASSIVE


def test_a_tracker_that_falls_silent_is_cut_off():
    """The motors would otherwise hold its last command, with nobody to balance the robot."""
    bench = Bench().tracking()
    bench.bridge.tracker.command = lambda *_: None
    assert is_damping(bench.run()) and "gave no command" in bench.bridge.reason


@pytest.mark.parametrize("seed", range(3))
def test_whatever_happens_only_the_operator_starts_the_robot(seed, gait):
    """In any order of requests and faults it stays up, and neither starts nor leaves damping."""
    random, bench = np.random.default_rng(seed), Bench()
    bridge, visited = bench.bridge, set()
    bench.pose = None
    faults = [
        bridge.stop,
        bridge.damp,
        lambda: setattr(bench, "now", bench.now + random.choice([-50, -0.2, 0.2, 50])),
        lambda: bridge.observe_odometry(random.uniform(-3, 3, 3), bench.now),
        lambda: bench.run(0.6),
        lambda: bench.run(temperatures=heated(3, 82, 0)),
    ]
    for step in range(600):
        with suppress(InputError):
            if random.random() < 0.3:
                (bridge.reset if bridge.state is State.DAMPING else bridge.arm)()
        before, could_move = bridge.state, bridge.armed or bridge.state is State.STANDING_UP
        if random.random() < 0.1:
            faults[random.choice(6, p=[0.2, 0.05, 0.2, 0.2, 0.2, 0.15])]()
        qpos = gait[step % 10 * 3 :][:45] + step // 10 * 0.6 * np.eye(36)[0]
        with suppress(InputError):
            bridge.submit(Reference(bench.now, qpos, np.ones((45, 4))), bench.now)
        command = bench.run(0.1)
        visited.add(bridge.state)
        assert could_move or bridge.state is not State.TRACKING
        assert before is not State.DAMPING or bridge.state is State.DAMPING
        assert before is not State.PASSIVE or bridge.state in (State.PASSIVE, State.DAMPING)
        assert (command is None) == (bridge.state is State.PASSIVE)
        assert bool(bridge.reason) == (bridge.state is not State.TRACKING)
    assert len(visited) >= 5


def test_diagnostics_warn_of_heat_long_before_a_stop():
    """They name the hottest motor and the robot's type, beside the rates, delays and counters."""
    bench, health = Bench(mode_machine=11).tracking(), Health()
    health.tick(0.003, had_state=False)
    health.reference(0.012)
    assert health.report(bench.bridge)[:2] == (DiagnosticStatus.OK, "")
    bench.run(0.2, temperatures=heated(5, 72, 90))
    level, warning, values = health.report(bench.bridge)
    assert level == DiagnosticStatus.WARN and "left_ankle_roll_joint is at 72" in warning
    expected = {"state": "tracking", "mode_machine": 11, "hottest_winding_c": 90}
    assert values.items() >= (expected | {"state_age_ms": "0", "ticks_without_state": 1}).items()
    assert {"tick_hz", "tick_ms", "reference_hz", "reference_delay_ms", "stops"} <= set(values)


def test_a_jog_an_impact_and_a_lost_state_or_two_trip_nothing():
    """Each joint has its own speed limit, which is above Unitree's suggested 10 rad/s."""
    bench = Bench().tracking()
    bench.run(0.2, dq=at_joint(3, 19) + at_joint(4, 29))
    bench.run(PERIOD, dq=at_joint(5, 60))
    bench.sensed = None
    bench.run(2 * PERIOD)
    bench.sensed = AT_REST
    bench.run(0.1)
    assert bench.bridge.state is State.TRACKING


def test_a_hot_robot_is_stood_up_from_its_crouch():
    """Before the limit it stops in the even stance, and cannot be armed until it has cooled."""
    bench = Bench()
    bench.pose[7:19] += [-0.3, 0, 0, 0.6, -0.3, 0] * 2
    bench.pose[2] -= 0.07
    assert bench.tracking().run().q[3] > 1
    command = bench.run(2, temperatures=heated(3, 60, 111))
    assert command.q == pytest.approx(STANCE_JOINTS, abs=1e-6)
    assert bench.bridge.state is State.READY and "left_knee_joint" in bench.bridge.reason
    with pytest.raises(InputError, match="111 C"):
        bench.bridge.arm()


@pytest.mark.parametrize("fault", ["planner", "clock", "obstacle", "operator"])
def test_it_never_resumes_by_itself(fault):
    """After any stop it stands, with the reason, until it is armed again."""
    bench = Bench().tracking()
    bridge = bench.bridge
    if fault == "planner":
        bench.pose = None
    elif fault == "clock":
        bench.now += 0.2
    elif fault == "obstacle":
        bridge.obstacle = "another writer"
    else:
        bridge.stop()
    bench.run(0.6)
    bench.pose, bridge.obstacle = standing_pose(), ""
    assert bench.run(3).kp.all()
    assert bridge.state is State.READY and bridge.reason and not bridge.armed
    bridge.arm()
    bench.run(0.2)
    assert bridge.state is State.TRACKING


@pytest.mark.parametrize(
    ("layout", "arm", "stop", "emergency"),
    [
        (LAYOUTS["xbox"], {4, 7}, {6}, {6, 7}),
        (LAYOUTS["playstation"], {4, 9}, {8}, {8, 9}),
        (LAYOUTS["sdl"], {9, 6}, {4}, {4, 6}),
        (REMOTE, {4, 7}, {6}, {8, 1}),
    ],
)
def test_buttons(layout, arm, stop, emergency):
    """Only a fresh press arms, and the two stops are apart."""
    bench, pad = Bench(), Buttons(layout, "pad")

    def press(held):
        pad.press([int(index in held) for index in range(11)], bench.bridge)
        return bench.bridge.state

    assert press(arm) is press(set()) is press({layout.start}) is press(set()) is State.PASSIVE
    assert press(arm) is State.STANDING_UP
    bench.tracking()
    assert press(stop) is State.STOPPING
    assert press(emergency) is State.DAMPING and "from the pad" in bench.bridge.reason


def test_the_remotes_bytes():
    """L1 and B are down, the left stick is up and to the right, and the right one to the left."""
    sticks = np.array([0.25, -0.5, 0, 9, 1], "<f4").tobytes()
    data = (b"\x55\x51\x02\x02" + sticks).ljust(40, b"\0")
    axes, buttons = read_remote(data)
    assert [axes[index] for index in REMOTE.axes] == [1, -0.25, 0.5]
    assert np.flatnonzero(buttons).tolist() == [REMOTE.face[1], REMOTE.deadman]
    assert read_remote(write_remote("L1", "B", stick=(1, -0.25, 0.5))) == (axes, buttons)


@pytest.mark.parametrize(("hurried_at", "lets_go_at"), [(None, 5), (0.5, 5), (2, 2)])
def test_the_operator_is_warned_before_the_robot_is_let_go(hurried_at, lets_go_at):
    """It stands for the whole warning, unless a later, second Ctrl-C cuts that short."""
    bench = Bench().tracking()
    farewell, began, held_until = Farewell(bench.bridge, 5.0), bench.now, None
    while not farewell.step(PERIOD):
        if not is_damping(bench.run()):
            held_until, warning = bench.now - began, bench.bridge.reason
        if hurried_at and abs(bench.now - began - hurried_at) < PERIOD / 2:
            farewell.hurry()
    assert held_until == pytest.approx(lets_go_at, abs=0.15) and "HANG OR HOLD" in warning
    assert bench.now - began > held_until + 1


@pytest.mark.parametrize(("yaw", "hip_armature"), [(2.6, 0.0102), (-1.2, 0.0251)])
def test_from_the_harness_to_a_walk(yaw, hip_armature):
    """Under physics, with either hip motor: nothing balances in the air, or seeks a heading."""
    simulator, bridge = Simulator((0, 0, yaw), 0.02), Bridge(load_tracker(), hardware=True)
    simulator.model.dof_armature[[6, 12]] = hip_armature
    simulator.command(LowCmd(5, kd=0.2).to_bytes())
    harness, planner = Harness(simulator), Planner(Backbone.load())

    def run(seconds, velocity=(0, 0, 0), until=None):
        for tick in range(round(seconds / PERIOD)):
            if command := bridge.tick(simulator.low_state(), simulator.time):
                simulator.command(command)
            if bridge.state is until:
                return
            if tick % 5 == 0:
                planner.set_velocity(velocity, simulator.time)
                bridge.submit(planner.tick(simulator.time), simulator.time)
            for _ in range(10):
                harness.pull()
                simulator.step(PERIOD / 10)

    harness.lift = 0.05
    run(1)
    bridge.arm()
    run(RAMP_TIME + 1)
    assert (bridge.state, bridge.reason) == (State.STANDING_UP, LOWER_IT)
    harness.lift = -0.02
    run(1, until=State.READY)
    assert bridge.state is State.READY
    harness.lift, harness.steadied = -10, False
    run(1)
    run(3, (0.6, 0, 0))
    x, y, heading = simulator.odometry
    assert bridge.state is State.TRACKING and np.hypot(x, y) > 1
    assert abs(wrap_angle(heading - yaw)) < 0.2 and abs(wrap_angle(np.arctan2(y, x) - yaw)) < 0.2
