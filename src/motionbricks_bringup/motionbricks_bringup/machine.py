"""Checks of the computer that drives a robot. Each returns a finding, or raises with the remedy."""

import json
import re
import shutil
import subprocess
from ipaddress import ip_address, ip_network

from g1_model.errors import InputError, MotionBricksError, UnknownNameError

ROBOT_NETWORK = ip_network("192.168.123.0/24")


def network(interface: str) -> str:
    """That `interface`, or with "" any, is up on the robot's network. Nothing is sent."""
    links = {link["ifname"]: link for link in json.loads(_output("ip", "-json", "address"))}
    if interface and interface not in links:
        raise UnknownNameError("network interface", interface, links)
    wired = {
        name: entry["local"]
        for name, link in links.items()
        for entry in link["addr_info"]
        if ip_address(entry["local"]) in ROBOT_NETWORK
    }
    name = interface or next(iter(wired), "")
    if name not in wired:
        adding = f"sudo ip address add {ROBOT_NETWORK[222]}/24 dev {name or 'NAME'}"
        remedy = (
            f"use --interface {next(iter(wired))}" if wired else f"give it a free one: {adding}"
        )
        raise InputError(f"{name or 'the computer'} has no address in {ROBOT_NETWORK}; {remedy}")
    if "LOWER_UP" not in links[name]["flags"]:
        raise InputError(f"{name} has no link; check the cable, and: sudo ip link set {name} up")
    return f"{name} is up at {wired[name]}"


def power_mode() -> str:
    """That a Jetson runs with all of its cores and its full power."""
    if not shutil.which("nvpmodel"):
        raise InputError("no nvpmodel, so this is not a Jetson; in a container, ask the host")
    answer = _output("nvpmodel", "-q")
    if not (mode := re.search(r"Power Mode: *(\S+)", answer)):
        raise MotionBricksError(f"nvpmodel names no power mode: {answer.strip()}")
    if not mode[1].startswith("MAXN"):
        raise InputError(f"the mode is {mode[1]}; run: sudo nvpmodel -m 0 && sudo jetson_clocks")
    return mode[1]


def _output(*command: str) -> str:
    try:
        return subprocess.run(
            command, capture_output=True, text=True, timeout=30, check=True
        ).stdout
    except (OSError, subprocess.SubprocessError) as error:
        raise MotionBricksError(f"cannot run {command[0]}: {error}") from error
