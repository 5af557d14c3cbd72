"""The view's node and the demo, spoken to as the page does, but without a browser."""

import json
import os
import pty
import re
import signal
import sys
from contextlib import contextmanager

import imageio_ffmpeg
import pytest
from geometry_msgs.msg import Twist
from motionbricks_msgs.msg import BridgeState
from std_srvs.srv import Trigger
from websockets.sync.client import connect

from g1_model import ros
from motionbricks_bringup import cli, stack, supervisor


class Controls:
    """A page's controls, with W held or not."""

    def __init__(self, socket):
        self.socket, self.status, self.forward = socket, {}, 0

    def answer(self):
        self.status = json.loads(self.socket.recv(90))
        keys = {"direction": [self.forward, 0, 0], "fast": False, "seen": self.status["time"]}
        self.socket.send(json.dumps(keys))

    def was_told(self, text):
        return any(text in notice for notice in self.status.get("notices", []))


@contextmanager
def controls_of(domain):
    domain.until(lambda: re.search(r"The view is at \S+\n", domain.output))
    host = re.search(r"The view is at http://(127\.0\.0\.1:\d+)/", domain.output)[1]
    with connect(f"ws://{host}/controls", origin=f"http://{host}", proxy=None) as socket:
        yield Controls(socket)


@pytest.mark.parametrize(("drive", "ending"), [(False, signal.SIGINT), (True, signal.SIGHUP)])
def test_beside_a_real_robot(domain, drive, ending):
    """Stop always reaches its bridge, and keys only with --drive. They end with a zero."""
    node, stops = domain.node, []
    states = node.create_publisher(BridgeState, "motionbricks/state", ros.LATCHED)
    node.create_timer(0.2, lambda: states.publish(BridgeState(state="tracking", armed=True)))
    node.create_service(Trigger, "motionbricks/stop", lambda _, reply: stops.append(1) or reply)
    speeds = []
    node.create_subscription(Twist, "cmd_vel", lambda twist: speeds.append(twist.linear.x), 100)
    view = domain.command("view", *["--drive"] * drive)
    with controls_of(domain) as page:

        def press(name):
            page.socket.send(json.dumps({"press": name}))
            page.answer()

        domain.until(lambda: page.status.get("robot") == "Real robot", page.answer)
        domain.until(lambda: stops, lambda: press("stop"))
        page.forward = 1
        if drive:
            domain.until(lambda: speeds[-3:] == [0.7] * 3, page.answer)
        else:
            domain.until(lambda: page.was_told("only watches and stops"), page.answer)
            assert node.count_publishers("cmd_vel") == 0
            press("emergency_stop")  # This stand-in has no such service.
            domain.until(lambda: page.was_told("Emergency stop: THE BRIDGE HAS NOT"), page.answer)
        view.send_signal(ending)
        domain.until(lambda: view.poll() is not None and speeds[-1:] == [0.0] * drive)
    assert view.returncode == 0
    assert "Traceback" not in domain.output


@pytest.mark.parametrize("command", ["view", "record"])
def test_a_tool_joins_the_robots_dds(monkeypatch, tmp_path, command):
    """Its node gets the settings that `robot` has under the same --interface."""
    seen = {}
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(stack, "check_cyclone", lambda: None)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(ros, "run_node", lambda _: seen.update(os.environ))
    cli.main([command, "--interface", "lo"])
    assert seen.items() >= stack.robot_environment("lo", stand_in=False).items()


def test_an_unattended_demo_films_a_tour(domain, tmp_path):
    """It walks the robot through the nodes, says where its video is, and ends."""
    video = tmp_path / "demo.mp4"
    # Drawing in software takes most of the time, so this film has few frames.
    program = "import g1_sim.video as v; v.VIDEO_FPS = 2.0; import motionbricks_bringup.__main__"
    demo = domain.start("-c", program, "demo", "--video", video)
    domain.until(lambda: max((root[0] for root in domain.roots), default=0) > 1.5)
    domain.until(lambda: "Drawing" in domain.output)
    domain.until(lambda: demo.poll() is not None)
    assert demo.returncode == 0
    assert "Traceback" not in domain.output
    assert f"Wrote {video}" in domain.output
    assert imageio_ffmpeg.count_frames_and_secs(video)[1] > 9


def test_the_tour_gives_way_to_a_browser(domain, tmp_path):
    """Once the view is opened the robot stands, and the demo goes on."""
    demo = domain.command("demo", "--tracker", "none", "--video", tmp_path / "demo.mp4")
    with controls_of(domain):
        domain.until(lambda: "the robot is yours" in domain.output and domain.roots)
    domain.assert_stands_still(settling=2.5)
    assert demo.poll() is None


@pytest.mark.parametrize(
    ("display", "flags", "added"),
    [("", [], "viewer"), (":0", [], "viewer"), (":0", ["--headless"], "tour")],
)
def test_a_demo_in_a_terminal_waits_for_its_user(monkeypatch, display, flags, added):
    """It opens a browser if it can, says how to get there if not, and films only on request."""
    started = []
    monkeypatch.setattr(os, "environ", {**os.environ, "DISPLAY": display, "WAYLAND_DISPLAY": ""})
    monkeypatch.setattr(supervisor, "supervise", started.extend)
    screen, terminal = pty.openpty()
    with open(terminal, "w") as output, open(screen, "rb", buffering=0) as shown:  # noqa: PTH123
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", output)
            cli.main(["demo", "--tracker", "none", *flags])
        print("the end", file=output, flush=True)
        text = b""
        while b"the end" not in text:
            text += shown.read(4096)
    (node,) = (node for node in started if node.name in ("viewer", "tour"))
    assert node.name == added
    assert node.parameters.get("browser", False) == bool(display and not flags)
    assert (b"ssh -L" in text) == (not display)
