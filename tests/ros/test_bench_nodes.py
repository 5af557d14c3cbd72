"""The benchmark of the running nodes."""

import json


def test_it_reports_latency_cpu_and_memory(domain):
    process = domain.command("bench", "--json", "--parts", "ros", "--samples", 10, "--seconds", 1)
    assert process.wait(600) == 0, domain.output
    figures = json.loads(domain.output[domain.output.index("{") :])
    assert 0 < figures["cmd_vel_added_ms"]["p50"] <= figures["cmd_vel_ms"]["p50"]
    planner, bridge, both = (
        figures[f"{name}_mb"]["p50"] for name in ("planner", "bridge", "planner_and_bridge")
    )
    assert max(planner, bridge) < both < planner + bridge
    assert figures["planner_and_bridge_cores"]["p99"] > 0 < figures["startup_s"]["p50"]


def test_it_reports_the_link(domain):
    """Under a tracker that writes no LowCmd, it says so."""
    assert domain.command("bench", "--parts", "link", "--tracker", "none").wait(600) == 2
    assert "writes no LowCmd" in domain.output
    process = domain.command("bench", "--json", "--parts", "link", "--seconds", 1)
    assert process.wait(600) == 0, domain.output
    figures = json.loads(domain.output[domain.output.index("{") :])
    assert 0 < figures["link_gap_ms"]["p50"] <= figures["link_gap_ms"]["p99"]
    assert figures["link_gap_ms"]["samples"] > 10 < figures["link_mb"]["p50"]
