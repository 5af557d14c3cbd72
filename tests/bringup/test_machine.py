"""The doctor's checks of a robot's computer, on stand-ins for its programs."""

import json
import os

import pytest

from g1_model.errors import MotionBricksError
from motionbricks_bringup import machine

UP, DOWN = ["UP", "LOWER_UP"], ["NO-CARRIER", "UP"]


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Makes a program that prints a text. No other is on the path."""
    monkeypatch.setenv("PATH", str(tmp_path))

    def make(name, text):
        (tmp_path / name).write_text(f"#!/bin/sh\necho '{text}'")
        (tmp_path / name).chmod(0o755)

    return make


def links(**interfaces):
    return json.dumps(
        [
            {"ifname": name, "flags": flags, "addr_info": [{"local": x} for x in addresses]}
            for name, (flags, *addresses) in interfaces.items()
        ]
    )


def test_the_robots_network_is_found_among_others(program):
    program("ip", links(wlan0=(UP, "10.0.0.2"), eth0=(UP, "fe80::1", "192.168.123.164")))
    assert machine.network("") == machine.network("eth0") == "eth0 is up at 192.168.123.164"


@pytest.mark.parametrize(
    ("eth0", "interface", "remedy"),
    [
        ((UP, "192.168.123.164"), "wlan0", "use --interface eth0"),
        ((UP, "192.168.123.164"), "eth1", "choose from eth0, wlan0"),
        ((UP,), "eth0", "sudo ip address add 192.168.123.222/24 dev eth0"),
        ((DOWN, "192.168.123.164"), "eth0", "check the cable"),
    ],
)
def test_a_network_fault_has_its_remedy(program, eth0, interface, remedy):
    program("ip", links(wlan0=(UP, "10.0.0.2"), eth0=eth0))
    with pytest.raises(MotionBricksError, match=remedy):
        machine.network(interface)


def test_only_full_power_passes(program):
    with pytest.raises(MotionBricksError, match="not a Jetson"):
        machine.power_mode()
    program("nvpmodel", f"NV Power Mode: 15W{os.linesep}2")
    with pytest.raises(MotionBricksError, match="15W; run: sudo nvpmodel -m 0"):
        machine.power_mode()
    program("nvpmodel", f"NV Power Mode: MAXN_SUPER{os.linesep}0")
    assert machine.power_mode() == "MAXN_SUPER"
