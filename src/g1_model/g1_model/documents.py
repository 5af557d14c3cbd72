"""Reads the YAML files that users type, and checks their fields."""

import os
import re
import reprlib
from collections.abc import Callable, Collection
from numbers import Real
from pathlib import Path
from typing import Any, TypeVar

import yaml

from g1_model.errors import InputError, UnknownNameError

MAX_FILE_BYTES = 2**20
YAML_SUFFIXES = (".yaml", ".yml")
_Parsed = TypeVar("_Parsed")


def read_document(path: str | Path, parse: Callable[[object], _Parsed]) -> _Parsed:
    """Return what `parse` makes of a YAML file. Any error names the file."""
    text = b""
    try:
        with Path(path).open("rb") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_FILE_BYTES} bytes")
        return parse(yaml.load(text, _Loader))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<byte string>",', "at").split())
        hint = "; note that a tab counts as two spaces" if b"\t" in text else ""
        raise InputError(f"{path} is not valid YAML: {cause}{hint}") from error


def user_dir(kind: str) -> Path:
    """Where a user's own styles or objects are kept, unless another folder is named."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    return data / "motionbricks" / kind


def named_documents(folder: Path) -> list[tuple[str, Path]]:
    """The YAML files in a folder, each with its name in lower case."""
    return [
        (path.stem.lower(), path)
        for path in sorted(folder.glob("*"))
        if path.suffix.lower() in YAML_SUFFIXES and not path.name.startswith(".")
    ]


def checked_fields(mapping: object, known: Collection[str], *required: str) -> dict[str, Any]:
    """Return a mapping with its keys in lower case, if it has the right ones."""
    if not isinstance(mapping, dict):
        raise InputError(f"found {brief(mapping)}; expected a mapping of {', '.join(known)}")
    fields = {str(name).lower(): value for name, value in mapping.items()}
    for name in fields:
        if name not in known:
            raise UnknownNameError("field", name, known)
    for name in required:
        if name not in fields:
            raise InputError(f"{name!r} is missing")
    return fields


def checked_number(value: object, name: str, low: float, high: float) -> float:
    """Return `value`, if it is a number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or value < low or not value <= high:
        raise InputError(f"{name} is {brief(value)}; expected a number from {low:g} to {high:g}")
    return float(value)


def brief(value: object) -> str:
    """A short `repr`, even of the vast lists that YAML's aliases can make."""
    shortener = reprlib.Repr()
    shortener.maxlevel = 1
    return shortener.repr(value)


class _Loader(yaml.SafeLoader):
    """Safe YAML that refuses a repeated key, and reads blanks and numbers as people type them."""

    def __init__(self, text: bytes) -> None:
        super().__init__(text)
        self.buffer = self.buffer.replace("\N{NO-BREAK SPACE}", " ").expandtabs(2)

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        # This also leaves merge keys unsupported, whose expansion has no bound.
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value.lower() in seen:
                    raise InputError(f"line {key.start_mark.line + 1} repeats {key.value!r}")
                seen.add(key.value.lower())


# Tried before YAML's own rules, to which 010 is eight, and 2e-2, -.5 and 0,5 are text. A comma is
# only part of a value outside brackets. 1,000 is left as text, since it has two readings.
_NUMBER = re.compile(
    r"[-+]?(?![1-9]\d{0,2},\d{3}$)(0\d+|(\d+[.,]\d*|\.\d+|\d+(?=[eE]))([eE][-+]?\d+)?)$"
)
_Loader.yaml_implicit_resolvers = {
    first: [("!number", _NUMBER), *rules]
    for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
_Loader.add_constructor("!number", lambda _, node: float(str(node.value).replace(",", ".")))
