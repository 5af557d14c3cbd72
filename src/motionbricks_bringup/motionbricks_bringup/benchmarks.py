"""The speed figures of docs/benchmarks.md. Everything is timed by the wall clock, in one run."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx

from g1_model.kinematics import standing_pose
from g1_sim import Simulator
from g1_tracking_bridge import PERIOD, Bridge, load_tracker
from motionbricks_planner import Backbone, Planner
from motionbricks_planner.engines.onnx_runtime import OnnxRuntimeEngine
from motionbricks_training.export import quantise, sample_request, to_onnx
from motionbricks_training.networks.backbone import BackboneNet
from motionbricks_training.networks.config import RELEASED_SIZE

_ROUNDS = 10  # The figures take turns, so that a busy spell on the machine hits them alike.
_Timings = Iterator[float]  # Seconds, without end.


def measure(model: Path | None, tracker: str, samples: int) -> dict[str, dict[str, object]]:
    """Each figure's `p50` and `p99` in ms, and what it ran on."""
    backbone, bridge = Backbone.load(model), Bridge(load_tracker(tracker))
    baseline, full_size = _released_size()
    engine = backbone.engine.name
    sources = {
        "baseline_ms": (baseline, 1, "183 M parameters, random weights, onnxruntime FP32"),
        "full_size_ms": (full_size, 1, "the same with INT8 matrix products"),
        "replan_ms": (_replans(backbone), 10, engine),
        "inbetween_ms": (_inbetweens(backbone), 10, engine),
        "tracker_tick_ms": (_ticks(bridge, backbone), 20, bridge.tracker.label),
    }
    seconds: dict[str, list[float]] = {name: [] for name in sources}
    for _ in range(_ROUNDS):
        for name, (timings, more, _on) in sources.items():
            seconds[name] += [next(timings) for _ in range(1 + more * samples // _ROUNDS)][1:]
    return {
        name: {
            "p50": round(1e3 * float(np.percentile(seconds[name], 50)), 3),
            "p99": round(1e3 * float(np.percentile(seconds[name], 99)), 3),
            "samples": len(seconds[name]),
            "on": on,
        }
        for name, (_, _, on) in sources.items()
    }


def _timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _released_size() -> list[_Timings]:
    """The released-size networks in FP32, and on our fastest CPU path."""
    net = BackboneNet(RELEASED_SIZE)
    request, graph = sample_request(net, 1, 1, 0), to_onnx(net, 1)
    with TemporaryDirectory() as folder:
        paths = Path(folder, "fp32.onnx"), Path(folder, "int8.onnx")
        onnx.save(graph, paths[0])
        onnx.save(quantise(graph), paths[1])
        runs = [partial(OnnxRuntimeEngine(path).run, request) for path in paths]
    return [iter(partial(_timed, run), None) for run in runs]


def _replans(backbone: Backbone) -> _Timings:
    """A stick that wanders over the whole range, so that every tick replans."""
    planner, rng, stick = Planner(backbone), np.random.default_rng(0), np.array([0.5, 0, 0])

    def replan(now: float) -> None:
        planner.set_velocity(stick, now)
        planner.tick(now)

    for tick in count():
        stick += 0.03 * ([0.5, 0, 0] - stick) + rng.choice([-1, 1], 3) * [0.12, 0.05, 0.15]
        yield _timed(partial(replan, tick / 10))


def _inbetweens(backbone: Backbone) -> _Timings:
    rng, context = np.random.default_rng(0), np.tile(standing_pose(), (4, 1))
    for seed in count():
        target = np.tile(standing_pose(rng.uniform(-0.7, 0.7, 3)), (4, 1))
        yield _timed(partial(backbone.inbetween, context, target, int(rng.integers(36, 65)), seed))


def _ticks(bridge: Bridge, backbone: Backbone) -> _Timings:
    """The bridge's ticks while the simulated robot walks in a circle."""
    planner, simulator = Planner(backbone), Simulator()
    for tick in count():
        now, low_state = tick * PERIOD, simulator.low_state()
        bridge.observe_odometry(simulator.odometry, now)
        started = time.perf_counter()
        low_cmd = bridge.tick(low_state, now)
        yield time.perf_counter() - started
        if low_cmd:
            simulator.command(low_cmd)
            simulator.step(PERIOD)
        if tick % 5 == 0:
            planner.set_velocity((0.6, 0, 0.3), now)
            bridge.submit(planner.tick(now), now)
