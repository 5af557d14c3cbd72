"""The motion that the bridge makes up itself."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from g1_model.kinematics import sole_points, standing_pose
from g1_model.pose import ground_pose, placed
from g1_model.reference import Reference
from g1_tracking_bridge.guard import checked_reference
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
