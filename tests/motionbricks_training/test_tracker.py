"""The tracker's training: its symmetry, its cheap plant, its learning and its command."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from g1_model.pose import mirrored
from g1_model.reference import Reference
from g1_model.robot import MIRROR_ORDER, MIRROR_SIGNS
from g1_model.unitree import LowCmd
from g1_sim import Simulator
from g1_sim.simulator import MODE_MACHINE
from g1_tracking_bridge import PERIOD, load_tracker
from g1_tracking_bridge.trackers import Envelope
from g1_tracking_bridge.trackers.builtin import MODEL_DIR, POLICY_FILE
from g1_tracking_bridge.trackers.builtin_cues import Cues
from g1_tracking_bridge.trackers.builtin_io import (
    DAMPING,
    OBSERVATION_SIZE,
    STIFFNESS,
    WRISTLESS,
    Controller,
)
from motionbricks_bringup.cli import main
from motionbricks_planner import Backbone
from motionbricks_training.tracker import ppo, symmetry
from motionbricks_training.tracker.environment import Environment
from motionbricks_training.tracker.networks import Agent, evaluate
from motionbricks_training.tracker.plant import Plant
from motionbricks_training.tracker.references import References, drives
from motionbricks_training.tracker.validation import Trials
from motionbricks_training.tracker.weights import WEIGHTS_FILE, export_policy, load_agent


@pytest.fixture(scope="module")
def references():
    return References.join(drives(Backbone.load(), 0.25, np.random.default_rng(0)))


@pytest.fixture
def shipped():
    return load_agent(MODEL_DIR / WEIGHTS_FILE)[0]


def reflect(values, mirror):
    return values[..., mirror.order] * mirror.signs


def test_the_mirror_table_matches_the_observation(references):
    """A mirrored robot on a mirrored reference observes what the table says, memory included."""
    rng = np.random.default_rng(0)
    qpos = references.qpos[200:300]
    robot, dq = qpos[30:40] + rng.normal(0, 0.05, (10, 36)), rng.normal(size=(10, 29))
    (gyroscope, error), action = rng.normal(0, 0.2, (2, 10, 3)), rng.normal(size=(10, 15))

    def observe(qpos, robot, gyroscope, dq, error, action):
        cues = Cues(Reference(0, qpos, np.ones((100, 4)), 50)).at(np.arange(10) / 10)
        controller = Controller(10)
        for _ in range(3):
            seen = controller.observe(cues, robot[:, 3:7], gyroscope, robot[:, 7:], dq, error)
            controller.act(cues, action)
        return seen

    plain = observe(qpos, robot, gyroscope, dq, error, action)
    image = observe(
        *(mirrored(qpos), mirrored(robot), gyroscope * [-1, 1, -1]),
        *(
            dq[:, MIRROR_ORDER] * MIRROR_SIGNS,
            error * [1, -1, -1],
            reflect(action, symmetry.ACTION),
        ),
    )
    assert np.abs(image - reflect(plain, symmetry.OBSERVATION)).max() < 2e-3


@torch.no_grad()
def test_the_networks_are_symmetric(shipped):
    """A mirrored state gets the mirrored action and the same value."""
    states = torch.randn(5, len(shipped.mean)) * shipped.spread + shipped.mean
    both = shipped.normalised(torch.cat([states, reflect(states, symmetry.STATE).float()]))
    actions = evaluate(shipped.actor.layers(), both[:, :OBSERVATION_SIZE]).numpy()
    values = evaluate(shipped.critic.layers(), both).numpy()
    assert np.abs(actions).mean() > 0.1
    assert actions[5:] == pytest.approx(reflect(actions[:5], symmetry.ACTION), abs=1e-3)
    assert values[5:] == pytest.approx(values[:5], abs=1e-3)


@torch.no_grad()
def test_the_shipped_policy_is_the_shipped_weights(shipped):
    """The ONNX file gives what the trainable actor gives, also for inputs that are clipped."""
    state = torch.randn(1, len(shipped.mean)) * 5 * shipped.spread + shipped.mean
    expected = evaluate(shipped.actor.layers(), shipped.normalised(state)[:, :OBSERVATION_SIZE])
    session = onnxruntime.InferenceSession(str(MODEL_DIR / POLICY_FILE))
    (action,) = session.run(None, {"observation": state[:, :OBSERVATION_SIZE].numpy()})
    assert action == pytest.approx(expected.numpy(), abs=1e-3)


@pytest.mark.parametrize("delay", [0.0, 0.014, 0.04])
def test_the_cheap_plant_moves_as_the_standard_one(delay):
    """A sudden squat, after the same delay, takes the average robot where it takes the standard."""
    simulator, plant = Simulator(delay=delay), Plant(64, 2, np.random.default_rng(0))
    stance, zero = simulator.qpos[7:], np.zeros((64, 29))
    squat = stance + np.r_[[-0.3, 0, 0, 0.6, -0.3, 0] * 2, np.zeros(17)]
    plant.qpos[:], plant.delay[:] = np.r_[simulator.qpos[:7], stance[WRISTLESS]], delay
    plant.hold(np.arange(64), stance + zero, zero, zero)
    simulator.command(LowCmd(MODE_MACHINE, squat, kp=STIFFNESS, kd=DAMPING).to_bytes())
    for _ in range(5):
        simulator.step(PERIOD)
        plant.step(squat + zero, zero, zero)
    assert simulator.qpos[10] > stance[3] + 0.15
    assert plant.qpos[:, 7:19].mean(axis=0) == pytest.approx(simulator.qpos[7:19], abs=0.04)


def test_only_a_trained_agent_stays_up(references, shipped):
    """In the training task an untrained agent falls; the shipped one does not, and earns more."""
    figures = []
    for agent in (Agent(), shipped):
        environment = Environment(references, 16, 2, 0.0, np.random.default_rng(0))
        batches = [ppo.collect(agent, environment, 0.01, 0.98).figures for _ in range(4)]
        figures.append({name: np.mean([b[name] for b in batches]) for name in batches[0]})
    assert figures[0]["falls_per_minute"] > 10 and figures[1]["falls_per_minute"] == 0
    assert figures[1]["reward"] > figures[0]["reward"]


def test_references_of_version_1_are_practised(references, tmp_path):
    """They have no objects, and count heights from the floor. A run that holds them resumes."""
    old = {"qpos": references.qpos, "cues": references.cues[:, :-1]}
    np.savez(tmp_path / "references.npz", format_version=1, remaining=references.remaining, **old)
    loaded = References.load(tmp_path / "references.npz")
    assert np.array_equal(loaded.cues[:, :-1], old["cues"]) and not loaded.cues[:, -1].any()
    assert main(f"train tracker --robots 8 --samples 192 --out {tmp_path}".split()) == 0


def test_a_policy_keeps_its_envelope(shipped, tmp_path):
    """One that records none is given a walk's."""
    export_policy(shipped, tmp_path / POLICY_FILE, Envelope(0.5, 0.3, 0.2, 0.9))
    assert load_tracker(f"builtin:{tmp_path}").envelope == (0.5, 0.3, 0.2, 0.9)
    model = onnx.load(tmp_path / POLICY_FILE)
    onnx.helper.set_model_props(model, {"format_version": "1"})
    onnx.save(model, tmp_path / POLICY_FILE)
    assert load_tracker(f"builtin:{tmp_path}").envelope == (1.2, 0.6, 0.4, 1.2)


def test_an_update_favours_the_better_actions(references):
    """When actions that bend the left knee get the advantage, the policy bends it."""
    torch.manual_seed(0)
    agent = Agent()
    batch = ppo.collect(
        agent, Environment(references, 32, 1, 0, np.random.default_rng(0)), 0.3, 0.9
    )
    batch.advantages.copy_(batch.actions[:, 3] / 0.3)
    ppo.Learner(agent).update(batch, 0.3, 0.02)
    means = evaluate(agent.actor.layers(), batch.states[:, :OBSERVATION_SIZE]).mean(dim=0)
    assert means[3] > 0 and means.abs().argmax() in (3, 9)


def test_the_command_trains_resumes_and_exports(tmp_path, shipped):
    """A second call goes on from the first's weights, and the result is a tracker that stands."""
    command = f"train tracker --fine-tune --minutes 0.25 --robots 8 --out {tmp_path} --samples"
    assert main([*command.split(), "192"]) == 0
    first, samples = load_agent(tmp_path / WEIGHTS_FILE)
    assert samples == 192 and not torch.equal(first.actor.head.weight, shipped.actor.head.weight)
    assert main([*command.split(), "192"]) == 0
    assert torch.equal(
        load_agent(tmp_path / WEIGHTS_FILE)[0].actor.head.bias, first.actor.head.bias
    )
    assert main([*command.split(), "576"]) == 0
    assert load_agent(tmp_path / WEIGHTS_FILE)[1] == 576
    assert not load_tracker(f"builtin:{tmp_path}").kinematic
    assert Trials(f"builtin:{tmp_path}", share=0.005).standing()["standing_drift_cm"] < 5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--samples 0", "samples is 0"),
        ("--minutes nan", "--minutes is nan"),
        ("--clips nowhere", "nowhere holds no clips"),
        ("--fine-tune other.npz", "does not hold a tracker's weights"),
    ],
)
def test_bad_training_input_is_named(arguments, cause, tmp_path, monkeypatch, capsys):
    """Bad input gives status 2 and its cause, before any work is done."""
    monkeypatch.chdir(tmp_path)
    np.savez("other.npz", samples=1, weight=np.zeros(3))
    assert main(["train", "tracker", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err


def test_the_trials_count_falls(tmp_path):
    """An untrained policy fails the trials, and a fall does not end the count."""
    export_policy(Agent(), tmp_path / POLICY_FILE)
    trials = Trials(f"builtin:{tmp_path}", share=0.01)
    assert trials.late()["late_falls"] >= 2
    assert trials.goals() == {"goals": 2, "goals_reached": 0}
    assert trials.jogging()["jogs_passed"] == 0
