"""SONIC in process. Small networks stand in for NVIDIA's, to show what goes into theirs."""

import shutil

import numpy as np
import onnx
import pytest
import yaml
from huggingface_hub import constants
from onnx import TensorProto, helper, numpy_helper

from g1_model.errors import InputError
from g1_model.reference import Reference
from g1_model.unitree import LowState
from g1_tracking_bridge import load_tracker

# From SONIC's joint table, in Unitree's order.
PLACES = [0, 3, 6, 9, 13, 17, 1, 4, 7, 10, 14, 18, 2, 5, 8, 11, 15, 19, 21, 23, 25, 27]
PLACES += [12, 16, 20, 22, 24, 26, 28]
DEFAULTS = [-0.312, 0, 0, 0.669, -0.363, 0] * 2 + [0, 0, 0]
DEFAULTS += [0.2, 0.2, 0, 0.6, 0, 0, 0, 0.2, -0.2, 0, 0.6, 0, 0, 0]
KP, KD, SCALES = np.array(
    [
        (99.0984, 6.30880, 0.350661),
        (40.1792, 2.55789, 0.547546),
        (28.5012, 1.81445, 0.438577),
        (14.2506, 0.90722, 0.438577),
        (16.7783, 1.06814, 0.074501),
    ]
)[[0, 0, 1, 0, 2, 2] * 2 + [1, 2, 2] + [3, 3, 3, 3, 3, 4, 4] * 2].T

HISTORIES = "base_angular_velocity body_joint_positions body_joint_velocities last_actions"
DECODER = ["token_state"] + [f"his_{n}_10frame_step1" for n in [*HISTORIES.split(), "gravity_dir"]]
# Each variant's folder: its input's width, its stride, and where its rotations begin.
VARIANTS = {"": (1762, 5, 601), "low_latency": (1247, 1, 584), "sonic_v1_1": (1751, 5, 584)}


def config(variant):
    """The terms of a variant's observation_config.yaml, in its order."""
    future = f"10frame_step{VARIANTS[variant][1]}"
    rotation = "anchor_orientation" + "_heading" * (variant == "sonic_v1_1")
    human = "4frame_step1" if variant == "low_latency" else "10frame_step1"
    joints = [f"motion_joint_{kind}" for kind in ("positions", "velocities")]
    needed = ["encoder_mode_4", *(f"{name}_{future}" for name in [*joints, f"motion_{rotation}"])]
    terms = [*needed, f"motion_{rotation}"]
    if not variant:
        heights = [f"motion_root_z_position_{future}", "motion_root_z_position"]
        terms = [*needed[:3], *heights, terms[4], terms[3]]
    terms += [f"{name}_lowerbody_{future}" for name in joints]
    terms += ["vr_3point_local_target", "vr_3point_local_orn_target"]
    terms += [f"{name}_{human}" for name in ("smpl_joints", f"smpl_{rotation}")]
    terms += [f"{joints[0]}_wrists_{human}"]
    return {
        "observations": [{"name": name, "enabled": True} for name in DECODER],
        "encoder": {
            "encoder_observations": [{"name": name, "enabled": True} for name in terms],
            "encoder_modes": [{"name": "g1", "mode_id": 0, "required_observations": needed}],
        },
    }


def write_network(path, width, output, columns):
    """A network that returns some `columns` of its input."""
    graph = helper.make_graph(
        [helper.make_node("Gather", ["obs_dict", "columns"], [output], axis=1)],
        "pick",
        [helper.make_tensor_value_info("obs_dict", TensorProto.FLOAT, [1, width])],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, len(columns)])],
        [numpy_helper.from_array(np.array(columns), "columns")],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path
    )


@pytest.fixture
def models(tmp_path):
    """All three variants, laid out as on Hugging Face. The action is the reference's first row."""
    for variant, (width, _, _) in VARIANTS.items():
        folder = tmp_path / "models" / variant
        folder.mkdir()
        (folder / "observation_config.yaml").write_text(yaml.safe_dump(config(variant)))
        write_network(folder / "model_encoder.onnx", width, "encoded_tokens", range(4, 68))
        write_network(folder / "model_decoder.onnx", 994, "action", range(29))
    return tmp_path / "models"


class Tap:
    """Keeps a session's last input."""

    def __init__(self, session):
        self.session = session

    def run(self, outputs, inputs):
        self.seen = inputs["obs_dict"][0]
        return self.session.run(outputs, inputs)


def tapped(folder):
    """A tracker whose reference has joint j at j / 100 rad at time 0, moving at j / 10 rad/s."""
    tracker = load_tracker(f"sonic:{folder}")
    tracker._encoder, tracker._decoder = Tap(tracker._encoder), Tap(tracker._decoder)
    qpos = np.zeros((60, 36))
    qpos[:, 3:7] = np.cos(0.4), 0, 0, np.sin(0.4)  # Its own heading must not matter.
    qpos[:, 7:] = (0.01 + 0.1 * np.arange(60)[:, None] / 30) * np.arange(29)
    tracker.follow(Reference(0, qpos, np.ones((60, 4))))
    return tracker


def sensed(pitch=0.0, value=0.0):
    """A robot that faces along Y and is pitched forward; `value` scales the other senses."""
    c, s = np.cos(pitch / 2), np.sin(pitch / 2)
    quaternion = np.array([c, -s, s, c]) / np.sqrt(2)
    joints, gyroscope = value * np.arange(29), value * np.array([1, 2, 3])
    return LowState(15, 0, quaternion, gyroscope, 0, 0, DEFAULTS + joints, -joints, 0)


def in_isaaclabs_order(values):
    result = np.empty_like(values)
    result[..., PLACES] = values
    return result.ravel()


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_encoders_input(models, variant):
    """The reference is 90 degrees to the left of a robot that is pitched by 30."""
    width, stride, rotations = VARIANTS[variant]
    tracker = tapped(models / variant)
    tracker.command(sensed(pitch=np.pi / 6), np.array([9, 9, np.pi / 2]), 0.1)
    times = 0.1 + 0.02 * stride * np.arange(10)[:, None]
    expected = np.zeros(width)
    expected[4:294] = in_isaaclabs_order((0.01 + 0.1 * times) * np.arange(29))
    expected[294:584] = in_isaaclabs_order(np.tile(0.1 * np.arange(29), (10, 1)))
    rotation = [0, -1, 1, 0, 0, 0] if variant == "sonic_v1_1" else [0, -0.866025, 1, 0, 0, -0.5]
    expected[rotations : rotations + 60] = rotation * 10
    assert np.allclose(tracker._encoder.seen, expected, atol=1e-5)


def test_the_decoders_input_and_the_motors_command(models):
    tracker = tapped(models)
    tracker.command(sensed(value=0.5), np.zeros(3), 0.0)
    tracker.reset()
    tracker.command(sensed(value=0.01), np.zeros(3), 0.0)
    command = tracker.command(sensed(np.pi / 6, value=0.02), np.zeros(3), 0.02)
    values = np.array([0] * 8 + [0.01, 0.02])[:, None]
    expected = np.zeros(994)
    expected[:64] = tracker._encoder.seen[4:68]
    expected[64:94] = (values * [1, 2, 3]).ravel()
    expected[94:384] = in_isaaclabs_order(values * np.arange(29))
    expected[384:674] = -expected[94:384]
    expected[935:964] = in_isaaclabs_order(0.01 * np.arange(29))
    expected[964:] = [0, 0, 1] * 8 + [0, 0, -1] + [0.5, 0, -0.866025]
    assert np.allclose(tracker._decoder.seen, expected, atol=1e-5)
    assert np.allclose(command.q, DEFAULTS + SCALES * 0.012 * np.arange(29), atol=1e-5)
    assert np.allclose([command.kp, command.kd], [KP, KD], atol=1e-4)
    assert (command.mode_machine, command.dq, command.tau) == (15, 0, 0)


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("model_decoder.onnx", None, "model_decoder.onnx is not a file"),
        ("model_encoder.onnx", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("observation_config.yaml", None, "cannot read .*observation_config.yaml"),
        ("observation_config.yaml", "<html>", "not SONIC's observation configuration"),
        ("observation_config.yaml", yaml.safe_dump(config("low_latency")), "not the SONIC encoder"),
        ("observation_config.yaml", ("encoder_mode_4", "encoder_index"), "unknown.*encoder_index"),
        ("observation_config.yaml", ("actions_10", "actions_4"), "its decoder takes"),
        ("observation_config.yaml", ("step5", "step2"), "its mode 0 takes"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_files_that_do_not_fit_are_named(models, file, change, cause):
    path = models / file
    if change is None:
        path.unlink()
    else:
        path.write_text(change if isinstance(change, str) else path.read_text().replace(*change))
    with pytest.raises(InputError, match=cause):
        load_tracker(f"sonic:{models}")


def test_a_name_on_hugging_face_is_read_from_its_cache(models, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(InputError, match="cannot get nvidia/GEAR-SONIC from Hugging Face"):
        load_tracker("sonic:nvidia/GEAR-SONIC")
    cache, commit = tmp_path / "models--nvidia--GEAR-SONIC", "a" * 40
    shutil.copytree(models, cache / "snapshots" / commit)
    (cache / "refs").mkdir()
    (cache / "refs/main").write_text(commit)
    for variant, (width, _, _) in VARIANTS.items():
        assert load_tracker(f"sonic:nvidia/GEAR-SONIC/{variant}")._layout.width == width
    with pytest.raises(InputError, match="nvidia/GEAR-SONIC/low_latency, nvidia"):
        load_tracker("sonic:nvidia/GEAR-SONIC/low-latency")
