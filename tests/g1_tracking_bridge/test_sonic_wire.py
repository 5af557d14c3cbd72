"""SONIC's bytes and merge rules, against vectors from NVIDIA's own packer and merger."""

import hashlib
import json
import socket
import time
from contextlib import closing

import msgpack
import numpy as np
import pytest
import zmq

from g1_model.errors import InputError
from g1_model.kinematics import standing_pose
from g1_model.reference import Reference
from g1_model.unitree import LowState
from g1_tracking_bridge.trackers import SonicLink, load_tracker, sonic_rows, sonic_wire
from g1_tracking_bridge.trackers.sonic_stand_in import StandIn, Window

# Each joint's place in IsaacLab's order, from SONIC's joint table.
PLACES = [0, 3, 6, 9, 13, 17, 1, 4, 7, 10, 14, 18, 2, 5, 8, 11, 15, 19, 21, 23, 25, 27]
PLACES += [12, 16, 20, 22, 24, 26, 28]
UPRIGHT = np.array([1.0, 0, 0, 0])


def test_messages_are_byte_exact():
    joints = (np.arange(58) / 64).reshape(2, 29)[:, PLACES]
    pose = sonic_wire.pose_message(7, sonic_wire.Rows(joints, 0 * joints, np.tile(UPRIGHT, (2, 1))))
    command = sonic_wire.command_message(start=True, planner=True)
    assert [
        hashlib.sha256(data).hexdigest() for data in (b"pose" + pose, b"command" + command)
    ] == [
        "d9978ee16db5a058584044d862c33c1e95695a54ddb1e52ee376ff66ff63eb85",
        "d5df9f449f0261272567afcd3c9ecfaf2884cddce8b2af1bfb5ebd9ce5cfbf15",
    ]


@pytest.mark.parametrize(
    ("shapes", "value"),
    [([(2, 29), (2, 29), (2, 4)], np.nan), ([(2, 29), (3, 29), (2, 4)], 0), ([(2, 23)] * 3, 0)],
)
def test_bad_rows_are_never_packed(shapes, value):
    with pytest.raises(InputError):
        sonic_wire.pose_message(0, sonic_wire.Rows(*(np.full(shape, value) for shape in shapes)))


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\xc1",
        msgpack.packb([1]),
        msgpack.packb({"body_q_target": [0.0] * 29}),
        msgpack.packb({"body_q_target": ["x"] * 29, "motor_temperature": [0.0] * 58}),
    ],
)
def test_bad_feedback_is_refused(data):
    with pytest.raises(InputError):
        sonic_wire.Report.from_bytes(data)


def test_a_row_gives_its_number_back():
    """The mark survives FP32 at any angle, is too small to matter, and is not seen in others."""
    joints = np.random.default_rng(0).uniform(-1.7, 1.7, (600, 29))
    joints[:50] = 0
    marked = sonic_rows.numbered(sonic_wire.Rows(joints, joints, joints), 10**6).joints
    assert np.abs(marked - joints).max() < 2e-4
    echoed = marked.astype(np.float32).astype(float)
    numbers = [
        sonic_rows.row_number(row, 10**6 + k + 200 - k % 400) for k, row in enumerate(echoed)
    ]
    assert numbers == list(range(10**6, 10**6 + 600))
    assert all(sonic_rows.row_number(row, 0) is None for row in joints)


@pytest.mark.parametrize(
    ("chunk", "expected"),  # Whether it resets; the window's start and length; the cursor.
    [
        ((10, 69), (False, 5, 65, 10)),
        ((60, 69), (False, 5, 65, 10)),
        ((2, 61), (False, 2, 60, 10)),
        ((0, 59), (True, 0, 60, 0)),
        ((0, 69), (True, 0, 70, 0)),
        ((10, 59), (True, 10, 50, 10)),
        ((10, 57), (True, 10, 48, 10)),
        ((61, 120), (True, 61, 60, 61)),
    ],
)
def test_the_stand_in_merges_as_sonic_does(chunk, expected):
    window = Window()
    assert window.merge(0, np.arange(60))
    for _ in range(10):
        window.advance()
    reset = window.merge(chunk[0], np.arange(chunk[0], chunk[1] + 1))
    assert (reset, window.start, len(window.rows), window.cursor) == expected
    assert window.rows.tolist() == list(range(window.start, chunk[1] + 1))


@pytest.mark.parametrize(
    ("rows", "lost", "lag"),
    [(1, 0, 47), (10, 0, 38), (46, 0, 2), (47, 0, 1), (48, 0, 0), (48, 15, 15), (64, 15, 0)],
)
def test_the_stand_in_lags_as_sonic_does(rows, lost, lag):
    window = Window()
    for tick in range(500):
        if not 100 <= tick < 100 + lost:
            window.merge(tick, np.zeros(rows))
        window.advance()
    assert 500 - window.cursor == lag


@pytest.fixture
def link():
    """Two free ports on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return SonicLink(*(f"tcp://127.0.0.1:{server.getsockname()[1]}" for server in (a, b)))


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_a_plain_zmq_peer_is_checked_started_streamed_to_and_stopped(link):
    """Over TCP, against sockets and a parser that share no code with the tracker."""
    pose = standing_pose()
    pose[7:] = np.arange(29) / 100
    state = LowState(5, 0, UPRIGHT, *np.zeros((3, 3)), *np.zeros((3, 29)))
    tracker = load_tracker("sonic", link)
    tracker.open()
    with closing(tracker), zmq.Context() as context, context.socket(zmq.SUB) as inbox:
        inbox.rcvtimeo, inbox.linger = 60_000, 0
        assert "not connected" in tracker.feedback(0).problem
        inbox.connect(link.stream)
        inbox.subscribe(b"pose")
        wait_for(lambda: "--input-type zmq_manager" in tracker.feedback(0).problem)
        inbox.subscribe(b"command")
        wait_for(lambda: "not heard" in tracker.feedback(0).problem)
        with context.socket(zmq.PUB) as outbox:
            outbox.linger = 0
            outbox.bind(link.feedback)
            wait_for(lambda: outbox.send(b"robot_config\x80") or not tracker.feedback(0).problem)
            tracker.follow(Reference(0, np.array([pose, pose]), np.ones((2, 4))))
            tracker.start(0)
            assert tracker.command(state, np.zeros(3), 0) is None
            assert inbox.recv()[7 + 1280 :] == bytes([1, 0, 1])
            heat = [30.0] * 58
            heat[2 * 5 + 1] = 91.0
            report = {"body_q_target": [0.0] * 29, "motor_temperature": heat, "index": 1}
            outbox.send(b"g1_debug" + msgpack.packb(report))
            wait_for(lambda: tracker.feedback(0).values.get("sonic_temperature_c") == 91)
        assert tracker.feedback(0).values["sonic_hottest_motor"] == "left_ankle_roll_joint"
        tracker.feedback(0.06)
        tracker.command(state, np.zeros(3), 0.12)
        assert inbox.recv()[7 + 1280 :] == bytes([0, 0, 0])
        (data,) = inbox.recv_multipart()
        count = json.loads(data[4:1284].rstrip(b"\0"))["fields"][0]["shape"][0]
        assert data[:4] == b"pose" and count >= 64 and len(data) == 1284 + count * (62 * 4 + 8)
        assert np.allclose(np.frombuffer(data, "<f4", 29, 1284)[PLACES], pose[7:], atol=2e-4)
        tracker.damp()
        assert inbox.recv()[7 + 1280 :] == bytes([0, 1, 0])


def test_a_second_sender_is_refused_the_port_and_later_can_damp(link):
    """That is how the watchdog reaches a SONIC whose bridge has died."""
    first, second = load_tracker("sonic", link), load_tracker("sonic", link)
    first.open()
    with closing(first), pytest.raises(InputError, match=f"{link.stream}: Address already in use"):
        second.open()
    second.open()
    with closing(second), closing(StandIn(link)) as receiver:
        state = LowState(5, 0, UPRIGHT, *np.zeros((3, 3)), *np.zeros((3, 29)))
        wait_for(lambda: second.damp() or not np.any(receiver.step(state).kp))
        assert receiver.stopped and not receiver.started


@pytest.mark.parametrize("address", ["", "6000", "tcp://127.0.0.1", "127.0.0.1:0", "127.0.0.1:1e3"])
def test_a_bad_address_is_named(link, address):
    with pytest.raises(InputError, match="is not tcp://HOST:PORT"):
        load_tracker("sonic", SonicLink(address, link.feedback)).open()


def test_a_simulation_has_no_way_out_of_its_process(monkeypatch):
    """Its stream cannot reach a real SONIC, on whatever port that listens."""
    endpoints = []
    for method in ("bind", "connect"):
        monkeypatch.setattr(zmq.Socket, method, lambda _, endpoint: endpoints.append(endpoint))
    assert "stand-in" in load_tracker("sonic").label
    assert len(endpoints) == 4 and all(name.startswith("inproc://") for name in endpoints)


def test_hardware_defaults_to_loopback_and_refuses_playback(link):
    assert SonicLink() == SonicLink("tcp://127.0.0.1:5556", "tcp://127.0.0.1:5557")
    with pytest.raises(InputError, match="cannot run a real robot"):
        load_tracker("none", link)
