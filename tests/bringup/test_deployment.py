"""The files in docker/, which CI cannot build, agree with the project."""

import argparse
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import yaml

from g1_tracking_bridge.robot_node import MAX_LET_GO_AFTER
from motionbricks_bringup.commands import robot

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]


def test_what_the_images_run_exists():
    for service in SERVICES.values():
        text = (ROOT / service["build"]["dockerfile"]).read_text()
        scripts = re.findall(r"/opt/motionbricks/(\S+\.sh)", text)
        assert [os.access(ROOT / script, os.X_OK) for script in scripts] == [True, True]
    folders = re.search("--base-paths (.*)", (ROOT / "docker/install.sh").read_text())[1].split()
    unitree = {f"ros_wheel/{path.name}" for path in ROOT.glob("ros_wheel/unitree_*")}
    assert set(folders) == {"src", *unitree}


def test_the_robots_command_parses_and_is_given_time_to_end():
    service, parser = SERVICES["robot"], argparse.ArgumentParser()
    words = shlex.split(re.sub(r"\$\{\w+:-(\w*)\}", r"\1", service["command"]))
    robot.add_arguments(parser)
    assert words[:2] == ["motionbricks", "robot"]
    assert parser.parse_args(words[2:]).interface == "eth0"
    assert 60 * int(service["stop_grace_period"].removesuffix("m")) > MAX_LET_GO_AFTER + 60


def test_the_entry_point_becomes_its_command(tmp_path):
    """Otherwise Docker's SIGTERM would not reach the stack."""
    for name in ("install/setup.bash", ".venv/bin/activate"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("export SOURCED=x$SOURCED")
    (tmp_path / "docker").mkdir()
    (script := tmp_path / "docker/entrypoint.sh").symlink_to(ROOT / "docker/entrypoint.sh")
    process = subprocess.Popen([script, "sh", "-c", "echo $$ $SOURCED"], stdout=subprocess.PIPE)
    assert process.communicate()[0].decode().split() == [str(process.pid), "xx"]


def test_the_bridge_loads_no_heavy_library_and_reports_to_nobody():
    """Its memory budget has no room for these, and ONNX Runtime's telemetry is on by default."""
    script = """import os, sys, g1_tracking_bridge.robot_node
print(*{"mujoco", "numba", "scipy.spatial", "torch"} & set(sys.modules))
print(os.environ["ORT_DISABLE_TELEMETRY"])"""
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output.split() == ["1"]
