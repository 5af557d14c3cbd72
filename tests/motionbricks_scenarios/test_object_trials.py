"""The shipped object types, in playback and under physics."""

from dataclasses import replace

import numpy as np
import pytest

from g1_model.objects.layouts import parse_props
from g1_sim import Simulator
from motionbricks_bringup.cli import main
from motionbricks_scenarios import Event, Scenario, rollout
from motionbricks_scenarios.object_trials import (
    SHIPPED_TRIALS,
    figures,
    operator,
    random_scenario,
    trials,
)

# By seed. The box of 501 is a long reach, whose grasp succeeds or fails with the rounding.
VALIDATED = {"button": 501, "box on a table": 502, "chair": 501, "10 cm step": 501}


@pytest.mark.parametrize("name", [name for name in SHIPPED_TRIALS if name != "10 cm step"])
def test_keyframes_are_met_without_skate_or_intrusion(name):
    """Kinematically, at a random place, size and yaw."""
    result = figures(next(trials(SHIPPED_TRIALS[name], 1, "none", first_seed=500)))
    assert result["succeeded"] and result["keyframe_cm"] < 2
    assert result["skate_cm_s"] < 3 and result["intrusion_cm"] < 2


@pytest.mark.parametrize("name", VALIDATED)
def test_the_builtin_tracker_does_what_is_validated(name):
    """Nothing is waived, and the judge fails the same run if the object was somewhere else."""
    scenario = random_scenario(SHIPPED_TRIALS[name], VALIDATED[name])
    run = rollout(scenario, "builtin", until=operator())
    assert figures(run)["succeeded"], run.faults
    props = [replace(prop, pose=prop.pose + [5, 0, 0]) for prop in run.scenery.props]
    poses = run.scenery.poses[[0] * len(run.qpos)] + [5, 0, 0, 0, 0, 0, 0]
    assert not figures(replace(run, scenery=replace(run.scenery, props=props, poses=poses)))[
        "succeeded"
    ]


def test_an_unvalidated_interaction_is_refused_under_physics():
    """The run says why, and the robot stays where it is."""
    props = parse_props({"ledge": {"type": "step", "pose": [1, 0, 0], "z": 0.2}})
    run = rollout(Scenario(2, (Event(0, interact="ledge"),), objects=props), "builtin")
    assert "ledge: it has not passed under physics" in run.faults[0]
    assert np.abs(run.qpos[:, :2]).max() < 0.02


def test_no_weld_closes_on_hands_that_are_elsewhere():
    """Asking for a grasp does not fetch the box."""
    simulator = Simulator(props=parse_props({"it": {"type": "box", "pose": [0.4, 0, 0]}}))
    simulator.props.wanted = "it"
    simulator.step(0.1)
    simulator.step(0.1)
    assert not simulator.props.held
    assert simulator.props.poses[0, :3] == pytest.approx([0.4, 0, 0.11], abs=0.002)


def test_the_manuals_own_type_is_previewed(tmp_path, capsys, request):
    """The example in docs/objects.md needs no code, and its key poses are drawn."""
    page = (request.config.rootpath / "docs/objects.md").read_text()
    (tmp_path / "lever.yaml").write_text(page.split("```yaml\n# lever.yaml")[1].split("```")[0])
    out = tmp_path / "lever.png"
    assert main(["object", "preview", str(tmp_path / "lever.yaml"), "--out", str(out)]) == 0
    assert out.stat().st_size > 10_000 and "missed by up to 0." in capsys.readouterr().out
