"""A few of `motionbricks soak`'s faults. These run in simulated time."""

import re

FAULTS = ("planner_frozen", "nan_references", "dropped_references", "clock_jumps", "reversals")


def test_the_robot_stays_up(domain, tmp_path):
    """Real planner and bridge processes come through each, under physics."""
    soak = domain.command("soak", *FAULTS, "--seeds", 1, "--log", tmp_path / "nodes.log")
    domain.until(lambda: soak.poll() is not None)
    assert soak.returncode == 0, domain.output
    assert tuple(re.findall(r"^ok +(\w+)", domain.output, re.MULTILINE)) == FAULTS
    assert "is not finite" in (tmp_path / "nodes.log").read_text()
