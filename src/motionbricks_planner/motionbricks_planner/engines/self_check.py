"""Holds an engine to ONNX Runtime's answers, since TensorRT can be wrong without an error."""

from dataclasses import dataclass

import numpy as np

from g1_model.arrays import Array
from g1_model.kinematics import link_positions, standing_pose
from g1_model.layout import END_FRAMES, FRAMES_PER_TOKEN, MAX_FRAMES, MAX_TOKENS
from g1_model.motion import FPS
from g1_model.pose import rotate_xy
from g1_model.robot import HAND_LINKS
from motionbricks_planner.engines.base import Engine, EngineError
from motionbricks_planner.graphs import Graph, OwnGraph, Shapes, Tensors
from motionbricks_planner.nvidia import NvidiaGraph
from motionbricks_planner.request import TARGET, Request

REQUESTS = 24


@dataclass(frozen=True)
class Limits:
    """How far an engine may be from ONNX Runtime.

    Attributes:
        tolerances: The largest error in plans with the same tokens: m and rad, and logits.
        odd_plans: The share of plans that may be another motion.
        odd_tokens: The share of a plan's tokens that may differ before it counts as one.
        bias: The mean error over all plans, m or rad.
    """

    tolerances: dict[str, float]
    odd_plans: float
    odd_tokens: float
    bias: float = 0.015


# A near-tie is rare in FP32, and a wrong network flips most plans.
_EXACT = Limits({"ground": 2e-4, "body": 2e-4, "contacts": 1e-2}, 1 / 8, 0)
_ROUNDED = Limits({"ground": 0.03, "body": 0.15, "contacts": 4.0}, 1 / 4, 0.2)
# Rounding changes some token in most plans. Where they are hidden, only the means say much.
_ROUNDED_BLIND = Limits({"ground": 0.1, "body": 0.6, "contacts": np.inf}, 1 / 4, 0, bias=0.025)
_ANOTHER_MOTION = 0.05  # The mean error, m or rad, of an odd plan whose tokens cannot be forced.
_MAX_JITTER = 1.25  # The mean acceleration, as a ratio.


class DisagreementError(EngineError):
    """An engine's plans are not ONNX Runtime's."""


def graph_for(shapes: Shapes) -> Graph:
    """The interface of a model file with these inputs."""
    if set(shapes) == OwnGraph.INPUTS:
        return OwnGraph(shapes)
    if set(shapes) == NvidiaGraph.INPUTS:
        return NvidiaGraph()
    raise EngineError(
        f"the graph's inputs {sorted(shapes)} are not the backbone's, nor NVIDIA's G1 model's"
    )


def sample_inputs(shapes: Shapes) -> list[Tensors]:
    """The same walks, turns, stops and reaches each time, for a graph with these input shapes."""
    rng, graph = np.random.default_rng(0), graph_for(shapes)
    kinds, temperatures = 3 if graph.mid_keyframes else 2, (0.0, 0.3, 0.3, 1.0)
    return [
        graph.inputs(_request(index % kinds, rng), rng, temperatures[index % 4])
        for index in range(REQUESTS)
    ]


def check(
    engine: Engine, reference: Engine, samples: list[Tensors], precision: str = "fp32"
) -> dict[str, float]:
    """Raise `DisagreementError` unless `engine` makes the plans that `reference` makes.

    Rounding may tip a near-tie between two tokens or lengths, which gives another valid motion.
    A few plans may differ so. Each is then made again with the reference's choices forced, so that
    no request goes unchecked. NVIDIA's file hides its tokens, so there a plan that is out of
    tolerance counts as such a one, and must still be near.

    Returns:
        The mean and the worst error of root and joints, and their jitter as a ratio.
    """
    graph = graph_for(reference.input_shapes)
    rounded = _ROUNDED if isinstance(graph, OwnGraph) else _ROUNDED_BLIND
    limits = _EXACT if precision == "fp32" else rounded
    odd: list[bool] = []
    pairs: list[tuple[Array, Array]] = []
    for inputs in samples:
        found, expected = (graph.plans(runner.run(inputs)) for runner in (engine, reference))
        flipped = _flipped_share(found, expected)
        if flipped.any():
            forced = graph.forced(inputs, expected)
            found, expected = (graph.plans(runner.run(forced)) for runner in (engine, reference))
            if _flipped_share(found, expected).any():
                raise DisagreementError("it ignores the length or tokens that a request dictates")
        for plan, count in enumerate(expected["frames"]):
            ours, theirs = (
                {name: plans[name][plan, :count] for name in limits.tolerances}
                for plans in (found, expected)
            )
            near = _compare(ours, theirs, limits, "tokens" in expected)
            odd.append(not near or flipped[plan] > limits.odd_tokens)
            pairs.append((_poses(ours), _poses(theirs)))
    if np.mean(odd) > limits.odd_plans:
        raise DisagreementError(
            f"its tokens or length differ from ONNX Runtime's in {sum(odd)} of {len(odd)} plans"
        )
    return _overall(pairs, limits)


def _flipped_share(found: Tensors, expected: Tensors) -> Array:
    """`[B]` the share of each plan's tokens that differ; 1 if its length does."""
    shares = (found["frames"] != expected["frames"]).astype(float)
    if "tokens" not in expected:
        return shares
    counted = np.arange(MAX_TOKENS) * FRAMES_PER_TOKEN < expected["frames"][:, None]
    differing = (found["tokens"] != expected["tokens"]).mean(axis=-1)
    return np.maximum(shares, differing.mean(axis=1, where=counted))


def _compare(found: Tensors, expected: Tensors, limits: Limits, same_tokens: bool) -> bool:
    """Whether one plan is within tolerance. It is an error unless other tokens may be the cause."""
    near = True
    for name, tolerance in limits.tolerances.items():
        errors = np.abs(found[name] - expected[name])
        if errors.max() <= tolerance:
            continue
        allowance = 0.5 if name == "contacts" else _ANOTHER_MOTION
        if same_tokens or not errors.mean() <= allowance:
            raise DisagreementError(
                f"its {name} differs from ONNX Runtime's by {errors.max():.2g}; "
                f"the limit is {tolerance:g}"
            )
        near = False
    return near


def _poses(plan: Tensors) -> Array:
    return np.hstack([plan["ground"], plan["body"]])


def _overall(pairs: list[tuple[Array, Array]], limits: Limits) -> dict[str, float]:
    """Catches an error that is small in each plan, but everywhere or rough."""
    errors = np.abs(np.concatenate([found - expected for found, expected in pairs]))
    found, expected = (
        np.abs(np.concatenate([np.diff(poses, 2, axis=0) for poses in side]))
        for side in zip(*pairs, strict=True)
    )
    parts = slice(0, 3), slice(3, None)  # The root, and the body.
    bias = max(errors[:, part].mean() for part in parts)
    jitter = max(found[:, part].mean() / expected[:, part].mean() for part in parts)
    if bias > limits.bias:
        raise DisagreementError(
            f"its mean error is {bias:.2g} m or rad; the limit is {limits.bias}"
        )
    if jitter > _MAX_JITTER:
        raise DisagreementError(
            f"it jitters {jitter:.2f} times as much; the limit is {_MAX_JITTER}"
        )
    return {"mean_error": float(bias), "worst_error": float(errors.max()), "jitter": float(jitter)}


def _request(kind: int, rng: np.random.Generator) -> Request:
    """From a stance: 0 follows a velocity, 1 steps to a stance nearby, and 2 reaches out."""
    context = np.tile(standing_pose(), (END_FRAMES, 1))
    context[:, 7:] += rng.normal(0, 0.05, context[0, 7:].shape)
    command = rng.uniform([-0.6, -0.4, -1.2], [1.2, 0.4, 1.2])
    if kind == 0:
        request, rows = Request(context, MAX_FRAMES), np.arange(END_FRAMES, MAX_FRAMES)
        velocity = command * np.minimum((rows[:, None] - END_FRAMES) / 20, 1)
        path = velocity.cumsum(axis=0) / FPS
        path[:, :2] = rotate_xy(velocity[:, :2], path[:, 2]).cumsum(axis=0) / FPS
        request.set("path", rows[3::8], path[3::8])
        request.set("velocity", rows[3::8], velocity[3::8])
        request.set("stepping", rows, rows[:, None] > 2 * END_FRAMES)
    elif kind == 1:
        request = Request(context)
        request.set_poses(TARGET, np.tile(standing_pose(command / 2), (END_FRAMES, 1)))
    else:
        request = Request(context, int(rng.integers(24, 48)))
        hand = link_positions(context)[0, HAND_LINKS[0]] + rng.uniform(0, 0.25, 3)
        request.set("left_hand", TARGET, hand)
    return request
