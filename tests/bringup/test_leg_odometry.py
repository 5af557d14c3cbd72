"""Odometry from legs and IMU, under physics."""

import numpy as np
import pytest

from motionbricks_bringup.soak.odometry import drift, goal_error
from motionbricks_planner import Backbone


@pytest.mark.parametrize(("tracker", "flawed"), [("builtin", True), ("none", False)])
def test_it_drifts_under_three_percent_in_twenty_metres(tracker, flawed):
    """That holds on a curve, with the motors' torques to tell the stance foot, and without."""
    assert drift(tracker, Backbone.load(), np.array([1.1, 0.1, 0.1]), flawed) < 0.03


@pytest.mark.parametrize("source", ["legs", "outside"])
def test_a_goal_is_reached_by_it_or_by_an_outside_source(source):
    """The true error is the goal's tolerance, and the drift on the way or the noise."""
    reached, metres, radians = goal_error("builtin", Backbone.load(), source, seed=0)
    assert reached and metres < 0.1 and radians < 0.2
