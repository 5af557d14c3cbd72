"""Trackers from other packages, found through their metadata."""

import re
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from g1_model.errors import InputError
from g1_model.robot import STANCE_JOINTS
from g1_model.unitree import LowCmd
from g1_sim import Simulator
from g1_tracking_bridge import PERIOD, Bridge, load_tracker
from g1_tracking_bridge.trackers.builtin import Builtin

PAGE = (Path(__file__).parents[2] / "docs/trackers.md").read_text()
MODULE = re.search(r"```python\n(# my_tracker.py\n.*?)```", PAGE, re.DOTALL)[1]
GROUP, ENTRY = re.search(r'\[project.entry-points."(.*)"\]\n(.*)', PAGE).groups()
FLAWED = """
from g1_tracking_bridge.trackers import Envelope, SonicLink
from g1_tracking_bridge.trackers.playback import Playback
from g1_tracking_bridge.trackers.sonic_stream import SonicStream

def make(flaw):
    tracker = Playback()
    tracker.envelope = Envelope(1, 1, 1, -1)
    return {"type": "text", "envelope": tracker, "stream": SonicStream(SonicLink("", ""))}[flaw]
"""


@pytest.fixture(autouse=True)
def package(tmp_path, monkeypatch):
    """The manual's plug-in, and some that are wrong."""
    (tmp_path / "my_tracker.py").write_text(MODULE)
    (tmp_path / "flawed.py").write_text(FLAWED)
    metadata = tmp_path / "my_tracker-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: my-tracker\nVersion: 1.0\n")
    entries = [ENTRY.replace('"', ""), "flawed = flawed:make", "gone = gone:x", "builtin = gone:x"]
    (metadata / "entry_points.txt").write_text("\n".join([f"[{GROUP}]", *entries]))
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in ("my_tracker", "flawed"):
        sys.modules.pop(name, None)


def test_the_manuals_plug_in_drives_the_motors(tmp_path):
    """Its network here gives a constant action."""
    zeros, ones = ",".join(["0"] * 29), ",".join(["0.4"] * 29)
    network = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["" : 17]>
        g (float[1,153] obs) => (float[1,29] action)
        <int64[29] at = {{{zeros}}}, float[29] zero = {{{zeros}}}, float[29] bias = {{{ones}}}> {{
            some = Gather<axis = 1>(obs, at)  none = Mul(some, zero)  action = Add(none, bias)
        }}"""
    )
    onnx.save(network, tmp_path / "policy.onnx")
    bridge = Bridge(load_tracker(f"mine:{tmp_path / 'policy.onnx'}"))
    command = LowCmd.from_bytes(bridge.tick(Simulator().low_state(), PERIOD))
    assert np.allclose(command.q, STANCE_JOINTS + 0.1, atol=1e-5) and command.kp.min() > 0


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("mine:no/such.onnx", r"'mine' \(my_tracker:MyTracker\).*no/such.onnx"),
        ("gone", "No module named 'gone'"),
        ("flawed:type", "made a str; expected a Tracker"),
        ("flawed:envelope", "expected positive limits"),
        ("flawed:stream", "cannot be simulated"),
        ("flawed", "KeyError"),
        ("mien", "choose from builtin, .*mine, none"),
    ],
)
def test_a_plug_in_that_cannot_be_used_is_named(spec, cause):
    with pytest.raises(InputError, match=cause):
        load_tracker(spec)


def test_a_plug_in_cannot_replace_a_tracker_of_ours():
    assert isinstance(load_tracker("builtin"), Builtin)
