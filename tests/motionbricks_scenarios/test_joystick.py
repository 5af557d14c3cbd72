"""The random joystick."""

import numpy as np

from motionbricks_scenarios import random_joystick


def test_it_covers_the_range_and_stops():
    """Ten minutes reach near each limit, pass none, and include stops."""
    velocities = np.array([event.velocity for event in random_joystick(600).events])
    share = (velocities - [-0.6, -0.4, -1.2]) / [1.8, 0.8, 2.4]
    assert (share >= 0).all() and (share <= 1).all()
    assert (share.min(axis=0) < 0.05).all() and (share.max(axis=0) > 0.95).all()
    assert 0.1 < (~velocities.any(axis=1)).mean() < 0.3


def test_the_seed_decides():
    """A seed always gives the same commands, and another seed gives others."""
    assert random_joystick(60, 1) == random_joystick(60, 1) != random_joystick(60, 2)
