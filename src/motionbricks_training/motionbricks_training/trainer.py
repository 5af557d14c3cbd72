"""The training loop: resumable, and data-parallel under torchrun. Needs only torch and NumPy."""

import json
import os
import re
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
from torch import nn

from g1_model.errors import InputError, MotionBricksError
from g1_model.files import replacing
from motionbricks_training.data.batches import draw_batch, draw_frames
from motionbricks_training.data.frames import FrameTable
from motionbricks_training.limbs import Limbs
from motionbricks_training.losses import Objective
from motionbricks_training.networks.backbone import BackboneNet
from motionbricks_training.weights import save_weights

CHECKPOINT_VERSION = 1


@dataclass(frozen=True)
class TrainCfg:
    """A run's schedule.

    Attributes:
        batch: Windows in each update, on each process.
        tokenizer_share: The share of the steps before the codes freeze; 0 keeps them as they are.
        checkpoint_seconds: The most work that a kill can lose.
    """

    steps: int = 17000
    batch: int = 128
    learning_rate: float = 2e-3
    tokenizer_share: float = 0.08
    seed: int = 0
    checkpoint_seconds: float = 60.0

    def __post_init__(self) -> None:
        for name in ("steps", "batch", "learning_rate"):
            if not 0 < getattr(self, name) < float("inf"):
                raise InputError(f"{name} is {getattr(self, name)}; it must be above 0")
        if not 0 <= self.tokenizer_share <= 1 or self.seed < 0:
            raise InputError("tokenizer_share must be from 0 to 1, and seed at least 0")

    def rate_at(self, step: int) -> float:
        """A short warm-up, a plateau, and a straight decay over the last 70 %."""
        return self.learning_rate * min((step + 1) / 100, 1, (1 - step / self.steps) / 0.7 + 0.01)


SCHEDULES = {
    "compact": TrainCfg(),
    "paper": TrainCfg(
        steps=2_000_000, batch=256, learning_rate=2e-4, tokenizer_share=0.3, checkpoint_seconds=900
    ),
}
FINE_TUNING = TrainCfg(steps=1000, learning_rate=3e-4, tokenizer_share=0)


def train(
    net: BackboneNet,
    dataset: Path,
    run: Path,
    cfg: TrainCfg,
    report: Callable[[int, dict[str, float]], None],
) -> None:
    """Train `net` in place, from `run/checkpoint.pt` if there is one; write `run/weights.npz`.

    Args:
        net: The networks, new or to be fine-tuned.
        dataset: A folder from `prepare`.
        run: The run's folder.
        cfg: The schedule.
        report: Called after each update with the number done and the losses.
    """
    rank = dist.get_rank() if dist.is_initialized() else 0
    use_gpu = torch.cuda.is_available()
    device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if use_gpu else "cpu")
    table = FrameTable(dataset)
    limbs = Limbs(table.robot, device)
    optimisers = _optimisers(net.to(device).train())
    origin = json.dumps([asdict(net.cfg), str(table.robot["key"]), cfg.tokenizer_share])
    first = _resume(run / "checkpoint.pt", origin, net, optimisers)
    objective: nn.Module = Objective(net, limbs)
    if dist.is_initialized():
        objective = nn.parallel.DistributedDataParallel(objective, find_unused_parameters=True)
    # Without bf16 instructions, a CPU is far slower in it.
    mixed = use_gpu or torch.cpu._is_avx512_bf16_supported()
    saved = time.monotonic()
    for step in range(first, cfg.steps):
        # Seeded by the step, so that a resumed run draws what an unbroken one would.
        rng = np.random.default_rng([cfg.seed, step, rank])
        torch.manual_seed(int(rng.integers(2**62)))
        frames = draw_frames(np.random.default_rng([cfg.seed, step]))
        batch = draw_batch(table, limbs, cfg.batch, frames, rng)
        with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
            losses = objective(batch, step >= cfg.tokenizer_share * cfg.steps)
        net.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        if not nn.utils.clip_grad_norm_(net.parameters(), 2.0).isfinite():
            raise MotionBricksError(f"training diverged at step {step}; lower the learning rate")
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = cfg.rate_at(step)
            optimiser.step()
        done = step + 1
        if rank == 0 and (done == cfg.steps or time.monotonic() - saved > cfg.checkpoint_seconds):
            _checkpoint(run, origin, done, net, optimisers)
            saved = time.monotonic()
        report(done, {name: loss.item() for name, loss in losses.items()})


def _optimisers(net: BackboneNet) -> list[torch.optim.Optimizer]:
    """Muon for the transformers' matrices, and AdamW for the rest."""
    others = dict(net.named_parameters())
    names = [
        name
        for name in others
        if re.search(r"(qkv|mix|expand|contract|embed_frames)\.weight", name)
    ]
    matrices = [others.pop(name) for name in names]
    return [
        torch.optim.Muon(matrices, weight_decay=0.05, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others.values(), betas=(0.9, 0.98), weight_decay=0.0, fused=True),
    ]


def _checkpoint(
    run: Path, origin: str, step: int, net: BackboneNet, optimisers: list[torch.optim.Optimizer]
) -> None:
    save_weights(net, run / "weights.npz")
    state = {
        "version": CHECKPOINT_VERSION,
        "origin": origin,
        "step": step,
        "net": net.state_dict(),
        "optimisers": [optimiser.state_dict() for optimiser in optimisers],
    }
    with replacing(run / "checkpoint.pt") as path:
        torch.save(state, path)


def _resume(
    path: Path, origin: str, net: BackboneNet, optimisers: list[torch.optim.Optimizer]
) -> int:
    """Restore a checkpoint, if there is one, and return the number of steps done."""
    if not path.exists():
        return 0
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # A damaged file raises errors with no narrower base class.
        raise InputError(f"cannot resume from {path}: {error}") from error
    if (state.get("version"), state.get("origin")) != (CHECKPOINT_VERSION, origin):
        raise InputError(
            f"{path} is from other clips, other settings or another release; train in another "
            f"folder, with --fine-tune {path.parent} to go on from its weights"
        )
    net.load_state_dict(state["net"])
    for optimiser, saved in zip(optimisers, state["optimisers"], strict=True):
        optimiser.load_state_dict(saved)
    return int(state["step"])
