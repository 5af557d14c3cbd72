"""Walking to a pose."""

import numpy as np
import pytest

from g1_model import metrics
from g1_model.errors import InputError
from g1_model.pose import wrap_angle
from motionbricks_planner import GoalState


def assert_at(driver, goal):
    """Within 2 cm and 3 degrees."""
    assert np.hypot(*(driver.pose - goal)[:2]) < 0.02
    assert abs(wrap_angle(driver.pose[2] - goal[2])) < np.radians(3)


@pytest.mark.parametrize("goal", [(0.1, 0, 0), (0, -0.3, 0), (0, 0, 3.1), (-2, 1, -1), (4, 0, 3)])
def test_it_ends_standing_at_the_goal(driver, goal):
    """It gets there by stepping, and stays."""
    progress = driver.planner.set_goal([goal], driver.now)
    motion = driver.run(12)
    assert progress.state is GoalState.REACHED
    assert_at(driver, goal)
    assert metrics.stance_error(motion.qpos[-1]) < 0.03
    assert metrics.skate(motion) < 0.015
    assert np.ptp(driver.run(1).qpos, axis=0).max() < 1e-9


def test_it_passes_the_waypoints_in_order(driver):
    """The way round a square is not cut short."""
    waypoints = np.array([[2, 0, 0], [2, 2, 0], [0, 2, 1]])
    goal = driver.planner.set_goal(waypoints, driver.now)
    assert goal.distance == pytest.approx(6)
    track = driver.run(16).qpos[:, :2]
    distances = np.linalg.norm(track[:, None] - waypoints[:, :2], axis=-1)
    assert distances.min(axis=0).max() < 0.4
    assert (np.diff(distances.argmin(axis=0)) > 0).all()
    assert goal.state is GoalState.REACHED


def test_it_closes_on_odometry(driver):
    """When the robot slips off its reference, the robot still ends at the goal."""
    goal = driver.planner.set_goal([(2, 0, 0)], driver.now)
    driver.run(3)
    driver.drift[:] = 0.2, -0.15, 0.1
    driver.run(10)
    assert goal.state is GoalState.REACHED
    assert_at(driver, (2, 0, 0))


def test_a_goal_needs_odometry(driver):
    """Losing it stops the robot by name, and a new goal is then refused."""
    goal = driver.planner.set_goal([(9, 0, 0)], driver.now)
    driver.run(1)
    driver.run(3, odometry=False)
    assert goal.state is GoalState.NO_ODOMETRY
    assert np.ptp(driver.run(1, odometry=False).qpos, axis=0).max() < 1e-9
    with pytest.raises(InputError, match="odometry"):
        driver.planner.set_goal([(1, 0, 0)], driver.now)


def test_a_robot_that_gets_no_nearer_gives_up(driver):
    """A blocked robot does not tread against the obstacle for ever."""
    goal = driver.planner.set_goal([(3, 0, 0)], driver.now)
    for _ in range(120):
        driver.planner.observe_odometry((0, 0, 0), driver.now)
        driver.run(0.1, odometry=False)
    assert goal.state is GoalState.STUCK


def test_a_velocity_cancels_the_goal(driver):
    """The robot then stops short of it."""
    goal = driver.planner.set_goal([(5, 0, 0)], driver.now)
    driver.run(1)
    driver.run(4, (0, 0, 0))
    assert goal.state is GoalState.CANCELLED
    assert driver.pose[0] < 1.5


@pytest.mark.parametrize(
    ("waypoints", "cause"),
    [
        ([(np.nan, 0, 0)], "finite"),
        ([(1e4, 0, 0)], "away"),
        (np.zeros((0, 3)), "1 to"),
        ([(1, 2)], "shape"),
    ],
)
def test_bad_goals_are_refused(driver, waypoints, cause):
    """The error names the cause."""
    with pytest.raises(InputError, match=cause):
        driver.planner.set_goal(waypoints, driver.now)
