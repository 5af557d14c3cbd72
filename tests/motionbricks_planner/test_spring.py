"""The spring and the path that it gives."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motionbricks_planner.spring import critically_damped, integrate_path

numbers, times = st.floats(-3, 3), st.floats(0, 2)


def test_the_methods_worked_example():
    """From 0 at 0.5 m/s towards 2 m with damping 4, it is at 1.83 m after a second."""
    assert critically_damped(0.0, 0.5, 2.0, 4.0, 1.0)[0] == pytest.approx(2 - 9.5 * np.exp(-4))
    assert critically_damped(0.0, 0.5, 2.0, 4.0, 1.0)[0] == pytest.approx(1.83, abs=0.005)


@settings(derandomize=True, deadline=None)
@given(numbers, numbers, numbers, times, times)
def test_restarting_the_spring_changes_nothing(value, rate, target, first, second):
    """Two stretches in a row end where one long one does, so replanning adds no seam."""
    midway = critically_damped(value, rate, target, 5, first)
    whole = critically_damped(value, rate, target, 5, first + second)
    np.testing.assert_allclose(critically_damped(*midway, target, 5, second), whole, atol=1e-9)


def test_a_steady_turn_is_a_circle():
    """1 m/s and 0.5 rad/s keep 2 m from the centre."""
    path = integrate_path(np.zeros(3), np.tile([1.0, 0, 0.5], (400, 1)))
    np.testing.assert_allclose(np.linalg.norm(path[:, :2] - [0, 2], axis=1), 2, atol=1e-3)
