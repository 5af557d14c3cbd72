"""`motionbricks train`: from a folder of clips to an exported backbone."""

import argparse
import os
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from g1_model.errors import InputError
from motionbricks_planner.backbone import MODEL_DIR
from motionbricks_training.data.build import prepare
from motionbricks_training.export import export
from motionbricks_training.networks.backbone import BackboneNet
from motionbricks_training.networks.config import PRESETS, preset
from motionbricks_training.trainer import FINE_TUNING, SCHEDULES, TrainCfg, train
from motionbricks_training.weights import load_weights


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    parser.add_argument("clips", type=Path, metavar="CLIPS", help="a folder of motion files")
    parser.add_argument(
        "--out", type=Path, default=Path("runs/backbone"), metavar="RUN",
        help="the run's folder; a run that is there is resumed; default: %(default)s",
    )  # fmt: skip
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--preset", choices=PRESETS, default="compact", help="default: compact")
    start.add_argument(
        "--fine-tune", type=Path, nargs="?", const=MODEL_DIR / "weights.npz", metavar="WEIGHTS.npz",
        help="begin with trained weights; by default the shipped ones",
    )  # fmt: skip
    parser.add_argument("--quantiser", choices=("ema", "fsq"), default="ema", help="default: ema")
    parser.add_argument("--steps", type=int, help="default: the preset's")
    parser.add_argument("--batch", type=int, help="windows a step on each process")
    parser.add_argument("--learning-rate", type=float)
    parser.add_argument("--seed", type=int)
    parser.add_argument(
        "--warp-minutes", type=float,
        help="of joystick locomotion to add to the clips; default: 480, or 30 for fine-tuning",
    )  # fmt: skip


def run(args: argparse.Namespace) -> int:
    """Prepare the data, train, and export."""
    if args.fine_tune and args.quantiser != "ema":
        raise InputError("--quantiser is for new networks; trained weights keep their own")
    schedule = FINE_TUNING if args.fine_tune else SCHEDULES[args.preset]
    given = {name: value for name, value in vars(args).items() if value is not None}
    cfg = TrainCfg(**{name: given.get(name, value) for name, value in vars(schedule).items()})
    torch.manual_seed(cfg.seed)
    net = (
        load_weights(args.fine_tune)
        if args.fine_tune
        else BackboneNet(preset(args.preset, args.quantiser))
    )
    leader = int(os.environ.get("RANK", 0)) == 0
    if "RANK" in os.environ:
        if torch.cuda.is_available():
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        # The other processes wait here while the first prepares the data.
        dist.init_process_group(timeout=timedelta(days=2))
    if leader:
        rehearsed = args.out / "before.onnx" if args.fine_tune else None
        if rehearsed:
            export(net, rehearsed)
        minutes = args.warp_minutes
        if minutes is None:
            minutes = 30 if args.fine_tune else 480
        print(prepare(args.clips, args.out, minutes, rehearsed), flush=True)
    if dist.is_initialized():
        dist.barrier()
    if leader:
        _train_with_progress(net, args.out, cfg)
        export(load_weights(args.out / "weights.npz"), args.out / "backbone.onnx")
        print(f"Wrote {args.out / 'backbone.onnx'}. Try it with: --model {args.out}")
    else:
        train(net, args.out / "dataset", args.out, cfg, lambda *_: None)
    if dist.is_initialized():
        dist.destroy_process_group()
    return 0


def _train_with_progress(net: BackboneNet, run: Path, cfg: TrainCfg) -> None:
    with (
        SummaryWriter(str(run / "tensorboard")) as log,
        tqdm(desc="training", total=cfg.steps, unit="step", mininterval=1) as bar,
    ):

        def report(step: int, losses: dict[str, float]) -> None:
            bar.set_postfix(loss=sum(losses.values()), refresh=False)
            bar.update(step - bar.n)
            for name, loss in losses.items():
                log.add_scalar(f"loss/{name}", loss, step)

        train(net, run / "dataset", run, cfg, report)
