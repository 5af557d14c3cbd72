"""Batched kinematics against Pinocchio, and inverse kinematics against both."""

import numpy as np
import pinocchio as pin
from numpy.testing import assert_allclose, assert_array_equal

from g1_model import kinematics, robot
from g1_model.ik import LinkTarget, reach, solve_legs
from g1_model.kinematics import foot_transforms, link_positions, sole_points, standing_pose
from g1_model.pose import ground_pose

LEFT_ARM, LEFT_HAND = np.arange(15, 19), robot.HAND_LINKS[0]


def standing(frames):
    """`[frames, 36]` the stance, away from the origin."""
    return np.tile(standing_pose((1, 2, 0.7)), (frames, 1))


def within_limits(qpos):
    """Whether every joint of `[T, 36]` is in its range."""
    return np.all((qpos[:, 7:] >= robot.LOWER_LIMITS) & (qpos[:, 7:] <= robot.UPPER_LIMITS))


def test_links_are_where_pinocchio_puts_them(poses):
    """Every named link matches a free-floating model of the URDF."""
    model = pin.buildModelFromUrdf(str(robot.URDF_PATH), pin.JointModelFreeFlyer())
    data = model.createData()
    for qpos, links in zip(poses, kinematics.link_transforms(poses), strict=True):
        pin.framesForwardKinematics(model, data, qpos[[0, 1, 2, 4, 5, 6, 3, *range(7, 36)]])
        expected = [data.oMf[model.getFrameId(name)].homogeneous for name in robot.LINK_NAMES]
        assert_allclose(links, expected, atol=1e-12)


def test_the_fast_path_for_feet_matches_the_whole_tree(poses):
    """`foot_transforms` gives the ankle roll links."""
    expected = kinematics.link_transforms(poses)[:, robot.FOOT_LINKS]
    assert_allclose(foot_transforms(poses), expected, atol=1e-12)


def test_the_standing_pose_is_flat_on_the_floor():
    """All eight sole points are at height zero, at the place asked for."""
    assert_allclose(sole_points(standing(1))[..., 2], 0, atol=1e-4)
    assert_allclose(ground_pose(standing(1))[0], [1, 2, 0.7])


def test_leg_ik_finds_reachable_feet():
    """From the stance, it recovers the feet of random leg angles and moves nothing else."""
    start, truth = standing(50), standing(50)
    truth[:, 7:19] += np.random.default_rng(0).uniform(-0.2, 0.2, (50, 12))
    solved = solve_legs(start, foot_transforms(truth), iterations=8)
    assert_allclose(foot_transforms(solved), foot_transforms(truth), atol=1e-4)
    assert_array_equal(np.delete(solved, np.s_[7:19], 1), np.delete(start, np.s_[7:19], 1))


def test_leg_ik_keeps_its_limits_out_of_reach():
    """Feet a metre away leave every joint in range and the knees bent forwards."""
    feet = foot_transforms(standing(50))
    feet[..., :3, 3] += np.random.default_rng(0).normal(size=(50, 2, 3))
    solved = solve_legs(standing(50), feet, iterations=8)
    assert within_limits(solved)
    assert solved[:, [10, 16]].min() > 0


def test_reach_follows_a_target_with_the_free_joints():
    """The hand tracks a reachable path within 5 mm."""
    start, truth = standing(30), standing(30)
    truth[:, 7 + LEFT_ARM] += np.linspace(0, 1, 30)[:, None] * [-1, 0.3, 0.2, -0.6]
    path = link_positions(truth)[:, LEFT_HAND]
    solved = reach(start, [LinkTarget(LEFT_HAND, path)], LEFT_ARM, 30)
    assert_allclose(link_positions(solved)[:, LEFT_HAND], path, atol=5e-3)
    assert_array_equal(np.delete(solved, 7 + LEFT_ARM, 1), np.delete(start, 7 + LEFT_ARM, 1))


def test_reach_does_not_jump_with_its_target():
    """Targets all over the room are chased within the limits and half the speed limits."""
    path = np.random.default_rng(0).normal([1, 2, 1], 1, (30, 3))
    solved = reach(standing(30), [LinkTarget(LEFT_HAND, path)], LEFT_ARM, 30)
    assert within_limits(solved)
    assert np.all(np.abs(np.diff(solved[:, 7:], axis=0)) * 30 <= robot.SPEED_LIMITS / 2 + 1e-9)
