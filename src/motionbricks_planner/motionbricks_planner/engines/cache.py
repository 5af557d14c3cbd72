"""Builds an engine once for each model and device, and hands out only those that pass the check."""

import hashlib
import logging
import os
from pathlib import Path
from typing import Protocol

from g1_model.errors import InputError
from g1_model.files import replacing
from motionbricks_planner.engines.base import PRECISION_KEY, Engine, EngineError
from motionbricks_planner.engines.self_check import DisagreementError, check, sample_inputs

_DIGEST_BYTES = hashlib.sha256().digest_size
_log = logging.getLogger(__name__)


class Compiler(Protocol):
    """Turns a graph into a plan, which is an engine in serialised form.

    Attributes:
        identity: All that a plan depends on besides the graph: version, options and device.
    """

    identity: str

    def build(self, graph: bytes) -> bytes:
        """Return the plan of an ONNX graph."""
        ...

    def load(self, plan: bytes, metadata: dict[str, str]) -> Engine:
        """Return the plan's engine, with the graph's `metadata`."""
        ...


def cache_dir() -> Path:
    """The folder of the cached engines."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "motionbricks/engines"


def checked_engine(path: Path, compiler: Compiler, reference: Engine) -> Engine:
    """The engine of the graph at `path`, cached or else built, if it agrees with `reference`."""
    samples, graph = sample_inputs(reference.input_shapes), path.read_bytes()
    key = hashlib.sha256(_digest(graph) + compiler.identity.encode()).hexdigest()[:24]
    cached, verdict = cache_dir() / f"{key}.engine", cache_dir() / f"{key}.rejected"

    def load(plan: bytes) -> Engine:
        engine = compiler.load(plan, reference.metadata)
        check(engine, reference, samples, reference.metadata[PRECISION_KEY])
        return engine

    # Without this record, a version that is wrong would be rebuilt at every start.
    if verdict.exists():
        raise EngineError(f"{verdict.read_text()}; delete {verdict} to build it again")
    if cached.exists():
        try:
            return load(_read_plan(cached))
        except (EngineError, OSError) as error:
            _log.warning("WARNING: building %s again: %s", cached, error)
    plan = compiler.build(graph)
    try:
        engine = load(plan)
    except DisagreementError as error:
        reason = f"the engine was rejected: {error} ({compiler.identity})"
        _store(verdict, reason.encode())
        raise EngineError(reason) from error
    _store(cached, _digest(plan) + plan)
    return engine


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def _read_plan(path: Path) -> bytes:
    # A robot loses power without warning, and TensorRT trusts the plan that it is given.
    content = path.read_bytes()
    digest, plan = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
    if _digest(plan) != digest:
        raise EngineError("the file is damaged")
    return plan


def _store(path: Path, content: bytes) -> None:
    try:
        with replacing(path) as partial:
            partial.write_bytes(content)
    except InputError as error:
        _log.warning("WARNING: the next start will build the engine again: %s", error)
