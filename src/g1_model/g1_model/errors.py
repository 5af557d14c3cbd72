"""The errors that the stack raises on purpose."""

from collections.abc import Iterable


class MotionBricksError(Exception):
    """Base class. The message names the cause; commands print it and exit 2."""


class InputError(MotionBricksError, ValueError):
    """A file, argument or message cannot be used as given."""


class UnknownNameError(InputError):
    """A name is not among the valid choices."""

    def __init__(self, kind: str, name: object, choices: Iterable[str]) -> None:
        super().__init__(f"unknown {kind} {name!r}; choose from {', '.join(sorted(choices))}")
