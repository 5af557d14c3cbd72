"""Random trials of an interaction, judged from the simulator's state alone."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation
from tqdm import tqdm

from g1_model.arrays import Array
from g1_model.kinematics import sole_points
from g1_model.objects import Mount, ObjectType, Prop, resting
from g1_model.objects.files import shipped_types
from g1_model.objects.prop import all_boxes
from g1_model.pose import in_world
from g1_model.robot import LINK_NAMES
from g1_model.shapes import plan_distances
from g1_sim.model import build_model
from g1_sim.props import Props
from motionbricks_planner import GoalState
from motionbricks_planner.objects.key_poses import target_positions
from motionbricks_scenarios.rollout import rollout
from motionbricks_scenarios.run import Run
from motionbricks_scenarios.scenario import Event, Scenario
from motionbricks_scenarios.stack import Stack

NAME = "it"  # Of the object that a trial uses.
_TIME_LIMIT = 90.0  # s
_STAY = 2.0  # s between the end of an interaction and its release.
_CARRY_VELOCITY = (-0.2, 0.0, 0.6)


@dataclass(frozen=True)
class Sizes:
    """The objects of a trial. Each range is the least and the most, m.

    Attributes:
        z: The height of a fixed object's centre, or of the table under a loose one.
    """

    kind: ObjectType
    length: tuple[float, float]
    width: tuple[float, float]
    height: tuple[float, float]
    z: tuple[float, float] | None = None

    @classmethod
    def around(cls, kind: ObjectType, z: float | None, spread: float) -> "Sizes":
        """A type's own size, and `z` or its own, each give or take the share `spread`."""
        z = kind.z if z is None and kind.mount is Mount.FIXED else z
        length, width, height, heights = (
            (value * (1 - spread), value * (1 + spread)) for value in (*kind.size, z or 0)
        )
        return cls(kind, length, width, height, heights if z else None)


_TYPES = shipped_types()
_BOX = (0.16, 0.32), (0.2, 0.36), (0.18, 0.3)
SHIPPED_TRIALS = {
    "button": Sizes(_TYPES["button"], (0.06, 0.14), (0.06, 0.14), (0.06, 0.14), (0.7, 1.2)),
    "box on a table": Sizes(_TYPES["box"], *_BOX, (0.62, 0.8)),
    "box on the floor": Sizes(_TYPES["box"], *_BOX),
    "chair": Sizes(_TYPES["chair"], (0.35, 0.5), (0.4, 0.55), (0.29, 0.38)),
    "10 cm step": Sizes(_TYPES["step"], (0.4, 1.0), (0.7, 1.2), (0.1, 0.1)),
    "step": Sizes(_TYPES["step"], (0.35, 1.0), (0.7, 1.2), (0.04, 0.18)),
    "bar": Sizes(_TYPES["step"], (0.02, 0.1), (0.7, 1.2), (0.04, 0.16)),
}


def random_scenario(sizes: Sizes, seed: int) -> Scenario:
    """The object 1.2 to 2.2 m away, at any bearing and any yaw."""
    rng = np.random.default_rng(seed)
    kind, size = (
        sizes.kind,
        rng.uniform(*np.transpose([sizes.length, sizes.width, sizes.height])),
    )
    distance, (bearing, yaw) = rng.uniform(1.2, 2.2), rng.uniform(-np.pi, np.pi, 2)
    pose = np.array([distance * np.cos(bearing), distance * np.sin(bearing), yaw])
    z, props = sizes.z and rng.uniform(*sizes.z), []
    if kind.mount is Mount.LOOSE and z:
        # It stands by one of the table's edges, and not quite square to it.
        props.append(Prop.at("table", _TYPES["table"], pose, z=z))
        turn = rng.integers(4) * np.pi / 2
        depth, span = (props[0].size_from(turn) - size)[:2] / 2
        on_top = rng.uniform([0.02 - depth, 0.03 - span, -0.3], [0.1 - depth, span - 0.03, 0.3])
        pose = in_world(pose + [0, 0, turn], on_top)
    prop = Prop.at(NAME, kind, pose, size, z)
    props.append(resting(prop, props) if kind.mount is Mount.LOOSE else prop)
    return Scenario(_TIME_LIMIT, (Event(0.1, interact=NAME),), delay=0.02, objects=tuple(props))


def operator() -> Callable[[Stack, float], bool]:
    """An `until` for `rollout`. It stays or drives off for 2 s, releases, and ends 0.5 s after."""
    busy = 0.0

    def until(stack: Stack, now: float) -> bool:
        nonlocal busy
        objects = stack.planner.objects
        if objects.interaction or now < 0.5:
            busy = now
        elif not objects.engaged_with or len(stack.interactions) > 1:
            return now > busy + 0.5
        elif now > busy + _STAY:
            stack.apply(Event(now, release=NAME), now)
        elif objects.grasped:
            stack.apply(Event(now, velocity=_CARRY_VELOCITY), now)
        return False

    return until


def trials(
    sizes: Sizes, count: int, tracker: str, model: Path | None = None, first_seed: int = 0
) -> Iterator[Run]:
    """So many runs. Uses that have not been validated under the tracker are tried too."""
    seeds = range(first_seed, first_seed + count)
    for seed in tqdm(seeds, sizes.kind.name, unit="trial", leave=False, disable=None):
        scenario = random_scenario(sizes, seed)
        yield rollout(scenario, tracker, seed, model, unvalidated=True, until=operator())


def summary(runs: Iterable[Run]) -> dict[str, float]:
    """How many trials succeeded, fell and met their hard keyframes, and their worst figures."""
    rows = [figures(run) for run in runs]
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return {
        "trials": len(rows),
        "succeeded": columns["succeeded"].sum(),
        "fell": columns["fell"].sum(),
        "keyframes_within_2_cm": (columns["succeeded"] & (columns["keyframe_cm"] <= 2)).sum(),
        **{f"worst_{x}": columns[x].max() for x in ("keyframe_cm", "skate_cm_s", "intrusion_cm")},
        "mean_seconds": columns["seconds"].mean(),
    }


def figures(run: Run) -> dict[str, float]:
    """Whether a trial succeeded, its worst hard keyframe, its skate and its deepest intrusion."""
    assert run.scenery
    misses = [0.0]
    for mark in (mark for done in run.interactions for mark in done.marks if mark.hard):
        found = target_positions(run.qpos[min(round(mark.time * run.fps), len(run.qpos) - 1)])
        misses += [float(np.linalg.norm(found[name] - x)) for name, x in mark.targets.items()]
    depth, touching = _contacts(run)
    reached = all(done.state is GoalState.REACHED for done in run.interactions)
    upright = not run.fell and not run.faults and run.duration < _TIME_LIMIT - 1
    return {
        "succeeded": bool(run.interactions) and reached and upright and _had_effect(run, touching),
        "fell": run.fell,
        "keyframe_cm": 100 * max(misses),
        "skate_cm_s": 100 * _skate(run),
        "intrusion_cm": 100 * depth,
        "seconds": run.duration,
    }


def _had_effect(run: Run, touching: dict[str, int]) -> bool:
    """Whether what the type is for has really happened to the object."""
    assert run.scenery
    prop, path = run.scenery.props[-1], run.scenery.poses[:, -1]
    sets = [key for use in prop.type.uses for key in use.engage]
    if any(key.grasp for key in sets):
        tilt = Rotation.from_quat(path[-1, 3:], scalar_first=True).as_matrix()[2, 2]
        carried = np.linalg.norm(path[:, :3] - path[0, :3], axis=1).max() > 0.3
        return bool(carried and abs(path[-1, 2] - path[0, 2]) < 0.02 and tilt > 0.98)
    if not all(key.balanced for key in sets):
        return touching["seat"] >= _STAY * run.fps / _STRIDE
    if any(name.endswith("tip") for key in sets for name in key.targets):
        return touching["hand"] > 0
    if any(name.endswith("foot") for key in sets for name in key.targets):
        soles = sole_points(run.qpos)
        over = plan_distances(soles[..., :2], prop.boxes[0]).min(axis=2) < 0
        above = soles[..., 2].min(axis=2) > prop.top - 0.02
        return bool((over & above).any(axis=0).all() and soles[-1, ..., 2].max() < 0.02)
    return True


_STRIDE = 2  # Frames between looks for contacts.
_SEAT_GAP = 0.005  # m. Without physics, nothing presses a sitter down.
_PARTS = {"seat": (("pelvis", "hip"), _SEAT_GAP), "hand": (("wrist",), 0.0)}


def _contacts(run: Run) -> tuple[float, dict[str, int]]:
    """The deepest that a link is in any object, m, and how often `_PARTS` touch the trial's own."""
    assert run.scenery
    model = build_model(props=run.scenery.props)
    data, deepest, touching = mujoco.MjData(model), 0.0, dict.fromkeys(_PARTS, 0)
    model.geom_margin = _SEAT_GAP / 2
    props, links = Props(model, data, run.scenery.props), len(LINK_NAMES)
    for qpos, poses in zip(run.qpos[::_STRIDE], run.scenery.poses[::_STRIDE], strict=True):
        data.qpos[: len(qpos)], props.poses = qpos, poses
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        link, thing = np.sort(model.geom_bodyid[data.contact.geom], axis=1).T
        between = (link >= 1) & (link <= links) & (thing > links)
        deepest = max(deepest, -data.contact.dist[between].min(initial=0))
        own = between & (thing == model.nbody - 1)
        for part, (words, gap) in _PARTS.items():
            names = [model.body(i).name for i in link[own & (data.contact.dist <= gap)]]
            touching[part] += any(word in name for word in words for name in names)
    return deepest, touching


def _skate(run: Run) -> float:
    """As `metrics.skate`, m/s, with the top of whatever is under a sole point as its floor."""
    assert run.scenery
    soles = sole_points(run.qpos).reshape(-1, 8, 3)
    boxes = all_boxes(prop for prop in run.scenery.props if prop.type.mount is Mount.FLOOR)
    tops = boxes[:, 2] + boxes[:, 6]
    under = (plan_distances(soles[..., None, :2], boxes) <= 0) & (tops < soles[..., 2:] + 0.02)
    near = soles[..., 2] - (under * tops).max(axis=-1, initial=0) < 0.03
    speeds: Array = np.linalg.norm(np.gradient(soles[..., :2], axis=0), axis=-1) * run.fps
    slowest = np.where(near, speeds, np.inf).min(axis=1)
    return float(slowest[np.isfinite(slowest)].mean())
