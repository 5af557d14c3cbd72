"""The stream against a receiver that keeps SONIC's rules, with and without physics."""

import numpy as np
import pytest
import zmq

from g1_model.kinematics import sole_points, standing_pose
from g1_model.pose import heading, placed, wrap_angle
from g1_model.reference import Reference
from g1_model.unitree import LowState
from g1_sim import Simulator
from g1_tracking_bridge import PERIOD, Bridge, State
from g1_tracking_bridge.trackers import sonic_rows
from g1_tracking_bridge.trackers.sonic_link import IN_PROCESS
from g1_tracking_bridge.trackers.sonic_stand_in import StandIn
from g1_tracking_bridge.trackers.sonic_stream import SonicStream
from g1_tracking_bridge.trackers.sonic_wire import WINDOW
from motionbricks_planner import Backbone, Planner
from motionbricks_scenarios import Scenario, rollout

IMU_HEADING = 2.0  # rad
STANCE = np.tile(standing_pose(), (2, 1))


@pytest.fixture
def ends():
    """A sender and a receiver, whose messages arrive at once."""
    context = zmq.Context(io_threads=0)
    sender = SonicStream(IN_PROCESS, context)
    sender.open()
    yield sender, StandIn(IN_PROCESS, context)
    sender.close()


class Bench:
    """Both ends, and a robot that only ever faces one way."""

    def __init__(self, sender, receiver):
        self.sender, self.receiver, self.now, self.error = sender, receiver, 100.0, np.zeros(3)
        quaternion = standing_pose((0, 0, IMU_HEADING))[3:7]
        self.state = LowState(5, 0, quaternion, *np.zeros((3, 3)), *np.zeros((3, 29)))
        self.follow(STANCE)

    def follow(self, qpos):
        self.plan = Reference(self.now, qpos, np.ones((len(qpos), 4), bool))
        self.sender.follow(self.plan)

    def run(self, ticks, send=True, receive=True):
        for _ in range(ticks):
            self.now += PERIOD
            if send:
                self.sender.command(self.state, self.error, self.now)
            if receive:
                self.receiver.step(self.state)

    def start(self):
        self.sender.start(self.now)
        self.run(20)

    @property
    def feedback(self):
        return self.sender.feedback(self.now)

    @property
    def ahead(self):
        """The rows that the receiver plays next."""
        window = self.receiver.window
        return window.rows[window.cursor - window.start :]

    def is_in_step(self, rows=WINDOW):
        """Whether those are the plan's, on time."""
        wanted = self.plan.sample(self.now + PERIOD * np.arange(1, rows + 1))[:, 7:]
        return np.allclose(self.ahead[:rows, 4:], wanted, atol=3e-4)


@pytest.fixture
def bench(ends):
    """A stream that is being followed."""
    bench = Bench(*ends)
    bench.start()
    assert not bench.feedback.problem
    return bench


def test_nothing_starts_sonic_but_start(ends):
    bench = Bench(*ends)
    bench.run(20)
    assert not bench.receiver.started and not bench.feedback.problem
    bench.sender.start(bench.now)
    assert "waiting" in bench.feedback.problem
    bench.run(20)
    assert bench.receiver.started and not bench.feedback.problem
    bench.sender.damp()
    command = bench.receiver.step(bench.state)
    assert bench.receiver.stopped and (command.kp, command.kd) == (0, 8)


def test_a_start_that_failed_does_not_start_a_later_sonic(ends):
    bench = Bench(*ends)
    bench.sender.start(bench.now)
    bench.run(510, receive=False)
    bench.run(10)
    assert not bench.receiver.started and "not heard" in bench.feedback.problem


def test_every_message_has_the_look_ahead_and_ends_in_a_stance(bench, gait):
    bench.follow(gait)
    for _ in range(60):
        bench.run(1)
        assert bench.is_in_step()
        tail = bench.ahead[-WINDOW - 1 :]
        soles = sole_points(np.pad(tail[:1], ((0, 0), (3, 0))))
        assert np.ptp(tail, axis=0).max() < 3e-4 and np.ptp(soles[..., 2]) < 0.01
    assert bench.feedback.values["sonic_lag_s"] == 0 and bench.receiver.window.resets == 1


def test_uneven_ticks_and_short_stalls_reset_nothing(bench, gait):
    bench.follow(gait)
    random = np.random.default_rng(0)
    for _ in range(40):
        bench.run(random.choice([0, 0, 0, 1, 2, 15]), send=False)
        for _ in range(random.integers(1, 3)):
            bench.sender.command(bench.state, bench.error, bench.now + random.uniform(0, 0.001))
        bench.run(1)
    assert bench.receiver.window.resets == 1 and not bench.feedback.problem
    assert bench.is_in_step(20)


@pytest.mark.parametrize("jump", [-50, -0.1, 0.3, 1e6])
def test_a_jump_of_the_clock_moves_no_row(bench, gait, jump):
    bench.follow(gait)
    bench.run(5)
    bench.now += jump
    bench.plan = Reference(bench.plan.start + jump, gait, bench.plan.contacts)
    bench.sender.follow(bench.plan)
    bench.run(5)
    assert bench.is_in_step() and bench.receiver.window.resets == 1 and not bench.feedback.problem


def test_lag_is_measured_reported_and_made_up_in_a_stance(bench, gait):
    bench.follow(gait)
    for _ in range(3):
        bench.run(10, receive=False)
        bench.run(1)
    assert bench.feedback.values["sonic_lag_s"] == pytest.approx(0.6)
    assert "0.6 s behind" in bench.feedback.problem
    bench.follow(STANCE)
    bench.run(70)
    assert bench.feedback.values["sonic_lag_s"] <= 0.06 and not bench.feedback.problem
    assert bench.receiver.window.resets == 1


def _mute(bench):
    bench.run(30, receive=False)


def _stall(bench):
    bench.run(40, send=False)


def _reset(bench):
    bench.state.quaternion[1] += 1e-3
    bench.receiver.window.rows = bench.receiver.window.rows[:0]


@pytest.mark.parametrize(
    ("fault", "cause"), [(_mute, "feedback has stopped"), (_stall, "stalled"), (_reset, "reset")]
)
def test_after_a_fault_the_stream_is_silent_until_the_next_start(bench, gait, fault, cause):
    """SONIC then plays to a stance, and a new start does not cut that short."""
    bench.follow(gait)
    bench.run(3)
    fault(bench)
    bench.run(3)
    window = bench.receiver.window
    held, resets = window.rows, window.resets
    bench.follow(STANCE)
    bench.run(5)
    assert cause in bench.feedback.problem
    bench.sender.start(bench.now)
    while window.rows is held:
        left = bench.ahead
        bench.run(1)
        assert bench.now < 110
    assert np.ptp(left, axis=0).max() < 3e-4
    bench.run(10)
    assert not bench.feedback.problem and window.resets == resets + 1


def test_headings_are_sent_in_the_imus_frame(bench, gait):
    """Neither a jump of odometry nor a new stance turns the robot; a walk makes up the error."""

    def sent():
        return heading(np.pad(bench.ahead[0], (3, 0))) - IMU_HEADING

    bench.follow(placed(gait, (5, 5, -1.3)))
    bench.run(2)
    assert sent() == pytest.approx(0, abs=1e-5)
    bench.follow(placed(STANCE, (0, 0, 0.1)))
    bench.error[2] = 0.1
    bench.run(5)
    assert sent() == pytest.approx(0, abs=1e-5)
    bench.follow(placed(gait, (0, 0, 0.1)))
    bench.run(10)
    assert sent() == pytest.approx(0.04, abs=1e-5)
    bench.run(20)
    assert sent() == pytest.approx(0.1, abs=1e-5)


def test_speeds_are_forward_differences(gait):
    reference = Reference(0, gait, np.ones((len(gait), 4)))
    rows = sonic_rows.sampled(reference, np.arange(30) * PERIOD, 0)
    assert np.allclose(rows.speeds[:-1], np.diff(rows.joints, axis=0) * 50)
    assert np.abs(rows.speeds).max() > 1


def test_the_emergency_stop_needs_no_low_state(ends):
    bench, bridge = Bench(*ends), Bridge(ends[0], hardware=True)
    bench.run(2, send=False)
    bridge.damp()
    assert bridge.tick(None, 0.0) is None
    bench.run(1, send=False)
    assert bench.receiver.stopped


def successor(sender):
    """The watchdog's instance, which knows nothing of the stream, on the dead one's sockets."""
    stream = SonicStream(IN_PROCESS)
    stream._sockets = sender._sockets
    return stream


@pytest.mark.parametrize("ticks", [1, 10, 40])
def test_a_successor_brings_the_stop_forward_without_a_seam(bench, gait, ticks):
    bench.follow(placed(gait, (4e5, -3e5, 1.0)))
    bench.run(33)
    handover = bench.sender.handover()
    bench.run(ticks - 1, send=False)
    before, resets = bench.ahead.copy(), bench.receiver.window.resets
    assert successor(bench.sender).take_over(handover, ticks * PERIOD)
    bench.run(1, send=False)
    assert bench.receiver.window.resets == resets and len(handover) < 60_000
    assert np.abs(bench.ahead[:3] - before[1:4]).max() < 0.03
    assert np.ptp(bench.ahead[80:], axis=0).max() < 1e-3 and len(bench.ahead) > 80 + WINDOW
    assert ticks > 10 or np.ptp(before[80:], axis=0).max() > 0.05


def test_a_late_successor_leaves_the_stream_its_own_ending(bench, gait):
    assert bench.sender.handover() == b""
    bench.follow(gait)
    bench.run(30)
    rows = bench.ahead.copy()
    assert successor(bench.sender).take_over(bench.sender.handover(), 0.9)
    bench.run(1, send=False)
    assert np.array_equal(bench.ahead, rows[1:])


def killed_in_mid_stride(sender, receiver, backbone, seed, watchdog):
    """Walk a hardware bridge's robot, and drop the bridge. Return `[T, 36]` from then on.

    A `watchdog` is heard 0.2 s later, which is the longest that ZMQ takes to connect again.
    """
    random = np.random.default_rng(seed)
    start = (0, 0, random.uniform(-3, 3))
    simulator, bridge = Simulator(start, delay=0.02), Bridge(sender, hardware=True)
    planner = Planner(backbone, start=start, seed=seed)
    velocity = sender.envelope.forward, 0, random.uniform(-1, 1) * sender.envelope.yaw_rate
    walking, qpos = random.integers(100, 150), []
    for tick in range(1000):
        now = tick * PERIOD
        if walking:
            bridge.observe_odometry(simulator.odometry, now)
            assert bridge.tick(simulator.low_state(), now) is None
            if tick % 5 == 0:
                planner.set_velocity(velocity if bridge.armed else (0, 0, 0), now)
                bridge.submit(planner.tick(now), now)
            if tick == 5:
                bridge.arm()
            walking -= bridge.state is State.TRACKING
        else:
            qpos.append(simulator.qpos)
        if watchdog and len(qpos) == 10:
            assert successor(sender).take_over(sender.handover(), 10 * PERIOD)
        if len(qpos) == 200:
            return np.array(qpos)
        simulator.command(receiver.step(LowState.from_bytes(simulator.low_state())).to_bytes())
        simulator.step(PERIOD)
    raise AssertionError(f"the robot never walked: {bridge.reason}")


@pytest.mark.parametrize(("seed", "watchdog", "ticks"), [(0, False, 150), (1, True, 90)])
def test_the_robot_comes_to_a_stance_when_the_bridge_dies(ends, seed, watchdog, ticks):
    qpos = killed_in_mid_stride(*ends, Backbone.load(), seed, watchdog)
    speeds = np.linalg.norm(qpos[25:, :2] - qpos[:-25, :2], axis=1) / 0.5
    assert speeds[0] > 0.4 and speeds[ticks:].max() < 0.1 and qpos[:, 2].min() > 0.6
    assert sole_points(qpos[-1:])[..., 2].max() < 0.02


def test_a_rollout_reaches_a_goal_through_the_stream(tmp_path):
    path = tmp_path / "goal.yaml"
    path.write_text("duration: 8\nstart: [3, -2, 2.5]\nevents: [{t: 0.5, goal: [2.2, -1.6, 3]}]")
    run = rollout(Scenario.load(path), "sonic")
    assert not run.fell and not run.faults and "stand-in" in run.tracker
    assert np.linalg.norm(run.qpos[-1, :2] - [2.2, -1.6]) < 0.15
    assert abs(wrap_angle(heading(run.qpos[-1]) - 3)) < 0.15
