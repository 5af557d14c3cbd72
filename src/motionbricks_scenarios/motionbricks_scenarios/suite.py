"""Runs a folder of scenarios as tests."""

import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from g1_model.documents import YAML_SUFFIXES
from g1_model.errors import InputError, MotionBricksError
from g1_model.files import visible_paths
from g1_tracking_bridge.trackers import DEFAULT_TRACKER
from motionbricks_scenarios.checks import Check, judge
from motionbricks_scenarios.rollout import rollout
from motionbricks_scenarios.run import Run
from motionbricks_scenarios.scenario import Scenario


@dataclass(frozen=True, eq=False)
class Result:
    """How one scenario went.

    Attributes:
        name: Its file, as seen from the suite's folder.
        seconds: The real time that it took.
        error: Why it could not be run. Then it has no `scenario`, `run` or `checks`.
    """

    name: str
    seconds: float
    scenario: Scenario | None = None
    run: Run | None = None
    checks: tuple[Check, ...] = ()
    error: str = ""

    @property
    def failures(self) -> list[Check]:
        """The checks that did not pass."""
        return [check for check in self.checks if not check.passed]

    @property
    def verdict(self) -> str:
        """One of `passed`, `failed` and `error`."""
        return "error" if self.error else "failed" if self.failures else "passed"


def find_scenarios(path: Path) -> dict[str, Path]:
    """By name, the YAML files at any depth of a folder, but for hidden ones; or the one file."""
    if path.is_file():
        return {path.name: path}
    if not path.is_dir():
        raise InputError(f"there is no folder or file {path}")
    found = {
        file.relative_to(path).as_posix(): file
        for file in visible_paths(path)
        if file.suffix.lower() in YAML_SUFFIXES
    }
    if not found:
        raise InputError(f"{path} holds no scenarios: expected .yaml or .yml files")
    return found


def run_suite(
    files: dict[str, Path],
    tracker: str = DEFAULT_TRACKER,
    seed: int = 0,
    model: str | Path | None = None,
) -> Iterator[Result]:
    """Run and judge each of `find_scenarios` on its own. The other arguments are `rollout`'s."""
    for name, path in files.items():
        began = time.monotonic()
        try:
            scenario = Scenario.load(path)
            # Tracking error is defined against a reference that is not moved onto the robot.
            run = rollout(scenario, tracker, seed, model, leash=not scenario.expect.tracking_error)
            checks = tuple(judge(scenario, run))
        except Exception as error:  # One broken scenario must not cost the others' report.
            reason = str(error) if isinstance(error, MotionBricksError) else traceback.format_exc()
            yield Result(name, time.monotonic() - began, error=reason)
        else:
            yield Result(name, time.monotonic() - began, scenario, run, checks)
