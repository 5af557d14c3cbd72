"""The released-size networks in mixed FP16 on a GPU, where there is one."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.fx.experimental.proxy_tensor import make_fx

from motionbricks_bringup.bench.figures import Figure, milliseconds
from motionbricks_planner.engines import wants_tensorrt
from motionbricks_planner.engines.precision import reduce_precision
from motionbricks_training.export import sample_request, to_onnx
from motionbricks_training.networks.backbone import BackboneNet
from motionbricks_training.networks.config import RELEASED_SIZE
from motionbricks_training.networks.layers import Block

_WARM_UP = 5


def on_gpu(samples: int) -> dict[str, Figure]:
    """One plan on TensorRT, in eager torch, and as one CUDA graph: those that can run here."""
    with_tensorrt, with_torch = wants_tensorrt("auto"), torch.cuda.is_available()
    if not (with_tensorrt or with_torch):
        return {}
    net = BackboneNet(RELEASED_SIZE).eval().requires_grad_(False)
    request, runs = sample_request(net, 1, 1, 0), dict[str, tuple[Callable[[], object], str]]()
    if with_tensorrt:
        from motionbricks_planner.engines.tensorrt_compiler import TensorRtCompiler

        graph, compiler = to_onnx(net, 1), TensorRtCompiler()
        reduce_precision(graph, "fp16")
        engine = compiler.load(compiler.build(graph.SerializeToString()), {})
        runs["gpu_tensorrt_ms"] = partial(engine.run, request), compiler.identity
    if with_torch:
        inputs = [torch.from_numpy(values).cuda() for values in request.values()]
        eager, traced = mixed_plans(net.cuda(), inputs)
        name = torch.cuda.get_device_name()
        runs["gpu_eager_ms"] = partial(_and_wait, eager), name
        runs["gpu_graph_ms"] = partial(_and_wait, _captured(traced).replay), name
    return {
        figure: Figure.of([milliseconds(run) for _ in range(_WARM_UP + samples)][_WARM_UP:], on)
        for figure, (run, on) in runs.items()
    }


def mixed_plans(net: BackboneNet, inputs: list[Tensor]) -> list[Callable[[], object]]:
    """One plan with `net`'s transformers changed to FP16: as written, and traced.

    The trace holds its constants on the device, since a capture allows no copy from the host.
    """
    device = inputs[0].device
    for block in filter(lambda module: isinstance(module, Block), net.modules()):
        for layer in filter(lambda module: isinstance(module, nn.Linear), block.children()):
            layer.half()

    def plan(*tensors: Tensor) -> object:
        with torch.no_grad(), torch.autocast(device.type, torch.float16, cache_enabled=False):
            return net(*tensors)

    return [partial(run, *inputs) for run in (plan, make_fx(plan)(*inputs).to(device))]


def _captured(work: Callable[[], object]) -> torch.cuda.CUDAGraph:
    torch.cuda.synchronize()
    with torch.cuda.stream(stream := torch.cuda.Stream()):  # Libraries set themselves up first.
        for _ in range(_WARM_UP):
            work()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), stream=stream):
        work()
    return graph


def _and_wait(work: Callable[[], object]) -> None:
    work()
    torch.cuda.synchronize()
