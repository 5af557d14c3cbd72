"""Planning and control on the CPU, in one process, beside the released-size baseline."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch

from g1_model.kinematics import standing_pose
from g1_model.layout import MAX_FRAMES
from g1_sim import Simulator
from g1_tracking_bridge import PERIOD, Bridge, load_tracker
from motionbricks_bringup.bench.figures import Figure, milliseconds
from motionbricks_planner import Backbone, Planner
from motionbricks_planner.backbone import MODEL_DIR
from motionbricks_planner.engines.base import PRECISION_KEY
from motionbricks_planner.engines.onnx_runtime import OnnxRuntimeEngine
from motionbricks_planner.engines.precision import reduce_precision
from motionbricks_planner.engines.self_check import DisagreementError, check, sample_inputs
from motionbricks_training.export import sample_request, to_onnx
from motionbricks_training.networks.backbone import BackboneNet
from motionbricks_training.networks.config import RELEASED_SIZE
from motionbricks_training.weights import load_weights

_ROUNDS = 10  # The figures take turns, so that a busy spell on the machine hits them alike.
_BATCH, _BATCH_THREADS = 16, 2
_Timings = Iterator[float]  # Milliseconds, without end.


def single_plans(model: Path | None, tracker: str, samples: int) -> dict[str, Figure]:
    """One plan, or one control tick, at a time on one thread."""
    backbone, bridge = Backbone.load(model), Bridge(load_tracker(tracker))
    baseline, full_size, verdict = _released_size()
    engine = f"{backbone.engine.name} {backbone.engine.metadata[PRECISION_KEY].upper()}"
    sources = {
        "baseline_ms": (baseline, 1, "183 M parameters, random weights, onnxruntime FP32"),
        "full_size_ms": (full_size, 1, f"the same after `motionbricks optimise`; {verdict}"),
        "replan_ms": (_replans(backbone), 10, engine),
        "inbetween_ms": (_inbetweens(backbone), 10, engine),
        "tracker_tick_ms": (_ticks(bridge, backbone), 20, bridge.tracker.label),
    }
    times: dict[str, list[float]] = {name: [] for name in sources}
    for _ in range(_ROUNDS):
        for name, (timings, more, _on) in sources.items():
            times[name] += [next(timings) for _ in range(1 + more * samples // _ROUNDS)][1:]
    return {name: Figure.of(times[name], on) for name, (_, _, on) in sources.items()}


def batches(samples: int) -> dict[str, Figure]:
    """The frames a second that the shipped networks generate, without the clean-up."""
    net = load_weights(MODEL_DIR)
    graph, request = to_onnx(net, 1, _BATCH), sample_request(net, 1, _BATCH, 0)
    request["allowed"][:, :-1] = 0  # So that every frame counts.
    reduce_precision(graph, "int8")
    run = partial(_engine(graph, _BATCH_THREADS).run, request)
    times = np.array([milliseconds(run) for _ in range(samples + 1)][1:])
    on = f"the shipped model, INT8, {_BATCH} plans at a time on {_BATCH_THREADS} threads"
    return {"batched_fps": Figure.of(1e3 * _BATCH * MAX_FRAMES / times, on, more_is_better=True)}


def _engine(graph: onnx.ModelProto, threads: int = 1) -> OnnxRuntimeEngine:
    with TemporaryDirectory() as folder:
        onnx.save(graph, path := Path(folder, "graph.onnx"))
        return OnnxRuntimeEngine(path, threads)


def _released_size() -> tuple[_Timings, _Timings, str]:
    """The released-size networks in FP32, on our fastest CPU path, and the self-check's verdict."""
    torch.manual_seed(0)
    net = BackboneNet(RELEASED_SIZE)
    request, graph = sample_request(net, 1, 1, 0), to_onnx(net, 1)
    baseline = _engine(graph)
    reduce_precision(graph, "int8")
    reduced, verdict = _engine(graph), "passes the self-check"
    try:
        check(reduced, baseline, sample_inputs(baseline.input_shapes), "int8")
    except DisagreementError as error:
        verdict = f"FAILS the self-check: {error}"
    slow, fast = (
        iter(partial(milliseconds, partial(engine.run, request)), None)
        for engine in (baseline, reduced)
    )
    return slow, fast, verdict


def _replans(backbone: Backbone) -> _Timings:
    """A stick that wanders over the whole range, so that every tick replans."""
    planner, rng, stick = Planner(backbone), np.random.default_rng(0), np.array([0.5, 0, 0])

    def replan(now: float) -> None:
        planner.set_velocity(stick, now)
        planner.tick(now)

    for tick in count():
        stick += 0.03 * ([0.5, 0, 0] - stick) + rng.choice([-1, 1], 3) * [0.12, 0.05, 0.15]
        yield milliseconds(partial(replan, tick / 10))


def _inbetweens(backbone: Backbone) -> _Timings:
    rng, context = np.random.default_rng(0), np.tile(standing_pose(), (4, 1))
    for seed in count():
        target = np.tile(standing_pose(rng.uniform(-0.7, 0.7, 3)), (4, 1))
        yield milliseconds(
            partial(backbone.inbetween, context, target, int(rng.integers(36, 65)), seed)
        )


def _ticks(bridge: Bridge, backbone: Backbone) -> _Timings:
    """The bridge's ticks while the simulated robot walks in a circle."""
    planner, simulator = Planner(backbone), Simulator()
    for tick in count():
        now, low_state = tick * PERIOD, simulator.low_state()
        bridge.observe_odometry(simulator.odometry, now)
        started = time.perf_counter()
        low_cmd = bridge.tick(low_state, now)
        yield 1e3 * (time.perf_counter() - started)
        if low_cmd:
            simulator.command(low_cmd)
            simulator.step(PERIOD)
        if tick % 5 == 0:
            planner.set_velocity((0.6, 0, 0.3), now)
            bridge.submit(planner.tick(now), now)
