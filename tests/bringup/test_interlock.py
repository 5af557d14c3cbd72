"""The deadman and the bridge's state, as the planner heeds them; and the stacks' settings."""

import numpy as np
import pytest

from g1_model.errors import InputError
from motionbricks_bringup import stack
from motionbricks_planner import Backbone, Planner, PlannerCfg
from motionbricks_planner.arbiter import Arbiter, GoalRefusedError, Outcome
from motionbricks_planner.gamepad import Reading
from motionbricks_planner.interlock import Interlock

GOAL = [(3.0, 0.0, 0.0)]
IDLE, CENTRED, AHEAD = (Reading(s, None, False) for s in (None, np.zeros(3), np.eye(3)[0]))


class Desk:
    """A real robot's planner, wired as its node wires it."""

    def __init__(self):
        self.planner, self.interlock = Planner(Backbone.load()), Interlock(True, 0.5)
        self.arbiter = Arbiter(self.planner, PlannerCfg())

    def tick(self, now, **pads):
        """Return the forward speed that the planner then asks for."""
        self.arbiter.odometry((0, 0, 0), now)
        readings = [self.interlock.admit(name, reading, now) for name, reading in pads.items()]
        self.arbiter.forbid(self.interlock.objection(now))
        for reading in filter(None, readings):
            self.arbiter.joystick(reading.stick, now)
        self.planner.tick(now)
        return self.planner.velocity[0]


@pytest.mark.parametrize(
    ("ending", "outcome"),
    [
        (lambda desk: desk.tick(0.3, remote=IDLE), Outcome.NO_DEADMAN),
        (lambda desk: [desk.tick(now) for now in (0.5, 0.8)], Outcome.NO_DEADMAN),
        (lambda desk: desk.tick(0.3, remote=AHEAD), Outcome.JOYSTICK_OVERRIDE),
    ],
)
def test_a_goal_needs_the_deadman_all_the_way(ending, outcome):
    """Letting go or falling silent ends it, and an idle second pad does not."""
    desk = Desk()
    desk.tick(0.0)
    with pytest.raises(GoalRefusedError, match="deadman"):
        desk.arbiter.go_to(GOAL, 0.0, exclusive=True)
    with pytest.raises(InputError, match="deadman"):
        desk.arbiter.cmd_vel((0.5, 0, 0), 0.0)
    desk.tick(0.1, remote=CENTRED)
    errand = desk.arbiter.go_to(GOAL, 0.1, exclusive=True)
    assert desk.tick(0.2, remote=CENTRED, joy=IDLE) > 0 and errand.outcome is None
    ending(desk)
    assert errand.outcome is outcome


def test_a_stopped_bridge_ends_the_goal_and_shuts_out_the_stick():
    """No command survives a stop, so none carries on at the next arm."""
    desk = Desk()
    desk.tick(0.0, joy=CENTRED)
    errand = desk.arbiter.go_to(GOAL, 0.0, exclusive=True)
    desk.interlock.disarmed = "the operator stopped it"
    assert desk.tick(0.1, joy=AHEAD) == 0 and errand.outcome is Outcome.NOT_ARMED
    with pytest.raises(GoalRefusedError, match="the operator stopped it"):
        desk.arbiter.go_to(GOAL, 0.1, exclusive=True)
    desk.interlock.disarmed = None
    assert desk.tick(0.2, joy=CENTRED) == 0


def test_a_real_robot_starts_at_walking_pace_and_a_stand_in_keeps_off_sonics_ports():
    """Both are in the stack's description, which the command and the launch file share."""
    bridge, planner = stack.robot("sonic")
    assert planner.parameters["max_forward"] == 0.6 and "sonic_stream" not in bridge.parameters
    bridge, _, stand_in = stack.robot("sonic", stand_in=True)
    assert bridge.parameters["sonic_stream"] == stand_in.parameters["sonic_stream"]
    assert not stand_in.parameters["sonic_stream"].endswith(":5556")
    with pytest.raises(InputError, match="no motors"):
        stack.robot("none")
    with pytest.raises(InputError, match=r"network interface 'eth99'.*lo"):
        stack.robot_environment("eth99", stand_in=False)


def test_the_bridge_gets_the_planners_gamepad(tmp_path):
    """Its stop buttons would otherwise be another pad's."""
    path = tmp_path / "params.yaml"
    path.write_text("/planner: {ros__parameters: {joy_layout: sdl}}")
    for file, rules in ((path, []), (None, ["planner:joy_layout:=sdl"])):
        bridge, _ = stack.configured(stack.robot("builtin"), file, rules)
        assert bridge.parameters["joy_layout"] == "sdl"
