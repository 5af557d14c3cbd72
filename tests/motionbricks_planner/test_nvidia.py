"""NVIDIA's model as the backbone, on a stand-in: our networks behind exactly its interface.

This shows that our side keeps to the documented contract, and nothing about NVIDIA's weights.
"""

import json
import warnings

import numpy as np
import onnx
import pytest
import torch
from numpy.testing import assert_allclose

from g1_model import metrics
from g1_model.errors import InputError, MotionBricksError
from g1_model.kinematics import SKELETON, standing_pose
from g1_model.motion import Motion
from g1_model.pose import ground_pose, placed, seen_from
from g1_model.robot import JOINT_NAMES, SOLE_POINTS
from motionbricks_bringup.cli import main
from motionbricks_planner import Backbone, GoalState, Keyframe
from motionbricks_planner.backbone import MODEL_DIR
from motionbricks_planner.clip import Clip
from motionbricks_planner.engines.self_check import DisagreementError, check, sample_inputs
from motionbricks_planner.objects import InteractionError
from motionbricks_planner.request import TARGET, Request
from motionbricks_training.limbs import Limbs
from motionbricks_training.weights import load_weights

MASKS = ["has_global_root_values", "has_local_root_values", "has_local_poses"]
INPUTS = ["context_qpos", "target_qpos", *MASKS, "allowed_pred_num_tokens"]
OUTPUTS = ["pred_qpos", "pred_num_tokens", "pred_foot_contacts"]
START = np.array([3.0, -2.0, 2.9])
CONTEXT = np.tile(standing_pose(START), (4, 1))
GOAL = np.tile(placed(standing_pose((0.5, 0.2, 0.6)), START), (4, 1))


class StandIn(torch.nn.Module):
    """Like NVIDIA's model, it misses both ends a little, and its root trembles."""

    def __init__(self):
        super().__init__()
        self.net = load_weights(MODEL_DIR)
        robot = {**vars(SKELETON), "sole_points": SOLE_POINTS}
        self.limbs = Limbs(robot, torch.device("cpu"))

    def forward(self, context, target, has_root, has_velocity, has_pose, allowed):
        qpos = torch.cat([context, target], dim=1)
        x, y, z, w = (qpos[..., 3:7] * qpos[..., 6:7].sign()).unbind(2)
        half, lean = torch.atan(z / w), (x * x + y * y + 1e-12).sqrt()
        gain, cos, sin = 2 * lean.asin() / lean, half.cos(), half.sin()
        ground = torch.stack([qpos[..., 0], qpos[..., 1], 2 * half], 2)
        tilt = torch.stack(
            [qpos[..., 2], gain * (cos * x + sin * y), gain * (cos * y - sin * x)], 2
        )
        body = torch.cat([tilt, qpos[..., 7:]], 2)
        limbs = self.limbs.points(ground, body)[:, :, :4].flatten(2)
        values = torch.cat([ground, torch.zeros(1, 8, 7), body, torch.zeros(1, 8, 20), limbs], 2)
        root, pose, none = has_root.float(), has_pose.float(), 0 * has_velocity.float()
        given = torch.stack([root, none, none, none, pose, none, *[root * pose] * 4], 2)
        rows = torch.eye(68)[:, [0, 1, 2, 3, 64, 65, 66, 67]]
        lengths = allowed.float() @ torch.eye(64)[23::4]
        ground, body, contacts, frames, _ = self.net(
            rows @ values, rows @ given, lengths, torch.zeros(1, 1, 16, 8, 16)
        )
        x, y, half = body[..., 1], body[..., 2], ground[..., 2] / 2
        angle, cos, sin = (x * x + y * y + 1e-12).sqrt(), half.cos(), half.sin()
        swing, twist = (angle / 2).sin() / angle, (angle / 2).cos()
        xyzw = [swing * (cos * x - sin * y), swing * (sin * x + cos * y), twist * sin, twist * cos]
        sign = (-1.0) ** torch.arange(1, 65)
        position = [ground[..., 0] + 0.01 + 0.003 * sign, ground[..., 1], body[..., 0]]
        root = torch.stack([*position, *(part * sign for part in xyzw)], 2)
        tokens = (frames.float() / 4).int()
        return torch.cat([root, body[..., 3:] + 0.01], 2), tokens, contacts.sigmoid()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """The stand-in's file, with a free batch size."""
    path = tmp_path_factory.mktemp("nvidia") / "mmm_v6_g1_fp32.onnx"
    masks = [torch.ones(1, size, dtype=torch.int32) for size in (8, 8, 8, 11)]
    example = (torch.ones(1, 4, 36) / 3, torch.ones(1, 4, 36) / 3, *masks)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            StandIn().eval(), example, path,
            input_names=INPUTS, output_names=OUTPUTS, opset_version=17, dynamo=False,
        )  # fmt: skip
    graph = onnx.load(path)
    for value in graph.graph.input:
        value.type.tensor_type.shape.dim[0].dim_param = "N"
    onnx.save(graph, path)
    return path


@pytest.fixture(scope="module")
def backbone(model):
    """Takes the place of the shipped model, also under the `driver`."""
    return Backbone.load(model, "onnxruntime")


class Spy:
    """An engine that keeps its last inputs, and may change its outputs."""

    def __init__(self, engine, change=lambda outputs: None):
        self.engine, self.change = engine, change
        self.input_shapes, self.name = engine.input_shapes, "spy"

    def run(self, inputs):
        self.inputs, outputs = inputs, self.engine.run(inputs)
        self.change(outputs)
        return outputs


def test_the_tensors_are_as_documented(backbone):
    """Poses are xyzw and seen from the last context frame; each end's last velocity is masked."""
    spy = Spy(backbone.engine)
    Backbone(spy).inbetween(CONTEXT, GOAL, frames=36)
    height = CONTEXT[0, 2]
    assert_allclose(spy.inputs["context_qpos"][0, 3, :7], [0, 0, height, 0, 0, 0, 1], atol=1e-6)
    expected = [0.5, 0.2, height, 0, 0, np.sin(0.3), np.cos(0.3), *GOAL[0, 7:]]
    assert_allclose(spy.inputs["target_qpos"][0, 0], expected, atol=1e-6)
    assert [spy.inputs[name].tolist() for name in INPUTS[2:]] == [
        [[1] * 8], [[1, 1, 1, 0] * 2], [[1] * 8], [[0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0]],
    ]  # fmt: skip
    Backbone(spy).inbetween(CONTEXT, [Keyframe(35, root=ground_pose(GOAL[0]))], frames=36)
    assert [spy.inputs[name][0, 4:].tolist() for name in MASKS] == [[0, 0, 0, 1], [0] * 4, [0] * 4]
    assert_allclose(np.linalg.norm(spy.inputs["target_qpos"][..., 3:7], axis=2), 1, atol=1e-6)


@pytest.mark.parametrize("frames", [None, 20, 38, 64])
def test_both_ends_are_met_smoothly(backbone, frames):
    """At any length, the model's misses are bent away and its root's tremble is filtered."""
    request = Request(CONTEXT, frames)
    request.set_poses(TARGET, GOAL)
    qpos, contacts = backbone.generate(request, np.random.default_rng(0), 0)
    assert len(qpos) == len(contacts) == (frames or len(qpos))
    assert_allclose(metrics.link_errors(qpos[:4], CONTEXT), 0, atol=1e-5)
    assert_allclose(metrics.link_errors(qpos[-4:], GOAL), 0, atol=1e-5)
    assert contacts[0].all() and not contacts.all()
    if frames == 64:  # Unfiltered, the tremble alone would give 0.048.
        assert np.abs(np.diff(seen_from(START, ground_pose(qpos))[:, 0], 4)).mean() < 0.005


@pytest.mark.parametrize(
    ("target", "frames", "cause"),
    [
        ([Keyframe(20, root=START)], 40, "a root is at frame 20"),
        ([Keyframe(20, pose=CONTEXT[0])], None, "a pose is at frame 20"),
        ([Keyframe(right_hand=(3, -2, 1))], 40, "no right_hand keyframe"),
        ([Keyframe(20, left_foot=(3, -2, 0.2))], 40, "no left_foot keyframe"),
        (CONTEXT, 16, "20 to 64 frames, not 16"),
    ],
)
def test_what_it_cannot_express_is_refused_by_name(backbone, target, frames, cause):
    assert not backbone.mid_keyframes
    with pytest.raises(InputError, match=cause):
        backbone.inbetween(CONTEXT, target, frames)


def test_a_length_that_was_not_allowed_is_an_error(backbone):
    spy = Spy(backbone.engine, lambda outputs: outputs["pred_num_tokens"].fill(17))
    with pytest.raises(MotionBricksError, match="made 68 frames"):
        Backbone(spy).inbetween(CONTEXT, GOAL)


def test_it_follows_a_velocity_and_stops(driver):
    """The planner's keyframes become a target, and the feet step."""
    driver.run(3, (0.7, 0, 0.4))
    walk = driver.run(4, (0.7, 0, 0.4))
    poses = ground_pose(walk.qpos)
    steps = seen_from(poses[:-1], poses[1:])
    assert steps[:, 0].mean() * 30 == pytest.approx(0.7, abs=0.1)
    assert np.ptp(np.unwrap(poses[:, 2])) / 4 == pytest.approx(0.4, abs=0.1)
    assert metrics.skate(walk) < 0.03 and metrics.clearance(walk) > 0.04
    assert metrics.stance_error(driver.run(5).qpos[-1]) < 0.03


def test_it_takes_a_style_and_reaches_a_goal(driver):
    driver.planner.set_style("zombie")
    arms = driver.run(4, (0.4, 0, 0)).qpos[-30:, 22:].mean(axis=0)
    assert_allclose(arms, driver.planner.style.posture(np.array([0.4]))[0, -14:], atol=0.25)
    driver.planner.set_style("walk")
    goal = driver.planner.set_goal([driver.pose + [1.0, 0.5, 1.0]], driver.now)
    driver.run(10)
    assert goal.state is GoalState.REACHED


def test_it_plays_a_clip_but_refuses_objects(driver):
    with pytest.raises(InteractionError, match="takes no keyframes between its start and its end"):
        driver.planner.interact("crate", driver.now)
    waving = np.tile(standing_pose(), (30, 1))
    waving[:, 22] -= 0.8 * np.sin(np.linspace(0, np.pi, 30)) ** 2
    performance = driver.planner.play(Clip.from_motion(Motion(waving)), driver.now)
    played = driver.run(6).qpos
    assert performance.state is GoalState.REACHED
    assert played[:, 22].min() == pytest.approx(waving[:, 22].min(), abs=0.02)


def test_the_manifests_joints_are_checked(model, tmp_path):
    (tmp_path / model.name).symlink_to(model)
    manifest = tmp_path / "unitree_g1_n1.json"
    manifest.write_text(json.dumps({"joint_names": JOINT_NAMES}))
    Backbone.load(tmp_path / model.name, "onnxruntime")
    manifest.write_text(json.dumps({"joint_names": JOINT_NAMES[::-1]}))
    with pytest.raises(InputError, match="not the G1's 29 in Unitree's order"):
        Backbone.load(tmp_path / model.name, "onnxruntime")


@pytest.mark.parametrize(
    ("error", "every", "cause"),
    [(0.02, 8, None), (0.02, 2, "in 4 of 8 plans"), (0.2, 8, "its body differs")],
)
def test_the_check_allows_a_few_near_plans_whose_tokens_it_cannot_see(
    backbone, error, every, cause
):
    calls = iter(range(99))

    def change(outputs):
        outputs["pred_qpos"][..., 7:] += error * (next(calls) % every == 0)

    arguments = Spy(backbone.engine, change), backbone.engine
    samples = sample_inputs(backbone.engine.input_shapes)[:8]
    if cause:
        with pytest.raises(DisagreementError, match=cause):
            check(*arguments, samples)
    else:
        assert check(*arguments, samples)["worst_error"] == pytest.approx(error, abs=1e-4)


def test_a_rounded_engine_is_held_to_the_mean_error(backbone):
    def change(outputs):
        outputs["pred_qpos"][..., 7:] += 0.04

    samples = sample_inputs(backbone.engine.input_shapes)[:2]
    with pytest.raises(DisagreementError, match=r"mean error is 0\.036"):
        check(Spy(backbone.engine, change), backbone.engine, samples, "fp16")


def test_it_is_optimised_and_rolled_out_from_the_command_line(model, tmp_path):
    fast, scenario, run = tmp_path / "fast.onnx", tmp_path / "walk.yaml", tmp_path / "run.npz"
    assert main(["optimise", str(model), "--out", str(fast)]) == 0
    scenario.write_text("duration: 4\nevents: [{t: 0.5, velocity: [0.6, 0, 0]}]")
    assert main(["rollout", str(scenario), "--out", str(run), "--model", str(fast)]) == 0
    assert np.load(run)["qpos"][-1, 0] > 1
