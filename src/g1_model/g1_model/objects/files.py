"""Reads object types from their YAML files. docs/objects.md describes the format."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from g1_model.arrays import Array
from g1_model.documents import (
    brief,
    checked_fields,
    checked_number,
    named_documents,
    read_document,
    user_dir,
)
from g1_model.errors import InputError
from g1_model.kinematics import standing_pose
from g1_model.layout import END_FRAMES, MAX_FRAMES
from g1_model.motion import FPS
from g1_model.objects.formulas import formulas
from g1_model.objects.prop import SIZE_RANGE
from g1_model.objects.types import MEASURES, TARGETS, KeyframeSet, Mount, ObjectType, Ranges, Use
from g1_model.pose import split_pose
from g1_model.robot import JOINT_NAMES, LOWER_LIMITS, UPPER_LIMITS

FORMAT_VERSION = 1
SHIPPED_DIR = Path(__file__).parent / "shipped"
_MAX_ENTRIES = 32
_SECONDS_RANGE = (0.4, (MAX_FRAMES - END_FRAMES) / FPS)
_BODY_FIELDS = ["height", "roll", "pitch", *(name.removesuffix("_joint") for name in JOINT_NAMES)]
_BODY_RANGES = np.column_stack([[0.2, -1.5, -1.5, *LOWER_LIMITS], [0.8, 1.5, 1.5, *UPPER_LIMITS]])
_POSE_FIELDS = (
    *TARGETS,
    "clip",
    "posture",
    "seconds",
    "drop_frames",
    "balanced",
    "grasp",
    "spread",
)
_Item = TypeVar("_Item")


def load_types(folder: str | Path | None = None) -> dict[str, ObjectType]:
    """The shipped types and the user's, by name. `folder` replaces the user's data folder."""
    if folder and not Path(folder).is_dir():
        raise InputError(f"there is no object folder {folder}")
    types = dict(shipped_types())
    for name, path in named_documents(Path(folder or user_dir("objects"))):
        if name in types:
            raise InputError(f"{path}: there already is an object type called {name!r}")
        types[name] = read_type(path)
    return types


def read_type(path: Path) -> ObjectType:
    """Read one type, which is named after its file."""
    return read_document(path, lambda document: _parse_type(path, document))


@cache
def shipped_types() -> Mapping[str, ObjectType]:
    """The types that come with the project, by name."""
    return {name: read_type(path) for name, path in named_documents(SHIPPED_DIR)}


def _parse_type(path: Path, document: object) -> ObjectType:
    known = ("version", "mount", "size", "z", "parts", "mass", "surface", "uses")
    fields = checked_fields(document, known, "size")
    checked_number(fields.get("version", 1), "version", 1, FORMAT_VERSION)
    mount = Mount(_choice(fields, "mount", [mount.value for mount in Mount]))
    size = _each(fields, "size", lambda value: checked_number(value, "it", *SIZE_RANGE))
    if len(size) != 3:
        raise InputError(f"size is {brief(fields['size'])}; expected [length, width, height]")
    parts = _each(fields, "parts", lambda part: formulas(part, "it", 6))
    return ObjectType(
        name=path.stem.lower(),
        mount=mount,
        size=np.array(size),
        z=checked_number(fields.get("z", 0), "z", 0, SIZE_RANGE[1]),
        parts=np.reshape(parts, (-1, 6, len(MEASURES) + 1)),
        mass=checked_number(fields.get("mass", 1), "mass", 0.01, 100),
        surface=_flag(fields, "surface", False),
        uses=_each(fields, "uses", lambda use: _parse_use(path, use, mount is Mount.LOOSE)),
    )


def _parse_use(path: Path, entry: object, loose: bool) -> Use:
    fields = checked_fields(entry, Use.__annotations__, "engage")
    engage, release = (
        _each(fields, key, lambda keyframes: _parse_set(path, keyframes))
        for key in ("engage", "release")
    )
    if not engage or engage[0].stand is None or engage[0].from_robot:
        raise InputError("engage must begin with a `stand`, which says where by the object to go")
    grasps = [[key.grasp for key in sets if key.grasp is not None] for sets in (engage, release)]
    if grasps != [[], []]:
        if not loose or grasps != [[True], [False]] or release[0].stand is None:
            raise InputError(
                "a grasp needs `mount: loose`, one `grasp: true` in engage, and a release that "
                "begins with a `stand` and has one `grasp: false`"
            )
    elif release and release[0].stand is not None:
        raise InputError("release must begin with a pose, unless the object is carried")
    last = (release or engage)[-1]
    if last.stand is None and not last.balanced:
        raise InputError(f"the robot must end on its feet, but {last.name!r} is not balanced")
    validated = fields.get("validated") or {}
    if not isinstance(validated, dict):
        raise InputError(f"validated is {brief(validated)}; expected ranges for each tracker")
    return Use(
        fits=_ranges(fields.get("fits"), "fits"),
        sides=_whole(fields.get("sides", 1), "sides", 1, 72),
        engage=engage,
        release=release,
        validated={str(key): _ranges(x, f"validated.{key}") for key, x in validated.items()},
    )


def _parse_set(path: Path, entry: object) -> KeyframeSet:
    fields = checked_fields(entry, ("name", "stand", "anchored", "frame", *_POSE_FIELDS), "name")
    stand = formulas(fields["stand"], "stand", 3) if "stand" in fields else None
    if stand is not None and (unused := [name for name in _POSE_FIELDS if name in fields]):
        raise InputError(f"a `stand` is only walked to, so {unused[0]} needs a set of its own")
    targets = {name: formulas(fields[name], name, 3) for name in TARGETS if name in fields}
    if "left_foot" in targets and "right_foot" in targets:
        raise InputError("a set moves one foot at most; give the other a set of its own")
    if "grasp" in fields and "grip" not in targets:
        raise InputError("a grasp needs a `grip`")
    posture = _clip_body(path, fields["clip"]) if "clip" in fields else _body(standing_pose())
    with _inside("posture"):
        for name, value in checked_fields(fields.get("posture") or {}, _BODY_FIELDS).items():
            column = _BODY_FIELDS.index(name)
            posture[column] = checked_number(value, name, *_BODY_RANGES[column])
    drop_frames = _whole(fields.get("drop_frames", 0), "drop_frames", 0, MAX_FRAMES)
    if drop_frames and ("grasp" in fields or any("foot" in name for name in targets)):
        raise InputError("a set that grasps or moves a foot must be met: drop_frames must be 0")
    return KeyframeSet(
        name=_text(fields, "name"),
        stand=stand,
        targets=targets,
        posture=posture,
        seconds=checked_number(fields.get("seconds", 1.2), "seconds", *_SECONDS_RANGE),
        drop_frames=drop_frames,
        anchored=_flag(fields, "anchored", True),
        from_robot=_choice(fields, "frame", ("object", "robot")) == "robot",
        spread=checked_number(fields.get("spread", 0), "spread", 0, 0.3),
        balanced=_flag(fields, "balanced", True),
        grasp=_flag(fields, "grasp", False) if "grasp" in fields else None,
    )


def _clip_body(path: Path, entry: object) -> Array:
    from g1_model.formats import read_motion  # Slow to import, and seldom needed.

    with _inside("clip"):
        fields = checked_fields(entry, ("file", "time"), "file", "time")
        motion = read_motion(path.parent / _text(fields, "file"))
        time = checked_number(fields["time"], "time", 0, motion.duration)
    return _body(motion.qpos[round(time * motion.fps)]).clip(*_BODY_RANGES.T)


def _body(qpos: Array) -> Array:
    return split_pose(qpos[None])[1][0]


def _ranges(entry: object, name: str) -> Ranges:
    ranges = {}
    with _inside(name):
        fields = checked_fields(entry or {}, MEASURES)
        for key in fields:
            ends = _each(fields, key, lambda value: checked_number(value, "it", -100, 100))
            if len(ends) != 2 or ends[0] > ends[1]:
                raise InputError(f"{key} is {brief(fields[key])}; expected [least, most]")
            ranges[key] = ends[0], ends[1]
    return ranges


def _each(fields: dict[str, Any], key: str, parse: Callable[[Any], _Item]) -> tuple[_Item, ...]:
    entries, parsed = fields.get(key) or [], []
    if not isinstance(entries, list) or len(entries) > _MAX_ENTRIES:
        raise InputError(f"{key} is {brief(entries)}; expected a list of at most {_MAX_ENTRIES}")
    for index, entry in enumerate(entries):
        with _inside(f"{key}[{index}]"):
            parsed.append(parse(entry))
    return tuple(parsed)


@contextmanager
def _inside(field: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{field}: {error}") from error


def _text(fields: dict[str, Any], key: str) -> str:
    if not isinstance(fields[key], str | int):
        raise InputError(f"{key} is {brief(fields[key])}; expected some text")
    return str(fields[key])


def _flag(fields: dict[str, Any], key: str, default: bool) -> bool:
    value = fields.get(key, default)
    if not isinstance(value, bool):
        raise InputError(f"{key} is {brief(value)}; expected true or false")
    return value


def _choice(fields: dict[str, Any], key: str, choices: Sequence[str]) -> str:
    """One of `choices`; by default the first."""
    value = fields.get(key, choices[0])
    if not isinstance(value, str) or value.lower() not in choices:
        raise InputError(f"{key} is {brief(value)}; expected one of {', '.join(choices)}")
    return value.lower()


def _whole(value: object, name: str, low: int, high: int) -> int:
    number = checked_number(value, name, low, high)
    if not number.is_integer():
        raise InputError(f"{name} is {number:g}; expected a whole number")
    return int(number)
