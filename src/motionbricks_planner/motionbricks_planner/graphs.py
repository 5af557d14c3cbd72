"""What stands between a request and a model file's tensors, and our own graph's version of it."""

from typing import Protocol

import numpy as np

from g1_model.arrays import Array
from g1_model.layout import MAX_FRAMES
from motionbricks_planner.request import Request

Tensors = dict[str, Array]
Shapes = dict[str, tuple[int, ...]]
_TINY = np.float32(1e-30)


class Graph(Protocol):
    """A model file's interface.

    Attributes:
        mid_keyframes: Whether it takes keyframes before its last four frames, and hands and feet.
    """

    mid_keyframes: bool

    def inputs(self, request: Request, rng: np.random.Generator, temperature: float) -> Tensors:
        """The file's inputs."""
        ...

    def plans(self, outputs: Tensors) -> Tensors:
        """The file's outputs under our graph's names. `tokens` may be missing."""
        ...

    def forced(self, inputs: Tensors, plans: Tensors) -> Tensors:
        """Inputs that allow only the lengths of `plans` and, if the file can, only their tokens."""
        ...

    def motion(self, request: Request, outputs: Tensors) -> tuple[Array, Array, Array]:
        """Ground poses `[T, 3]` from the request's origin, bodies `[T, 32]`, contacts `[T, 4]`."""
        ...


class OwnGraph:
    """The graph that `motionbricks export` writes."""

    INPUTS = frozenset({"constraints", "given", "allowed", "noise"})
    mid_keyframes = True

    def __init__(self, shapes: Shapes) -> None:
        self._noise_shape = shapes["noise"]

    def inputs(self, request: Request, rng: np.random.Generator, temperature: float) -> Tensors:
        """As in `Graph`."""
        inputs = {name: x[None].astype(np.float32) for name, x in request.tensors().items()}
        # Gumbel noise, in a third of the time that `rng.gumbel` takes.
        waits = rng.standard_exponential(self._noise_shape, np.float32)
        inputs["noise"] = np.log(waits + _TINY) * np.float32(-temperature)
        if (batch := self._noise_shape[0]) > 1:
            inputs = {name: x.repeat(batch // len(x), axis=0) for name, x in inputs.items()}
        return inputs

    def plans(self, outputs: Tensors) -> Tensors:
        """As in `Graph`."""
        return outputs

    def forced(self, inputs: Tensors, plans: Tensors) -> Tensors:
        """As in `Graph`."""
        allowed = np.arange(1, MAX_FRAMES + 1) == plans["frames"][:, None]
        chosen = np.arange(inputs["noise"].shape[-1]) == plans["tokens"][:, None, ..., None]
        noise = np.full(inputs["noise"].shape, 1e3 * chosen, np.float32)
        return inputs | {"allowed": allowed.astype(np.float32), "noise": noise}

    def motion(self, request: Request, outputs: Tensors) -> tuple[Array, Array, Array]:
        """As in `Graph`."""
        rows = 0, slice(outputs["frames"][0])
        ground, body = outputs["ground"][rows].astype(float), outputs["body"][rows].astype(float)
        return ground, body, outputs["contacts"][rows] > 0
