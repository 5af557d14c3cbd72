"""A few of `motionbricks soak`'s faults. These do not depend on the machine's speed."""

import re
from contextlib import closing

import numpy as np
import pytest

from g1_model.kinematics import standing_pose
from g1_model.reference import Reference
from g1_model.unitree import LowState
from g1_sim import Simulator
from g1_tracking_bridge.trackers import SonicLink, load_tracker
from g1_tracking_bridge.trackers.sonic_stand_in import StandIn
from motionbricks_bringup.soak.beside_sonic import check_ports_are_free
from motionbricks_bringup.soak.trial import SoakError

FAULTS = (
    "truncated_model",
    "planner_killed",
    "nan_references",
    "dropped_references",
    "clock_jumps",
    "command_flood",
    "reversals",
)


def soak(domain, log, *faults):
    """Return the faults that passed."""
    process = domain.command("soak", *faults, "--seeds", 1, "--log", log)
    seen = 0
    while process.poll() is None:  # Each line renews the patience.
        domain.until(lambda n=seen: process.poll() is not None or len(domain.output) > n)
        seen = len(domain.output)
    assert process.returncode == 0, domain.output
    return tuple(re.findall(r"^ok +(\w+)", domain.output, re.MULTILINE))


def test_the_robot_stays_up(domain, tmp_path):
    """Real planner and bridge processes come through each, under physics."""
    assert soak(domain, tmp_path / "nodes.log", *FAULTS) == FAULTS
    assert "is not finite" in (tmp_path / "nodes.log").read_text()


def test_a_simulation_leaves_a_sonic_on_its_own_ports_alone(domain, tmp_path):
    """A real robot's stream does start such a stand-in. No other test opens these ports."""
    try:
        check_ports_are_free()
    except SoakError as error:
        pytest.skip(str(error))
    assert soak(domain, tmp_path / "nodes.log", "sonic_beside") == ("sonic_beside",)

    sensed, stream = (
        LowState.from_bytes(Simulator().low_state()),
        load_tracker("sonic", SonicLink()),
    )
    with closing(StandIn(SonicLink())) as sonic:
        stream.open()
        stream.follow(Reference(0.0, np.tile(standing_pose(), (2, 1)), np.ones((2, 4))))
        clock = iter(np.arange(0, 200, 0.02))

        def tick():
            now = next(clock)
            stream.start(now)
            stream.command(sensed, np.zeros(3), now)
            sonic.step(sensed)

        with closing(stream):
            domain.until(lambda: sonic.started, tick)
