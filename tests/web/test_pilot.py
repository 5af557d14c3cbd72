"""What a browser may ask of the robot, and for how long."""

import math

import numpy as np
import pytest

from g1_model.errors import InputError
from g1_model.kinematics import standing_pose
from motionbricks_bringup.web.pilot import HOLD_TIME, Pilot
from motionbricks_bringup.web.telemetry import SILENCE, BridgeStatus, Telemetry

SIMULATED = BridgeStatus("tracking", "", "builtin", simulated=True, armed=True)
REAL = BridgeStatus("tracking", "", "sonic", simulated=False, armed=True)
FORWARD, ZERO = ("drive", [0.7, 0, 0]), ("drive", [0, 0, 0])
TAB = 7
MOVES = {
    "keys": lambda pilot: hold(pilot, "page"),
    "goal": lambda pilot: pilot.go_to(TAB, np.ones(2)),
    "interact": lambda pilot: pilot.interact(TAB, "crate", False),
    "style": lambda pilot: pilot.set_style("stealth"),
    "next style": lambda pilot: pilot.on_controls("page", {"press": "next_style"}),
    "arm": lambda pilot: pilot.on_controls("page", {"press": "arm"}),
    "reset": lambda pilot: pilot.on_controls("page", {"press": "reset"}),
}
DISTURBANCES = {
    "push": lambda pilot: pilot.push(np.ones(2)),
    "move": lambda pilot: pilot.move_object("crate", np.ones(3)),
}


def hold(pilot, page, direction=(1, 0, 0), fast=False, age=0.0):
    pilot.on_controls(page, {"direction": list(direction), "fast": fast, "seen": pilot.now - age})


def pilot_of(stack, *bridges, drive_real=False):
    telemetry = Telemetry()
    telemetry.style, telemetry.styles = "walk", ["walk", "stealth"]
    telemetry.qpos = standing_pose((1, 0, math.pi / 2))
    for bridge in bridges:
        telemetry.observe_bridge(bridge, 0.0)
    return Pilot(stack, telemetry, drive_real)


@pytest.fixture
def pilot(stack):
    return pilot_of(stack, SIMULATED)


def ticks(pilot, stack, count=2, tabs=(TAB,)):
    for _ in range(count):
        pilot.tick(tabs)
    return stack.take()


@pytest.mark.parametrize("ending", ["release", "close", "silence", "lag", "future", "nonsense"])
def test_a_held_key_ends_with_one_zero(pilot, stack, ending):
    """However a page stops standing behind a key, the robot gets one zero and then silence."""
    assert ticks(pilot, stack) == []
    hold(pilot, "page")
    assert ticks(pilot, stack) == [FORWARD, FORWARD]
    {
        "release": lambda: hold(pilot, "page", (0, 0, 0)),
        "close": lambda: pilot.on_controls("page", None),
        "silence": lambda: setattr(pilot, "now", HOLD_TIME),
        "lag": lambda: hold(pilot, "page", age=HOLD_TIME),
        "future": lambda: hold(pilot, "page", age=-1e9),
        "nonsense": lambda: pilot.on_controls("page", {"press": ["fly"]}),
    }[ending]()
    assert ticks(pilot, stack) == [ZERO]


def test_speeds_are_the_servers(pilot, stack):
    """A page chooses only a direction and whether to hurry, and only finite ones."""
    hold(pilot, "page", (50, -50, 1), fast=True)
    assert ticks(pilot, stack, 1) == [("drive", [2.0, -0.5, 1.2])]
    for direction in ([math.nan, 0, 0], [1, 0], "abc"):
        with pytest.raises(InputError, match="direction"):
            hold(pilot, "page", direction)


@pytest.mark.parametrize("stop", ["stop", "emergency_stop"])
def test_a_stop_outlasts_a_held_key(pilot, stack, stop):
    """After any tab's stop, a key that is still down does nothing until it is pressed anew."""
    hold(pilot, "driver")
    ticks(pilot, stack)
    pilot.on_controls("watcher", {"press": stop})
    hold(pilot, "driver")
    assert ticks(pilot, stack) == [("trigger", stop), ZERO]
    hold(pilot, "driver", (0, 0, 0))
    hold(pilot, "driver")
    assert ticks(pilot, stack, 1) == [FORWARD]


def test_the_first_page_to_press_keeps_the_robot(pilot, stack):
    """Neither an idle tab nor a second driver disturbs the first."""
    for _ in range(2):
        hold(pilot, "idle", (0, 0, 0))
        hold(pilot, "first")
        hold(pilot, "second", (-1, 0, 0))
        assert ticks(pilot, stack, 1) == [FORWARD]


def test_a_goal_lasts_as_long_as_its_own_tab(pilot, stack):
    """It faces the way that led to it, outlives other tabs, and is cancelled with its own."""
    pilot.go_to(TAB, np.array([0.0, 0.0]))
    assert ticks(pilot, stack, tabs=[TAB, 8]) == [("go_to", [0, 0, math.pi])]
    assert ticks(pilot, stack, tabs=[TAB]) == []
    assert ticks(pilot, stack, tabs=[8]) == [("cancel",)]
    with pytest.raises(InputError, match="within 15 m"):
        pilot.go_to(TAB, np.array([40.0, 0.0]))


def test_a_key_takes_over_from_an_interaction(pilot, stack):
    """The action would shut cmd_vel out, so it is cancelled first."""
    pilot.interact(TAB, "crate", False)
    hold(pilot, "page")
    assert ticks(pilot, stack, 1) == [("interact", "crate", False), ("cancel",), FORWARD]


def test_a_push_is_in_the_robots_frame(pilot, stack):
    """Forward, for a robot that faces +y, is +y."""
    pilot.push(np.array([0.5, 0]))
    assert stack == [("push", pytest.approx([0, 0.5]))]


@pytest.mark.parametrize("bridges", [(), (REAL,), (REAL, SIMULATED)], ids=["none", "real", "both"])
def test_it_only_watches_and_stops(stack, bridges):
    """Nothing but the two stops reaches a real robot, or one that may be real."""
    pilot = pilot_of(stack, *bridges)
    for attempt in (MOVES | DISTURBANCES).values():
        with pytest.raises(InputError):
            attempt(pilot)
        assert ticks(pilot, stack) == []
    for stop in ("stop", "emergency_stop"):
        pilot.on_controls("page", {"press": stop})
        assert ticks(pilot, stack) == [("trigger", stop)]


@pytest.mark.parametrize("name", MOVES)
def test_driving_a_real_robot_can_be_switched_on(stack, name):
    """Each command then passes, but never a push or an object's move."""
    pilot = pilot_of(stack, REAL, drive_real=True)
    for attempt in DISTURBANCES.values():
        with pytest.raises(InputError, match="simulation"):
            attempt(pilot)
    assert stack == []
    MOVES[name](pilot)
    assert len(ticks(pilot, stack, 1)) == 1


def test_a_silent_bridge_ends_the_driving(pilot, stack):
    """What comes next under that name may be a real robot."""
    pilot.go_to(TAB, np.ones(2))
    stack.clear()
    pilot.now = SILENCE
    assert ticks(pilot, stack) == [("cancel",)]
