"""Interactions, with the planner alone: routes, perception, refusals and cancelling."""

from dataclasses import replace

import numpy as np
import pytest

from g1_model.errors import InputError
from g1_model.kinematics import sole_points
from g1_model.metrics import stance_error
from g1_model.objects.layouts import parse_props
from g1_model.objects.prop import all_boxes
from g1_model.shapes import plan_distances
from g1_model.whole_body import intrusion
from motionbricks_planner import GoalState, PlannerCfg
from motionbricks_planner.objects import InteractionError
from motionbricks_planner.objects.key_poses import target_positions
from motionbricks_planner.objects.route import CLEARANCE, route
from motionbricks_planner.objects.scene import Scene


class Room:
    """A driver that sees `props` at every tick, and keeps the `qpos` that it has played."""

    def __init__(self, make_driver, tracker="none", **objects):
        self.driver = make_driver(PlannerCfg(tracker=tracker))
        self.planner, self.props = self.driver.planner, parse_props(objects)
        self.see, self.qpos = lambda: self.props, np.zeros((0, 36))
        self.run(0.1)

    def run(self, seconds=60, until=lambda: False, velocity=None):
        for _ in range(round(10 * seconds)):
            self.planner.observe_objects(self.see(), self.driver.now)
            self.qpos = np.vstack([self.qpos, self.driver.run(0.1, velocity).qpos])
            if until():
                return

    def begin(self, release=False, until=None):
        job = self.planner.interact("it", self.driver.now, release)
        self.run(until=lambda: job.state is not GoalState.ACTIVE or job.phase == until)
        return job

    def finish(self, job, velocity=None):
        self.run(until=lambda: job.state is not GoalState.ACTIVE, velocity=velocity)


def at(kind, x, y=0, yaw=0, **more):
    return {"type": kind, "pose": [x, y, yaw], **more}


@pytest.mark.parametrize("seed", range(20))
def test_a_route_keeps_clear_of_every_box(seed):
    """Among random boxes, every point of the way has the clearance."""
    rng = np.random.default_rng(seed)
    boxes = rng.uniform([-2, -2, 0, -3, 0.1, 0.1, 0.1], [2, 2, 1, 3, 0.6, 0.6, 1], (6, 7))
    start, end = np.array([-4.0, 0]), np.array([4.0, 0])
    corners = np.vstack([start, route(start, end, boxes)])
    way = np.linspace(corners[:-1], corners[1:], 200)
    assert (corners[-1] == end).all()
    assert plan_distances(way[..., None, :], boxes).min() >= CLEARANCE - 1e-6


def test_there_is_no_route_into_a_closed_pen():
    """Four walls round the end leave no way."""
    walls = [[np.cos(a), np.sin(a), 0, a, 0.05, 1.1, 1] for a in np.arange(4) * np.pi / 2]
    assert route(np.array([4.0, 0]), np.zeros(2), np.array(walls)) is None


def test_the_scene_filters_noise_and_follows_a_move():
    """An outlier changes nothing, also where the yaw wraps; three sightings elsewhere do."""
    (prop,), scene = parse_props({"it": at("chair", 1, 0, np.pi)}), Scene()
    errors = np.random.default_rng(0).normal(0, 0.02, (15, 3))
    errors[::2, 2] -= 2 * np.pi
    errors[-2, 0] = 5
    for tick, error in enumerate(errors):
        scene.observe([replace(prop, pose=prop.pose + error)], tick / 10)
    assert np.sin(scene["it"].pose - prop.pose) == pytest.approx(0, abs=0.012)
    for tick in range(15, 18):
        scene.observe([replace(prop, pose=np.array([3.0, 0, 0]))], tick / 10)
    assert scene["it"].pose[0] == 3


def test_a_moving_object_is_followed_round_a_table_through_noise(make_driver):
    """With 1 cm of noise and half the sightings lost, the button is pressed where it ends up."""
    room = Room(make_driver, it=at("button", 3), desk=at("table", 1.3, 0.2))
    rng = np.random.default_rng(0)

    def see():
        button, desk = room.props
        button = replace(button, pose=np.array([3, min(0.4 * room.driver.now, 1), 0]))
        seen = [prop for prop in (button, desk) if rng.random() < 0.5]
        return [replace(prop, pose=prop.pose + rng.normal(0, 0.01, 3)) for prop in seen]

    room.see = see
    job = room.begin()
    (press,) = (mark for mark in job.marks if mark.name == "press")
    tip = target_positions(room.qpos[round(30 * press.time)])["right_tip"]
    assert job.state is GoalState.REACHED
    assert np.linalg.norm(tip - [3, 1, 0.95]) == pytest.approx(0.065, abs=0.02)
    assert intrusion(room.qpos, room.props[1].boxes).max() == 0


def test_soft_keyframes_are_left_early_and_hard_ones_are_not(make_driver):
    """The next move begins up to `drop_frames` before a soft set is due, and after a hard one."""
    room = Room(make_driver, it=at("button", 0.8))
    marks, (_, *sets) = room.begin().marks, room.props[0].type.uses[0].engage
    for mark, key, after, following in zip(marks, sets, marks[1:], sets[1:], strict=False):
        early = round(30 * (mark.time - after.time + following.seconds))
        assert (0 < early <= key.drop_frames) if key.drop_frames else early <= 0


@pytest.mark.parametrize(
    ("tracker", "objects", "state", "cause"),
    [
        ("none", {"other": at("box", 1)}, "UNKNOWN_OBJECT", "choose from other"),
        ("none", {"it": at("table", 1)}, "UNKNOWN_OBJECT", "has no use"),
        ("none", {"it": at("button", 1, z=2)}, "OUT_OF_REACH", "its middle is 2.00 m"),
        (
            "none",
            {"it": at("box", 2), "a": at("table", 2, size=[1.3, 1.3, 0.7])},
            "OUT_OF_REACH",
            "",
        ),
        ("none", {"it": at("chair", 2), "a": at("table", 2.7)}, "OUT_OF_REACH", "no room"),
        ("wbc:x", {"it": at("button", 1)}, "NOT_VALIDATED", "button under wbc:x"),
        ("builtin", {"it": at("step", 1, z=0.2)}, "NOT_VALIDATED", "step under builtin"),
    ],
)
def test_failures_are_named_before_anything_moves(make_driver, tracker, objects, state, cause):
    """The robot does not walk to what it could not use."""
    room = Room(make_driver, tracker, **objects)
    try:
        failure = room.begin()
    except InteractionError as error:
        failure = error
    assert failure.state is GoalState[state] and cause in failure.detail
    assert np.ptp(room.qpos, axis=0).max() < 1e-6


def test_an_object_that_is_lost_from_sight_is_given_up(make_driver):
    """Three seconds after its last sighting the robot stops, and will not set out again."""
    room = Room(make_driver, it=at("button", 8))
    room.see = list
    assert room.begin().state is GoalState.STALE_OBJECT
    room.run(2)
    assert np.ptp(room.qpos[-5:], axis=0).max() < 1e-6 and room.qpos[-1, 0] < 3
    with pytest.raises(InteractionError, match="last seen 5"):
        room.begin()


def test_a_box_that_stays_behind_is_a_failed_grasp(make_driver):
    """Perception shows that it did not come along, so the robot does not carry air."""
    room = Room(make_driver, it=at("box", 0.8))
    assert room.begin().state is GoalState.GRASP_FAILED
    assert not room.planner.objects.grasped and not room.planner.objects.engaged_with


def test_cancelling_while_sitting_down_stands_up_again(make_driver):
    """The joystick's command waits until the robot is back on its feet."""
    room = Room(make_driver, it=at("chair", -0.7))
    job = room.begin(until="touch down")
    room.finish(job, velocity=(0.5, 0, 0))
    assert job.state is GoalState.CANCELLED and not room.planner.objects.engaged_with
    assert room.qpos[:, 2].min() < 0.5 < 0.75 < room.qpos[-1, 2]
    assert stance_error(room.qpos[-1]) < 0.03


def test_a_sitter_stays_until_released(make_driver):
    """Velocities are ignored and goals refused, even across a stall of the planner."""
    room = Room(make_driver, it=at("chair", -0.7))
    assert room.begin().state is GoalState.REACHED
    room.driver.ticks += 20
    room.run(1, velocity=(1, 0, 0))
    with pytest.raises(InputError, match="release it"):
        room.planner.set_goal([(3, 0, 0)], room.driver.now)
    assert room.qpos[-30:, 2].max() < 0.5
    assert room.begin(release=True).state is GoalState.REACHED and room.qpos[-1, 2] > 0.75


def test_cancelling_on_a_ledge_stays_on_it(make_driver):
    """No command walks the robot off the edge, and a release takes it down the far side."""
    room = Room(make_driver, it=at("step", 1.4, size=[1.4, 1, 0.1]))
    job = room.begin(until="cross")
    room.run(0.7)
    room.run(5, velocity=(0, 0.4, 0))
    assert job.state is GoalState.CANCELLED and abs(room.qpos[-1, 1]) < 0.05
    assert sole_points(room.qpos[-1:])[..., 2] == pytest.approx(0.1, abs=0.005)
    assert room.begin(release=True).state is GoalState.REACHED
    assert room.qpos[-1, 0] > 2.3 and intrusion(room.qpos, all_boxes(room.props)).max() < 0.01


def test_the_reference_waits_for_a_robot_that_is_held_back(driver):
    """Odometry stands still, and the reference stays within its slack however long it walks."""
    for tick in range(40):
        driver.planner.observe_odometry((0, 0, 0), tick / 10)
        driver.planner.set_velocity((1, 0, 0), tick / 10)
        reference = driver.planner.tick(tick / 10)
    assert reference.qpos[0, 0] == pytest.approx(0.3, abs=0.02) and reference.qpos[-1, 0] > 1.3
