"""Choosing a tracker, and the wbc policy's observation."""

import numpy as np
import pytest
from onnxruntime.datasets import get_example

from g1_model.errors import InputError
from g1_model.kinematics import link_positions, standing_pose
from g1_model.reference import Reference
from g1_model.robot import TORSO_LINK
from g1_model.unitree import LowState
from g1_tracking_bridge import load_tracker
from g1_tracking_bridge.trackers.wbc import DEFAULT_JOINTS, _reference_features


def test_only_playback_has_no_physics():
    """The default drives the motors, and kinematic playback is labelled as such."""
    assert not load_tracker().kinematic
    playback = load_tracker("none")
    assert playback.kinematic and "kinematic" in playback.label


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("builtin:no/such.onnx", "such.onnx is not a file"),
        ("sonic:", "lacks its PATH"),
        ("sonic:no/such", "no/such is not a folder"),
        ("wbc", "use wbc:PATH"),
        ("wbc:no/such.onnx", "such.onnx is not a file"),
        ("wcb:policy.onnx", "choose from builtin, builtin:PATH, none, sonic, sonic:PATH, wbc:PATH"),
    ],
)
def test_bad_specs_are_named(spec, cause):
    """A tracker that cannot be had is refused with its cause."""
    with pytest.raises(InputError, match=cause):
        load_tracker(spec)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        (b"<html>", "cannot load"),
        (b"", "cannot load"),
    ],
)
def test_bad_policy_files_are_named(tmp_path, content, cause):
    """What a failed download leaves behind is recognised."""
    (tmp_path / "policy.onnx").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load_tracker(f"wbc:{tmp_path / 'policy.onnx'}")


def test_another_network_is_refused():
    """A valid ONNX file with other tensors is not taken for the policy."""
    with pytest.raises(InputError, match="is not the wbc policy"):
        load_tracker(f"wbc:{get_example('sigmoid.onnx')}")


def test_wbc_gives_its_test_vector(wbc_path):
    """In its default pose the policy gives the known action, and the machine type is echoed."""
    pose = np.concatenate([[0, 0, 0, 1, 0, 0, 0], DEFAULT_JOINTS])
    pose[2] = 0.828 - link_positions(pose[None])[0, TORSO_LINK, 2]
    tracker = load_tracker(f"wbc:{wbc_path}")
    tracker.follow(Reference(0, np.array([pose, pose]), np.ones((2, 4))))
    state = LowState(11, 0, pose[3:7], *np.zeros((3, 3)), DEFAULT_JOINTS, *np.zeros((2, 29)))
    command = tracker.command(state, np.zeros(3), 0.0)
    action = (command.q - DEFAULT_JOINTS)[:6] / [0.5183, 0.3305, 0.5183, 0.3305, 0.5596, 0.5596]
    assert action == pytest.approx([0.0501, 0.1437, -0.0273, 0.0267, 0.3177, -0.0394], abs=2e-4)
    assert command.mode_machine == 11


def test_wbc_velocities_are_in_the_torsos_frame():
    """On a circle the reference moves forward and turns left, whichever way it faces."""
    yaw = np.arange(200) / 30
    qpos = np.array([standing_pose((0.8 * np.sin(a), -0.8 * np.cos(a), a)) for a in yaw])
    features = _reference_features(Reference(0, qpos, np.ones((200, 4))))
    assert np.allclose(features[1:-1, 1:10], [0.8, 0, 0, 0, 0, 1, 0, 0, -1], atol=0.01)
    assert not features[-1, 1:7].any()
