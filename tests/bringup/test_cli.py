"""The motionbricks command, where it needs no ROS."""

import subprocess
import sys

import numpy as np
import pytest

from motionbricks_bringup.cli import main
from motionbricks_bringup.commands import COMMANDS


@pytest.fixture
def scenario(tmp_path):
    path = tmp_path / "scenario.yaml"
    path.write_text("duration: 2\nevents: [{t: 0, velocity: [0.8, 0, 0]}]")
    return path


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, capsys):
    """Each line of the table has a module that describes its options."""
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert f"usage: motionbricks {name}" in capsys.readouterr().out


def test_start_up_is_light():
    """Listing the commands imports none of the heavy libraries."""
    command = [sys.executable, "-X", "importtime", "-m", "motionbricks_bringup", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "argparse" in imports
    assert not [name for name in ("numpy", "rclpy", "torch") if name in imports]


def test_rollout_writes_a_run_and_a_video(scenario, tmp_path):
    """A scenario gives a run in which the robot has walked, and a video."""
    out, video = tmp_path / "run.npz", tmp_path / "run.mp4"
    assert main(["rollout", str(scenario), "--out", str(out), "--video", str(video)]) == 0
    assert np.load(out)["qpos"][-1, 0] > 0.5
    assert video.stat().st_size > 10_000


def test_rollout_writes_a_fall_and_exits_1(scenario, tmp_path):
    """A run that ends in a fall is still written."""
    scenario.write_text("duration: 5\nevents: [{t: 0.5, push: [0, 8]}]")
    out = tmp_path / "run.npz"
    assert main(["rollout", str(scenario), "--out", str(out)]) == 1
    assert len(np.load(out)["qpos"]) < 250


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("rollout missing.yaml --out run.npz", "missing.yaml"),
        ("rollout scenario.yaml --out run.npz --model missing.onnx", "missing.onnx"),
        ("sim --tracker magic", "magic"),
        ("sim --params-file scenario.yaml", "ros__parameters"),
        ("sim -p max_forward=1", "NODE:NAME:=VALUE"),
    ],
)
def test_bad_input_exits_2(arguments, cause, scenario, monkeypatch, capsys):
    """Bad input gives status 2 and one line that names the cause."""
    monkeypatch.chdir(scenario.parent)
    assert main(arguments.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_a_missing_part_has_a_remedy(monkeypatch, capsys):
    """Without ROS, `sim` says how to get it."""
    monkeypatch.setitem(sys.modules, "rclpy", None)
    monkeypatch.delitem(sys.modules, "motionbricks_bringup.supervisor", raising=False)
    assert main(["sim"]) == 2
    assert "source ROS 2" in capsys.readouterr().err
