"""Bags as they are written, and as `replay` reads them. No ROS graph is needed."""

import os
import shutil
from copy import deepcopy
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from motionbricks_msgs.msg import BridgeState, Command
from rclpy.serialization import serialize_message
from rosbags.highlevel import AnyReader
from std_msgs.msg import Int32

from g1_model import ros
from g1_model.errors import InputError
from g1_model.objects.layouts import parse_props
from motionbricks_bringup import bag as bag_module
from motionbricks_bringup.bag import BagWriter
from motionbricks_bringup.cli import main
from motionbricks_bringup.recorder import _TYPES, TOPICS, describe
from motionbricks_planner.ros_command import COMMAND_TOPIC, CommandLog
from motionbricks_scenarios import Event, Scenario, rollout
from motionbricks_scenarios.recording import read_recording
from motionbricks_scenarios.replay import write_scenario

COUNTER = describe("/counter", "std_msgs/msg/Int32")


def numbered(*numbers):
    return [(COUNTER, 10**9 + number, serialize_message(Int32(data=number))) for number in numbers]


def numbers_in(folder):
    with AnyReader([folder]) as reader:
        found = [reader.deserialize(data, c.msgtype).data for c, _, data in reader.messages()]
        assert reader.message_count == len(found) == reader.duration
    return found


def test_a_bag_is_whole_at_every_step(tmp_path, monkeypatch):
    """A copy made at each wait for the disk, as a kill would leave it, has no gap or repeat."""
    copies = []

    def copy(descriptor):
        copies.append(shutil.copytree(tmp_path / "bag", tmp_path / f"copy{len(copies)}"))

    monkeypatch.setattr(bag_module, "FLUSHES_PER_FILE", 2)
    bag = BagWriter(tmp_path / "bag")
    bag.flush(numbered(0, 1))
    monkeypatch.setattr(os, "fsync", copy)
    bag.flush(numbered(2, 3))
    bag.flush([])
    bag.flush(numbered(4))
    bag.close()
    found = [numbers_in(folder) for folder in [*copies, tmp_path / "bag"]]
    assert all(numbers == list(range(len(numbers))) for numbers in found)
    assert {len(numbers) for numbers in found} == {2, 4, 5} and found == sorted(found)
    files = sorted(file.name for file in (tmp_path / "bag").iterdir())
    assert files == ["metadata.yaml", "part_0000.mcap", "part_0001.mcap"]


def test_a_full_disk_or_a_second_recorder_loses_nothing(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    bag = BagWriter(tmp_path / "bag")
    bag.flush(numbered(0))
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(InputError, match="No space"):
        bag.flush(numbered(1))
    with pytest.raises(InputError, match="File exists"):
        BagWriter(tmp_path / "bag")
    assert numbers_in(tmp_path / "bag") == [0]


def as_sent(message):
    """`serialize_message` adds spare bytes after an empty array of doubles. The wire has none."""
    if not isinstance(message, Command):
        return serialize_message(message)
    fields = {name: getattr(message, name) for name in message.get_fields_and_field_types()}
    plain = SimpleNamespace(**fields | {"goal": np.array(message.goal)})
    return _TYPES.serialize_cdr(plain, TOPICS[COMMAND_TOPIC])


def write_bag(folder, messages):
    """A bag of (topic, message), in a namespace."""
    topics = {name: describe(f"/g1/{name}", TOPICS[name]) for name, _ in messages}
    bag = BagWriter(folder)
    bag.flush([(topics[n], i + 1, as_sent(m)) for i, (n, m) in enumerate(messages)])
    bag.close()
    return folder


def ticks(times, forward):
    messages = [Command(style="walk", velocity=[forward, 0.0, 0.0]) for _ in times]
    for message, time in zip(messages, times, strict=True):
        message.header.stamp = ros.to_stamp(1.8e9 + time)
    return [(COMMAND_TOPIC, message) for message in messages]


def test_stalls_and_clock_jumps_stop_the_replayed_robot(tmp_path):
    """The times are a real robot's: from 1970, and a little uneven."""
    state = BridgeState(state="stopping", reason="the references stopped", tracker_spec="wbc:/a")
    messages = [*ticks([0], 0.0), *ticks([0.103, 0.198], 0.5), (ros.STATE_TOPIC, state)]
    messages += ticks([2.2, 2.3, -500, -499.9, 1e6, 1e6 + 0.1], 0.5)
    bag = write_bag(tmp_path / "bag", messages)
    recording = read_recording(bag)
    found = [(event.t, event.velocity[0]) for event in recording.scenario.events]
    assert found == [(0.1, 0.5), (0.3, 0), (2.2, 0.5), (2.4, 0), (2.8, 0.5), (3, 0), (3.4, 0.5)]
    assert recording.notes[:3] == (
        "0.2 s: the bridge was stopping: the references stopped",
        "0.2 s: the planner was silent for 2.0 s",
        "2.3 s: the clock jumped -502.3 s",
    )
    part = read_recording(bag, 2.2, 2.5)
    assert part.scenario.duration == 0.3 and "under way" in part.notes[0]
    assert part.scenario.events[0] == Event(0, velocity=(0.5, 0, 0))
    assert main(["replay", str(bag)]) == 2  # A bag does not choose a file to load.


def test_interactions_and_objects_are_replayed(tmp_path):
    """What the planner logs of sitting down and standing up gives the same run again."""
    messages, logs = [], []

    def create_publisher(kind, topic, qos):
        return SimpleNamespace(
            publish=lambda message: messages.append((topic, deepcopy(message))),
            get_subscription_count=lambda: 1,
        )

    def log(stack, now):
        if not logs:
            node = SimpleNamespace(create_publisher=create_publisher)
            logs.append(CommandLog(node, stack.planner, "odom"))
        logs[0].publish(now)
        return len(stack.interactions) == 2 and not stack.planner.objects.interaction

    chair = parse_props({"seat": {"type": "chair", "pose": [-0.9, 0, 0], "z": 0.34}})
    events = (Event(0, interact="seat"), Event(0, release="seat"))
    run = rollout(Scenario(40, events, objects=chair), "none", until=log)
    assert run.qpos[:, 2].min() < 0.55 and not run.faults
    recorded = read_recording(write_bag(tmp_path / "bag", messages)).scenario
    write_scenario(replace(recorded, delay=0.02), tmp_path / "again.yaml")
    again = Scenario.load(tmp_path / "again.yaml")
    assert [event.interact or event.release for event in again.events].count("seat") == 2
    assert np.abs(rollout(again, "none").qpos - run.qpos).max() < 0.02


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("replay absent", "cannot read absent"),
        ("replay cut", "cannot read cut"),
        ("replay other", "0 topics called motionbricks/command"),
        ("replay bag --start 5", "nothing to replay"),
        ("replay bag --start nan", "no stretch of time"),
        ("record bag", "File exists"),
        ("record new --duration 0", "--duration is 0"),
        ("record new --topic a//b", "not a topic's name"),
    ],
)
def test_bad_input_exits_2(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(write_bag(tmp_path / "bag", ticks([0, 0.1], 0.0)), "cut")
    os.truncate("cut/part_0000.mcap", 300)
    write_bag(tmp_path / "other", [(ros.STATE_TOPIC, BridgeState())])
    assert main(arguments.split()) == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "new").exists()
