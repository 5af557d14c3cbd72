"""The bridge in a loop with the simulator: played back, and under physics with wbc."""

from contextlib import suppress

import numpy as np
import pytest

from g1_model.errors import InputError
from g1_model.kinematics import sole_points, standing_pose
from g1_model.pose import heading, placed, rotate_xy, wrap_angle
from g1_model.reference import Reference
from g1_model.unitree import LowCmd
from g1_sim import Simulator
from g1_tracking_bridge import PERIOD, Bridge, State, load_tracker
from g1_tracking_bridge.trackers.playback import Playback


class Rig:
    """A bridge on a simulated robot that starts far from the origin, facing backwards."""

    def __init__(self, tracker="none", delay=0.0, odometry=True):
        self.simulator = Simulator((500, -20, 3), delay)
        self.bridge = Bridge(load_tracker(tracker))
        self.odometry_shift = np.zeros(3) if odometry else None
        self.clock_shift = 0.0
        self.history = []
        self.run(0.2)

    @property
    def now(self):
        """The bridge's clock."""
        return self.simulator.time + self.clock_shift

    def run(self, duration, clip=None, frames=45, sent=lambda: True):
        """Run, while a planner streams `clip` from its first frame at 10 Hz."""
        for tick in range(round(duration / PERIOD)):
            if self.odometry_shift is not None:
                self.bridge.observe_odometry(
                    self.simulator.odometry + self.odometry_shift, self.now
                )
            if clip is not None and tick % 5 == 0 and sent():
                qpos = clip[tick // 5 * 3 :][:frames]
                with suppress(InputError):
                    self.bridge.submit(Reference(self.now, qpos, np.ones((len(qpos), 4))), self.now)
            self.command = self.bridge.tick(self.simulator.low_state(), self.now)
            if self.command is None:
                self.simulator.play(self.bridge.pose(self.now + PERIOD), PERIOD)
            else:
                self.simulator.command(self.command)
                self.simulator.step(PERIOD)
            self.history.append(self.simulator.qpos)

    def assert_stands(self):
        """It has never jumped or fallen, and for half a second has stood with its feet together."""
        qpos = np.array(self.history)
        assert self.bridge.state is State.READY
        assert qpos[:, 2].min() > 0.6
        assert np.abs(np.diff(qpos[:, :3], axis=0)).max() / PERIOD < 2.2
        soles = sole_points(qpos[-25:])
        assert soles[..., 2].max() < 0.01
        assert np.ptp(soles, axis=0).max() < 0.01
        assert np.ptp(qpos[-25:, :2], axis=0).max() < 0.04
        stagger, width = rotate_xy((soles[-1, 0] - soles[-1, 1]).mean(axis=0), -heading(qpos[-1]))
        assert abs(stagger) < 0.2 and 0.15 < width < 0.5


def test_the_reason_for_not_moving_is_given(gait):
    """Each state that does not follow the planner says why."""
    assert "LowState" in Bridge(load_tracker()).reason
    rig = Rig()
    assert "no reference" in rig.bridge.reason
    rig.run(0.1, gait * np.nan)
    assert "not finite" in rig.bridge.reason and rig.bridge.rejected == 1
    rig.run(1, gait)
    assert (rig.bridge.state, rig.bridge.reason) == (State.TRACKING, "")
    rig.run(0.5)
    assert rig.bridge.state is State.STOPPING and "stopped" in rig.bridge.reason


def test_the_reference_is_aligned_to_the_robot(gait):
    """A walk along the planner's X goes the way that the robot faces."""
    rig = Rig()
    rig.run(2.3, gait)
    travelled = rig.simulator.odometry - [500, -20, 3]
    assert travelled == pytest.approx([1.2 * np.cos(3), 1.2 * np.sin(3), 0], abs=0.01)


def test_a_reference_that_runs_out_ends_in_a_stance(gait):
    """The robot stops before the last frame, when that is in mid-stride."""
    rig = Rig()
    rig.run(0.1, gait, frames=25)
    rig.run(2.5)
    assert "ran out" in rig.bridge.reason
    rig.assert_stands()


def test_a_final_stance_is_held():
    """A reference that ends standing still is played to its end and held as it is."""
    clip = np.tile(standing_pose(), (45, 1))
    clip[:, 25] -= np.linspace(0, 1.2, 45).clip(max=1)
    rig = Rig()
    rig.run(0.1, clip)
    rig.run(3)
    rig.assert_stands()
    assert rig.simulator.qpos[7:] == pytest.approx(clip[-1, 7:])


def test_dropped_references_do_not_stop_the_robot(gait):
    """With two references of every three lost, the walk goes on."""
    rig, pattern = Rig(), iter([True, False, False] * 20)
    rig.run(5.3, gait, sent=lambda: next(pattern))
    assert np.linalg.norm(rig.simulator.odometry[:2] - [500, -20]) == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize("jump", [-100.0, -0.1, 3.0, 1e9])
def test_a_clock_jump_ends_in_a_stance(gait, jump):
    """Whichever way the clock jumps, the pose does not."""
    rig = Rig()
    rig.run(1.3, gait)
    rig.clock_shift = jump
    rig.run(2.5)
    assert "clock jumped" in rig.bridge.reason
    rig.assert_stands()


def test_a_tracker_that_gives_nan_is_cut_off():
    """A non-finite target never reaches the motors."""

    class Broken(Playback):
        def command(self, state, error, now):
            return LowCmd(state.mode_machine, q=np.nan, kp=100.0)

    bridge = Bridge(Broken())
    command = LowCmd.from_bytes(bridge.tick(Simulator().low_state(), 0.0))
    assert bridge.state is State.DAMPING and not command.kp.any()


@pytest.mark.parametrize("odometry", [True, False])
def test_wbc_tracks_a_walk(wbc_path, g1_walk, odometry):
    """Under physics the robot keeps the reference's heading, and with odometry its position."""
    rig = Rig(f"wbc:{wbc_path}", odometry=odometry)
    rig.run(3.5, g1_walk)
    robot, target = rig.simulator.qpos, rig.bridge.pose(rig.now)
    assert np.linalg.norm(robot[:2] - [500, -20]) > 2.5
    assert abs(wrap_angle(heading(robot) - heading(target))) < 0.15
    assert not odometry or np.linalg.norm(robot[:2] - target[:2]) < 0.2


@pytest.mark.parametrize(("delay", "odometry"), [(0, True), (0.02, True), (0.02, False)])
@pytest.mark.parametrize("lifetime", np.arange(20, 32, 2) / 10)
def test_the_robot_outlives_the_planner(wbc_path, g1_walk, lifetime, delay, odometry):
    """Wherever in the stride the planner dies, the physical robot comes to a still stance."""
    rig = Rig(f"wbc:{wbc_path}", delay, odometry)
    rig.run(lifetime, g1_walk)
    rig.run(6)
    rig.assert_stands()


@pytest.mark.parametrize("outage", [0.0, 0.3, 3.0])
def test_a_restarted_planner_is_joined_from_a_stance(wbc_path, g1_walk, outage):
    """A planner that comes back somewhere else moves the robot on from where it stopped."""
    rig = Rig(f"wbc:{wbc_path}")
    rig.run(2, g1_walk)
    rig.run(outage)
    rig.run(3.5, placed(g1_walk, (-30, 8, 2)))
    assert rig.bridge.state is State.TRACKING
    rig.run(6)
    rig.assert_stands()
    forward, left = rotate_xy(rig.simulator.odometry[:2] - [500, -20], -3)
    assert forward > 4 and abs(left) < 2


@pytest.mark.parametrize("outage", [0.0, 1.0])
def test_odometry_that_jumps_is_not_chased(wbc_path, outage):
    """When odometry continues in another frame, a standing robot stays where it is."""
    rig, stance = Rig(f"wbc:{wbc_path}"), np.tile(standing_pose(), (200, 1))
    rig.run(1, stance)
    rig.odometry_shift = None
    rig.run(outage, stance)
    rig.odometry_shift = np.array([5, -3, 2.0])
    rig.run(4, stance)
    assert rig.bridge.state is State.TRACKING
    assert rig.simulator.odometry == pytest.approx([500, -20, 3], abs=0.06)


def test_a_fall_is_met_with_damping_for_good(wbc_path, g1_walk):
    """A robot that has been knocked over goes soft, and no reference revives it."""
    rig = Rig(f"wbc:{wbc_path}")
    rig.simulator.push((-8, 0))
    rig.run(2)
    rig.run(1, g1_walk)
    command = LowCmd.from_bytes(rig.command)
    assert rig.bridge.state is State.DAMPING
    assert command.kd.all() and not command.kp.any()


@pytest.mark.parametrize(("leash", "walks", "gap"), [(1, 1, 0.3), (1, 0, 0.02), (0, 1, 1.6)])
def test_the_reference_waits_for_a_robot_that_is_held_back(gait, leash, walks, gap):
    """It gets no further than the leash from a blocked robot, which so has no ground to make up."""

    class Blocked(Playback):
        kinematic = False

    bridge, state = Bridge(Blocked(), leash=leash), Simulator().low_state()
    clip = gait if walks else np.tile(standing_pose(), (200, 1))
    for tick in range(141):
        now, robot = tick * PERIOD, np.array([-0.1 * (tick > 20), 0, 0])
        bridge.observe_odometry(robot, now)
        bridge.tick(state, now)
        if tick % 5 == 0:
            bridge.submit(Reference(now, clip[tick // 5 * 3 :][:45], np.ones((45, 4))), now)
    assert bridge.pose(now)[0] - robot[0] == pytest.approx(gap, abs=0.005)


def test_a_planner_that_keeps_no_time_is_not_joined_again(gait):
    """One reference a second would make the robot start and stop for ever."""
    rig, turns = Rig(), iter(range(100))
    rig.run(1, gait)
    rig.run(5, gait[30:], sent=lambda: next(turns) % 10 == 9)
    rig.assert_stands()
    assert rig.bridge.stops == 1
