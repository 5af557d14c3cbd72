"""Reads and writes style files. docs/styles.md describes the format."""

import math
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import yaml

from g1_model.documents import (
    checked_fields,
    checked_number,
    named_documents,
    read_document,
    user_dir,
)
from g1_model.errors import InputError
from g1_model.files import replacing
from motionbricks_planner.limits import VelocityLimits
from motionbricks_planner.style import (
    PLAIN_POSTURE,
    POSTURE_FIELDS,
    POSTURE_LOWER,
    POSTURE_UPPER,
    Style,
    walking_limits,
)

FORMAT_VERSION = 1
SHIPPED_DIR = Path(__file__).parent / "styles"
_MAX_POSTURES = 32
_LIMITS = asdict(VelocityLimits())


def load_styles(folder: str | Path | None = None) -> dict[str, Style]:
    """The shipped styles and the user's, by name. `folder` replaces the user's data folder."""
    if folder and not Path(folder).is_dir():
        raise InputError(f"there is no style folder {folder}")
    styles: dict[str, Style] = {}
    for source in (SHIPPED_DIR, Path(folder or user_dir("styles"))):
        for name, path in named_documents(source):
            if name in styles:
                raise InputError(f"{path}: there already is a style called {name!r}")
            styles[name] = read_style(path)
    return styles


def read_style(path: Path) -> Style:
    """Read one style, which is named after its file."""
    return read_document(path, lambda document: _parse(path.stem.lower(), document))


def write_style(style: Style, path: Path) -> None:
    """Write what `read_style` reads."""
    postures = [
        {"speed": float(speed)} | dict(zip(POSTURE_FIELDS, posture.round(3).tolist(), strict=True))
        for speed, posture in zip(style.speeds, style.postures, strict=True)
    ]
    document = {"version": FORMAT_VERSION, "limits": asdict(style.limits), "postures": postures}
    with replacing(path) as partial:
        partial.write_text(yaml.safe_dump(document, sort_keys=False), encoding="utf-8")


def _parse(name: str, document: object) -> Style:
    fields = checked_fields(document, ("version", "limits", "postures"), "postures")
    checked_number(fields.get("version", 1), "version", 1, FORMAT_VERSION)
    limits = checked_fields(fields.get("limits") or {}, _LIMITS)
    limits = {
        key: checked_number(value, f"limits.{key}", 0, math.inf) for key, value in limits.items()
    }
    entries = fields["postures"]
    if not isinstance(entries, list) or not 1 <= len(entries) <= _MAX_POSTURES:
        raise InputError(f"postures must be a list of 1 to {_MAX_POSTURES} mappings")
    by_speed = {}
    for index, entry in enumerate(entries):
        try:
            given = checked_fields(entry, ["speed", *POSTURE_FIELDS])
            speed = checked_number(given.get("speed", 0), "speed", 0, 10)
            if speed in by_speed:
                raise InputError(f"another posture has the speed {speed:g}")
            by_speed[speed] = [
                checked_number(given.get(key, plain), key, low, high)
                for key, plain, low, high in zip(
                    POSTURE_FIELDS, PLAIN_POSTURE, POSTURE_LOWER, POSTURE_UPPER, strict=True
                )
            ]
        except InputError as error:
            raise InputError(f"postures[{index}]: {error}") from error
    speeds = sorted(by_speed)
    postures = np.array([by_speed[speed] for speed in speeds])
    physical = replace(walking_limits(postures[:, 0].min()), **limits)
    return Style(name, np.array(speeds), postures, VelocityLimits(**limits), physical)
