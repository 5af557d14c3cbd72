"""The gamepad's mapping, and who has control."""

import math

import numpy as np
import pytest

from g1_model.errors import InputError
from motionbricks_planner import Backbone, Planner, PlannerCfg
from motionbricks_planner.arbiter import Arbiter, GoalRefusedError, Outcome
from motionbricks_planner.gamepad import LAYOUTS, Gamepad

GOAL = [(3.0, 0.0, 0.0)]


def buttons(*down):
    return [int(index in down) for index in range(12)]


@pytest.fixture
def planner():
    return Planner(Backbone.load(), PlannerCfg())


@pytest.fixture
def arbiter(planner):
    arbiter = Arbiter(planner, PlannerCfg())
    arbiter.odometry((0, 0, 0), 0.0)
    return arbiter


@pytest.mark.parametrize(
    ("layout", "axes", "deadman", "top"),
    [
        ("xbox", [0.55, 1, 1, -0.1, 0, 1], 4, 3),
        ("playstation", [0.55, 1, 1, -0.1, 0, 1], 4, 2),
        ("sdl", [0.55, 1, -0.1, 1, 0, 0], 9, 3),
    ],
)
def test_layouts(layout, axes, deadman, top):
    """Sticks rise from the dead zone's edge, need the deadman, and a press counts once."""
    pad = Gamepad(LAYOUTS[layout], dead_zone=0.1)
    assert pad.read(axes, buttons()).stick is None
    reading = pad.read(axes, buttons(deadman, top))
    assert reading.stick == pytest.approx([1, 0.5, 0])
    assert reading.face == 3
    assert pad.read(axes, buttons(deadman, top)).face is None


@pytest.mark.parametrize("axes", [[0, 1], [0, math.nan, 0, 0]])
def test_unusable_gamepad_states(axes):
    """Too few axes, or one that is not finite, is refused."""
    with pytest.raises(InputError):
        Gamepad(LAYOUTS["xbox"], 0.1).read(axes, buttons(4))


def test_joystick_overrides_everything(planner, arbiter):
    """The deadman ends a goal and shuts out the rest, and letting go stops the robot at once."""
    errand = arbiter.go_to(GOAL, 0.0, exclusive=True)
    arbiter.joystick(np.array([-1, 0, 0.5]), 0.0)
    assert errand.outcome is Outcome.JOYSTICK_OVERRIDE
    with pytest.raises(InputError, match="joystick"):
        arbiter.cmd_vel((1, 0, 0), 0.1)
    with pytest.raises(GoalRefusedError, match="joystick"):
        arbiter.go_to(GOAL, 0.1, exclusive=True)
    planner.tick(0.1)
    assert planner.velocity == pytest.approx([-0.8, 0, 0.75])
    arbiter.joystick(None, 0.2)
    planner.tick(0.2)
    assert not np.any(planner.velocity)


def test_an_idle_joystick_disturbs_nothing(planner, arbiter):
    """A gamepad that reports without its deadman leaves cmd_vel in force."""
    arbiter.cmd_vel((0.5, 0, 0), 0.0)
    arbiter.joystick(None, 0.1)
    planner.tick(0.1)
    assert planner.velocity == pytest.approx([0.5, 0, 0])


def test_cmd_vel_ends_only_a_goal_from_the_topic(arbiter):
    """Zeros end no goal, and other velocities end the topic's but not the action's."""
    errand = arbiter.go_to(GOAL, 0.0, exclusive=False)
    arbiter.cmd_vel((0, 0, 0), 0.1)
    assert errand.outcome is None
    arbiter.cmd_vel((0.1, 0, 0), 0.1)
    assert errand.outcome is Outcome.PREEMPTED

    errand = arbiter.go_to(GOAL, 0.2, exclusive=True)
    with pytest.raises(InputError, match="go_to"):
        arbiter.cmd_vel((0.1, 0, 0), 0.3)
    assert errand.outcome is None


def test_a_refused_goal_leaves_the_last_one(arbiter):
    """Goals are refused by name when bad or without odometry, and the robot carries on."""
    errand = arbiter.go_to(GOAL, 0.0, exclusive=True)
    for goal, now, outcome in (
        ([(math.inf, 0, 0)], 0.1, Outcome.INVALID_GOAL),
        (GOAL, 5.0, Outcome.NO_ODOMETRY),
    ):
        with pytest.raises(GoalRefusedError) as refusal:
            arbiter.go_to(goal, now, exclusive=True)
        assert refusal.value.outcome is outcome
    assert errand.outcome is None
