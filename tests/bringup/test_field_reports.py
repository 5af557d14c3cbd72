"""What has gone wrong for users of other G1 stacks, and is tested nowhere else."""

import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from g1_model.errors import InputError
from g1_model.kinematics import sole_points
from g1_model.pose import heading, rotate_xy
from g1_model.unitree import TORQUE_LIMITS
from motionbricks_bringup import stack
from motionbricks_scenarios import Scenario, rollout
from motionbricks_scenarios.scenario import Event

ANKLES = [4, 5, 10, 11]


def test_the_robots_processes_hold_one_dds_and_no_compiler():
    """Unitree's SDK and its Cyclone DDS crash beside ROS's. A compiler would stall a tick."""
    code = (
        "import sys, g1_tracking_bridge.robot_node, g1_tracking_bridge.watchdog;"
        "from g1_tracking_bridge.trackers import SonicLink, load_tracker;"
        "[load_tracker(name, SonicLink()) for name in ('sonic', 'builtin')];"
        "print(*{'cyclonedds', 'unitree_sdk2py', 'numba', 'torch', 'mujoco'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_cyclone_is_required_and_is_told_its_interface(monkeypatch):
    """Left to choose one, it can hang or miss the robot."""
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    with pytest.raises(InputError, match="needs Cyclone DDS"):
        stack.robot_environment("lo", stand_in=False)
    monkeypatch.setattr(stack, "check_cyclone", lambda: None)
    settings = ElementTree.fromstring(stack.robot_environment("lo", False)["CYCLONEDDS_URI"])
    assert [entry.get("name") for entry in settings.iter("NetworkInterface")] == ["lo"]


@pytest.mark.parametrize("by_bridge", [False, True])
def test_a_stop_ends_in_an_even_stance_that_spares_the_ankles(by_bridge):
    """Ankles overheat in minutes of idling after an awkward stop."""
    torques = []

    def watch(parts, now):
        if by_bridge and now > 3:
            parts.bridge.stop()
        if now > 6.5:
            torques.append(parts.simulator.data.qfrc_actuator[6:][ANKLES])
        return False

    events = Event(0.5, (0.6, 0.2, 0.5)), Event(3.1, (0, 0, 0))
    end = rollout(Scenario(8, delay=0.02, events=events), until=watch).qpos[-1]
    left, right = sole_points(end[None])[0].mean(axis=1)
    stagger, width = rotate_xy(left - right, -heading(end))
    assert abs(stagger) < 0.15 and 0.15 < width < 0.4
    assert (np.sqrt(np.square(torques).mean(axis=0)) < 0.25 * TORQUE_LIMITS[ANKLES]).all()
