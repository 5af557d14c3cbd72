"""The motion that the bridge makes up itself."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from g1_model.errors import InputError
from g1_model.kinematics import sole_points, standing_pose
from g1_model.pose import ground_pose, placed
from g1_model.reference import Reference
from g1_tracking_bridge.guard import check_joinable, checked_reference
from g1_tracking_bridge.transitions import CLOSING_TIME, Engagement, ends_still, stopping

quick = settings(derandomize=True, max_examples=30, deadline=None)
places = st.tuples(st.floats(-500, 500), st.floats(-500, 500), st.floats(-7, 7))


def reference_of(qpos):
    """A reference that starts at time zero."""
    return Reference(0.0, qpos, np.ones((len(qpos), 4), bool))


@quick
@given(place=places, now=st.floats(0, 1.6), sign=st.sampled_from([1, -1]))
def test_stopping_is_safe_from_any_moment(gait, place, now, sign):
    """A stop continues the motion, passes the guard, and ends in the stance on a planted foot."""
    qpos = placed(gait[:45], place)
    qpos[:, 3:7] *= sign
    walk = reference_of(qpos)
    stop = stopping(walk, now)
    checked_reference(stop, None, now)
    assert np.allclose(stop.sample(now), walk.sample(now), atol=1e-6)
    assert ends_still(stop) and not ends_still(walk)
    assert np.allclose(stop.qpos[-1, 7:], standing_pose()[7:])
    assert stop.end - now < 1.65
    soles = sole_points(stop.qpos[-round(CLOSING_TIME * 30) :])
    assert np.ptp(soles[..., :2].mean(axis=2), axis=0).max(axis=1).min() < 1e-6
    assert soles[..., 2].min() > -0.005


def test_a_frozen_stride_is_not_a_stance(gait):
    """A pose with a foot in the air is not held, however still it is."""
    assert not ends_still(reference_of(gait[[0, 0, 0]]))


@quick
@given(planner=places, robot=places, first=st.integers(0, 30))
def test_engagement_starts_from_rest_where_the_robot_is(gait, planner, robot, first):
    """Wherever a walk is, it is joined from the held pose and then followed undistorted."""
    walk, held = reference_of(placed(gait[first : first + 45], planner)), standing_pose(robot)
    engagement = Engagement.begin(walk, held, 0.0)
    joined = engagement.apply(walk).qpos
    assert np.allclose(sole_points(joined[:1]), sole_points(held[None]), atol=1e-6)
    assert np.linalg.norm(joined[1, :2] - joined[0, :2]) * 30 < 0.05
    assert np.allclose(joined[20:], placed(walk.qpos[20:], engagement.origin))


def test_a_planner_that_starts_at_the_robot_is_left_alone(gait):
    """Engagement changes nothing where there is nothing to change."""
    held = standing_pose((3, 4, 2))
    reference = reference_of(np.vstack([[held] * 4, placed(gait[:30], ground_pose(held))]))
    joined = Engagement.begin(reference, held, 0.0).apply(reference)
    assert joined.qpos == pytest.approx(reference.qpos)


def seated(share=1.0):
    """`[36]` a pose with its feet where the stance has them, `share` of the way onto a seat."""
    pose = standing_pose()
    pose[7:19] += share * np.array([-1.2, 0, 0, 1.05, 0.15, 0] * 2)
    pose[:3] -= (sole_points(pose[None]) - sole_points(standing_pose()[None])).mean(axis=(0, 1, 2))
    return pose


def raised(qpos, height):
    return qpos + np.eye(36)[2] * height


@pytest.mark.parametrize("pose", [seated(), raised(standing_pose(), 0.3)])
def test_a_seat_or_a_step_is_held_and_not_left_for_a_planner_that_stands(pose):
    """Such a pose is a place to stay, and only a planner that knows of it is joined."""
    still = reference_of(np.tile(pose, (100, 1)))
    assert ends_still(still)
    assert np.allclose(stopping(still, 0.2).qpos, pose)
    assert np.allclose(stopping(still, 0.2, upright=True).qpos[-1], pose)
    check_joinable(pose, pose)
    for first, held in ((standing_pose(), pose), (pose, standing_pose())):
        with pytest.raises(InputError, match=r"seated|soles"):
            check_joinable(first, held)


@pytest.mark.parametrize("now", [0.0, 0.5, 1.2])
def test_a_robot_that_is_sitting_down_takes_no_step(now):
    """Cut off on its way to a seat, it goes on down and comes to rest."""
    sitting = reference_of(np.array([seated(share) for share in np.linspace(0, 1, 45)]))
    stop = stopping(sitting, now)
    assert ends_still(stop) and np.allclose(stop.qpos[-1], seated(), atol=0.02)
    assert np.ptp(sole_points(stop.qpos), axis=0).max() < 0.005


def test_a_stop_on_a_step_stays_on_its_level():
    """With one foot in the air above a step, the other stays planted at the step's height."""
    qpos = np.tile(raised(standing_pose(), 0.2), (30, 1))
    qpos[:, 7:13] += np.linspace(0.3, 0.5, 30)[:, None] * [-1, 0, 0, 2, -1, 0]
    stop = stopping(reference_of(qpos), 0.1)
    assert sole_points(stop.qpos)[..., 2].min(axis=(1, 2)) == pytest.approx(0.2, abs=1e-3)
    assert ends_still(stop) and stop.contacts[-1].all()


def test_a_stop_keeps_hold_of_a_box(gait):
    """Arms that reach ahead stay as they are, while the legs come to the stance."""
    qpos = gait[:45].copy()
    qpos[:, [22, 25, 29, 32]] = -0.5, 0.4, -0.5, 0.4
    last = stopping(reference_of(qpos), 0.3).qpos[-1]
    assert np.allclose(last[22:], qpos[0, 22:]) and np.allclose(last[7:22], standing_pose()[7:22])
