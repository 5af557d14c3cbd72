"""How a replay compares with its recording, and a scenario file that repeats it."""

from dataclasses import fields
from pathlib import Path

import numpy as np
import yaml

from g1_model.files import replacing
from g1_model.motion import Motion
from g1_model.pose import ground_pose, interpolate, wrap_angle
from motionbricks_scenarios.recording import Recording
from motionbricks_scenarios.run import Run
from motionbricks_scenarios.scenario import FORMAT_VERSION, Scenario


def comparison(recording: Recording, run: Run) -> str:
    """A line each for path and joints: how far the simulated robot was from the recorded one."""
    path, joints = (rows[rows[:, 0] <= run.duration] for rows in (recording.path, recording.joints))
    lines = ["path: the bag has no odom to compare with"]
    if len(path):
        gap = ground_pose(interpolate(run.qpos, path[:, 0] * run.fps)) - path[:, 1:]
        apart, turned = np.hypot(*gap[:, :2].T), np.abs(wrap_angle(gap[:, 2]))
        lines = [
            f"path: {apart.mean():.3f} m from the recorded one on average, at most "
            f"{apart.max():.3f} m (at {path[apart.argmax(), 0]:.1f} s) and {turned.max():.3f} rad"
        ]
    if len(joints):
        gap = interpolate(run.qpos, joints[:, 0] * run.fps)[:, 7:] - joints[:, 1:]
        lines.append(f"joints: {np.abs(gap).mean():.3f} rad from the recorded ones on average")
    return "\n".join(lines)


def write_scenario(scenario: Scenario, path: Path) -> None:
    """Write what `Scenario.load` reads, with default expectations. Clips are saved beside it."""
    events = []
    for index, event in enumerate(scenario.events):
        entry = {field.name: getattr(event, field.name) for field in fields(event)}
        if event.play:
            entry["play"] = f"{path.stem}-clip-{index}.npz"
            Motion(event.play.qpos).save(path.with_name(entry["play"]))
        events.append({name: _plain(value) for name, value in entry.items() if value is not None})
    objects = {
        prop.name: {"type": prop.type.name}
        | {name: _plain(getattr(prop, name)) for name in ("pose", "size", "z")}
        for prop in scenario.objects
    }
    document: dict[str, object] = {"version": FORMAT_VERSION}
    document |= {name: _plain(getattr(scenario, name)) for name in ("duration", "start", "delay")}
    document |= {"objects": objects, "events": events} if objects else {"events": events}
    with replacing(path) as partial:
        text = yaml.safe_dump(document, sort_keys=False, default_flow_style=None, width=100)
        partial.write_text(text, encoding="utf-8")


def _plain(value: object) -> object:
    return value if isinstance(value, str) else np.round(value, 4).tolist()  # type: ignore[call-overload]
