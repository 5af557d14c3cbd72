"""Holds an engine to ONNX Runtime's answers, since TensorRT can be wrong without an error."""

import numpy as np

from g1_model.arrays import Array
from g1_model.kinematics import link_positions, standing_pose
from g1_model.layout import END_FRAMES, FRAMES_PER_TOKEN, MAX_FRAMES, MAX_TOKENS
from g1_model.motion import FPS
from g1_model.pose import rotate_xy
from g1_model.robot import HAND_LINKS
from motionbricks_planner.engines.base import Engine, EngineError
from motionbricks_planner.request import TARGET, Request

REQUESTS = 24
MAX_FLIPPED_SHARE = 1 / 8  # Of plans. A near-tie is rare, and a wrong network flips most plans.
TOLERANCES = {"ground": 2e-4, "body": 2e-4, "contacts": 1e-2}  # m and rad; logits
_Tensors = dict[str, Array]


class DisagreementError(EngineError):
    """An engine's plans are not ONNX Runtime's."""


def sample_inputs(shapes: dict[str, tuple[int, ...]]) -> list[_Tensors]:
    """The same walks, turns, stops and reaches each time, for a graph with these input shapes."""
    rng, samples = np.random.default_rng(0), []
    for index in range(REQUESTS):
        tensors = _request(index % 3, rng).tensors()
        if set(shapes) != {*tensors, "noise"}:
            raise EngineError(f"the graph's inputs {sorted(shapes)} are not the backbone's")
        temperature = (0.0, 0.3, 0.3, 1.0)[index % 4]
        tensors["noise"] = temperature * rng.gumbel(size=shapes["noise"])
        samples.append({name: np.full(shapes[name], tensors[name], np.float32) for name in shapes})
    return samples


def check(engine: Engine, reference: Engine, samples: list[_Tensors]) -> None:
    """Raise `DisagreementError` unless `engine` makes the plans that `reference` makes.

    Rounding may tip a near-tie between two tokens or lengths, which gives another valid motion.
    A few plans may differ so. Each is then made again with the reference's choices forced, so that
    no request goes unchecked.
    """
    flips: list[bool] = []
    for inputs in samples:
        expected, found = reference.run(inputs), engine.run(inputs)
        flips.extend(flipped := _flipped(found, expected))
        if flipped.any():
            forced = _forced(inputs, expected)
            expected, found = reference.run(forced), engine.run(forced)
            if _flipped(found, expected).any():
                raise DisagreementError("it ignores the length or tokens that a request dictates")
        counted = np.arange(MAX_FRAMES) < expected["frames"][:, None]
        for name, tolerance in TOLERANCES.items():
            difference = np.abs(found[name] - expected[name])[counted].max()
            if not difference <= tolerance:
                raise DisagreementError(
                    f"its {name} differs from ONNX Runtime's by {difference:.2g}; "
                    f"the limit is {tolerance:g}"
                )
    if np.mean(flips) > MAX_FLIPPED_SHARE:
        raise DisagreementError(
            f"its tokens or length differ from ONNX Runtime's in {sum(flips)} of {len(flips)} plans"
        )


def _flipped(found: _Tensors, expected: _Tensors) -> Array:
    """`[B]` whether a plan has another length, or another token within its length."""
    counted = np.arange(MAX_TOKENS) * FRAMES_PER_TOKEN < expected["frames"][:, None]
    tokens = (found["tokens"] != expected["tokens"]).any(axis=-1) & counted
    return tokens.any(axis=-1) | (found["frames"] != expected["frames"])


def _forced(inputs: _Tensors, plan: _Tensors) -> _Tensors:
    """Inputs that allow only the length and tokens of `plan`."""
    allowed = np.arange(1, MAX_FRAMES + 1) == plan["frames"][:, None]
    chosen = np.arange(inputs["noise"].shape[-1]) == plan["tokens"][:, None, ..., None]
    noise = np.full(inputs["noise"].shape, 1e3 * chosen, np.float32)
    return inputs | {"allowed": allowed.astype(np.float32), "noise": noise}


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
