"""The shipped backbone, and a way to drive the planner as its node does."""

import numpy as np
import pytest

from g1_model.motion import Motion
from g1_model.pose import ground_pose
from motionbricks_planner import Backbone, Planner


@pytest.fixture(scope="session")
def backbone():
    """The shipped model."""
    return Backbone.load()


class Driver:
    """Ticks a planner at 10 Hz, plays its reference, and feeds that back as odometry."""

    def __init__(self, planner):
        self.planner, self.ticks, self.drift = planner, 0, np.zeros(3)
        self.reference = planner.tick(0.0)
        self.observe()

    @property
    def now(self):
        """The time of the next tick."""
        return self.ticks / 10

    @property
    def pose(self):
        """Where the robot is."""
        return ground_pose(self.reference.sample(self.now)) + self.drift

    def observe(self):
        """Send odometry."""
        self.planner.observe_odometry(self.pose, self.now)

    def run(self, seconds, velocity=None, odometry=True):
        """Return the motion played. `velocity` may be a function, for one that changes."""
        frames = []
        for _ in range(round(10 * seconds)):
            if velocity is not None:
                self.planner.set_velocity(velocity() if callable(velocity) else velocity, self.now)
            self.reference = self.planner.tick(self.now)
            frames.append(self.reference.sample(self.now + np.arange(3) / 30))
            self.ticks += 1
            if odometry:
                self.observe()
        return Motion(np.concatenate(frames))


@pytest.fixture
def make_driver(backbone):
    """Makes a `Driver` from a planner's arguments."""
    return lambda *args, **kwargs: Driver(Planner(backbone, *args, **kwargs))


@pytest.fixture
def driver(make_driver):
    """A standing robot at the origin."""
    return make_driver()
