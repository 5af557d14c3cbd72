"""`motionbricks test`: the project's own scenarios, expectations, and the report."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from g1_model.errors import InputError, MotionBricksError
from g1_model.kinematics import standing_pose
from g1_model.objects.layouts import parse_props
from motionbricks_bringup.cli import main
from motionbricks_planner import GoalState
from motionbricks_planner.objects import Interaction
from motionbricks_scenarios import Event, Expectations, Run, Scenario
from motionbricks_scenarios.checks import judge
from motionbricks_scenarios.suite import find_scenarios, run_suite

OWN = find_scenarios(Path(__file__).resolve().parents[2] / "scenarios")
FALLS = "duration: 3\nevents: [{t: 0, push: [-8, 0]}]"
AWKWARD = "<b>falls & \x01.yml"


@pytest.mark.parametrize("name", OWN)
def test_our_own_scenarios_pass(name):
    (result,) = run_suite({name: OWN[name]})
    assert result.verdict == "passed", result.error or list(map(str, result.failures))


@pytest.fixture(scope="module")
def run():
    """8 s: told 1 m/s from t = 1, a robot that is 0.05 rad off goes at 0.8 from t = 1.5."""
    time = np.arange(401) / 50
    reference = np.tile(standing_pose(), (len(time), 1))
    qpos = reference.copy()
    reference[:, 0], qpos[:, 0] = (time - 1).clip(min=0), 0.8 * (time - 1.5).clip(min=0)
    qpos[:, 7:] += 0.05
    return Run(qpos, reference, (time >= 1)[:, None] * [1.0, 0, 0], 50, "a label")


def failures(run, events=(), **expect):
    checks = judge(Scenario(8, events, expect=Expectations(**expect)), run)
    return [str(check) for check in checks if not check.passed]


@pytest.mark.parametrize(
    ("name", "met", "missed"),
    [
        ("fall", False, True),
        ("velocity_error", 0.21, 0.19),
        ("response_time", 0.7, 0.6),
        ("tracking_error", 0.23, 0.22),
        ("joint_error", 0.051, 0.049),
        ("stands_still", False, True),
        ("distance", (5.1, 5.3), (0, 5.1)),
        ("end_height", (0.7, 0.8), (0.8, 1)),
    ],
)
def test_each_expectation_holds_or_fails_at_the_known_figure(run, name, met, missed):
    assert not failures(run, **{name: met})
    (failure,) = failures(run, **{name: missed})
    assert failure.startswith(name)


def test_yaw_rate_is_judged_apart_from_speed(run):
    turning = replace(run, command=run.command + run.command[:, ::-1] * 0.3)
    assert failures(turning, yaw_rate_error=0.29) and not failures(turning, yaw_rate_error=0.31)


def test_faults_fail_unless_they_are_allowed(run):
    faulty = replace(run, faults=("2.50 s: crate: it is out of reach",))
    assert "out of reach" in failures(faulty)[0] and not failures(faulty, faults=1)
    assert judge(Scenario(8), faulty)[1].time == 2.5


def test_every_goal_is_judged_when_it_ends(run):
    first, last = Event(0, goal=(2, 0, 0)), Event(4, goal=(5.2, 0.04, 2 * np.pi))
    assert not failures(run, (last, first), goal_reached=True)
    assert len(failures(run, (first, last), goal_reached=False)) == 2
    assert "0.040 m" in failures(run, (first, last), goal_error=0.03)[0]
    assert "of 0 s" in failures(run, (Event(0, goal=(2, 0, 0.3)), last), goal_reached=True)[0]


def test_an_unfinished_interaction_is_not_done(run):
    chair = parse_props({"seat": {"type": "chair", "pose": [2, 0, 0]}})
    expect = Expectations(interactions_done=True)
    scenario = Scenario(8, (Event(0, interact="seat"),), objects=chair, expect=expect)
    for state in (GoalState.ACTIVE, GoalState.REACHED):
        check = judge(scenario, replace(run, interactions=(Interaction("seat", state),)))[-1]
        assert check.passed == (state is GoalState.REACHED)
    assert "no interaction" in failures(run, interactions_done=True)[0]


def test_what_cannot_be_measured_does_not_pass(run):
    short = replace(run, qpos=run.qpos[:40], reference=run.reference[:40], command=run.command[:40])
    found = failures(short, goal_reached=True, velocity_error=9, yaw_rate_error=9, response_time=9)
    found += failures(short, (Event(0, goal=(0, 0, 0)),), goal_reached=True)
    assert len(found) == 5 and all("nothing to measure" in failure for failure in found)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("no fall", "expected a mapping"),
        ("{fal: false}", "unknown field 'fal'"),
        ("{fall: never}", "expected true or false"),
        ("{velocity_error: }", "velocity_error is None"),
        ("{joint_error: .nan}", "joint_error is nan"),
        ("{faults: 0.5}", "whole number"),
        ("{distance: 3}", r"expected \[least, most\]"),
        ("{distance: [3, 1]}", "distance's most is 1"),
    ],
)
def test_a_bad_expectation_is_refused(tmp_path, text, cause):
    (tmp_path / "bad.yaml").write_text(f"duration: 1\nexpect: {text}")
    with pytest.raises(InputError, match=f"bad.yaml: expect: .*{cause}"):
        Scenario.load(tmp_path / "bad.yaml")


def test_a_failure_is_reported_and_filmed_without_torch_or_ros(tmp_path):
    folder, out = tmp_path / "suite", tmp_path / "report"
    (folder / "more").mkdir(parents=True)
    (folder / "more" / AWKWARD).write_text(FALLS)
    (folder / "stands.yaml").write_text("duration: 0.2")
    (folder / "._stands.yaml").write_bytes(b"\0\5")
    program = (
        "import sys; from motionbricks_bringup.cli import main; status = main()\n"
        "sys.exit(9 if {'torch', 'rclpy'} & set(sys.modules) else status)"
    )
    command = [sys.executable, "-c", program, "test", folder, "--out", out]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 1 and "1 passed, 1 failed" in ended.stdout, ended.stderr

    suite = ElementTree.parse(out / "junit.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["2", "1", "0"]
    fallen, standing = suite.findall("testcase")
    assert fallen.get("name") == "more/<b>falls & \ufffd.yml" and standing.find("failure") is None
    assert fallen.find("failure").get("message").startswith("fall: expected none; found a fall")
    page = (out / "index.html").read_text("utf-8")
    assert "&lt;b&gt;falls &amp;" in page and "<b>" not in page
    media = sorted(file.name for file in out.glob("scenario-*"))
    assert media == ["scenario-1.mp4", "scenario-1.npz", "scenario-1.png", "scenario-2.png"]
    assert all(f'"{name}"' in page and (out / name).stat().st_size > 5000 for name in media)


def test_a_broken_scenario_or_renderer_costs_no_verdict(tmp_path, monkeypatch, capsys):
    def cannot_draw(*arguments):
        raise MotionBricksError("cannot draw without OpenGL")

    monkeypatch.setattr(Run, "write_video", cannot_draw)
    (tmp_path / "a.yaml").write_text("duration: soon")
    (tmp_path / "b.yaml").write_text(FALLS)
    out = tmp_path / "report"
    assert main(["test", str(tmp_path), "--out", str(out)]) == 2
    assert "a.yaml: duration is 'soon'" in capsys.readouterr().err
    suite = ElementTree.parse(out / "junit.xml").find("testsuite")
    assert (suite.get("errors"), suite.get("failures")) == ("1", "1")
    assert "No video: cannot draw" in (out / "index.html").read_text("utf-8")

    (out / "notes.txt").write_text("mine")
    (tmp_path / "b.yaml").write_text(FALLS + "\nexpect: {fall: true}")
    assert main(["test", str(tmp_path / "b.yaml"), "--out", str(out)]) == 0
    left = sorted(file.name for file in out.iterdir())
    assert left == ["index.html", "junit.xml", "notes.txt", "scenario-1.png"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("site", "holds no scenarios"),
        ("absent", "no folder or file"),
        (". --tracker magic", "magic"),
        (". --out site", "is not a report's"),
    ],
)
def test_nothing_to_run_is_not_a_pass(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    Path("site").mkdir()
    Path("site/index.html").write_text("mine")
    Path("a.yaml").write_text("duration: 1")
    assert main(["test", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err and Path("site/index.html").read_text() == "mine"
