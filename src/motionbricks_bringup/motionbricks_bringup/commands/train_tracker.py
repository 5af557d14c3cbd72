"""`motionbricks train tracker`: from the planner's motion to a policy for the built-in tracker."""

import argparse
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from g1_model.errors import InputError
from g1_tracking_bridge.trackers import Envelope
from g1_tracking_bridge.trackers.builtin import MODEL_DIR, POLICY_FILE, WALKING
from motionbricks_bringup import options
from motionbricks_planner import Backbone, VelocityLimits
from motionbricks_training.data.corpus import load_corpus
from motionbricks_training.tracker.networks import Agent
from motionbricks_training.tracker.references import References, drives, interactions, recorded
from motionbricks_training.tracker.trainer import FINE_TUNING_START, TrackerCfg, train
from motionbricks_training.tracker.weights import WEIGHTS_FILE, export_policy, load_agent

_MAX_MINUTES = 600  # A minute takes 4 MB of memory.
_OBJECT_SHARE = 0.5  # Minutes of interactions for each minute of driving.
_CLIP_SHARE = 0.2  # Minutes of clips, at most, for each of the planner's.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    parser.add_argument(
        "--out", type=Path, default=Path("runs/tracker"), metavar="RUN",
        help="the run's folder; a run that is there is resumed; default: %(default)s",
    )  # fmt: skip
    parser.add_argument(
        "--fine-tune", type=Path, nargs="?", const=MODEL_DIR / WEIGHTS_FILE, metavar="WEIGHTS.npz",
        help="begin with trained weights; by default the shipped ones",
    )  # fmt: skip
    parser.add_argument(
        "--minutes", type=float, default=30,
        help="of the planner's motion to practise; default: %(default)s",
    )  # fmt: skip
    parser.add_argument("--clips", type=Path, help="a folder of motion files to practise as well")
    parser.add_argument(
        "--samples", type=int, default=TrackerCfg.samples,
        help="control ticks to learn from; default: %(default)s",
    )  # fmt: skip
    parser.add_argument(
        "--robots", type=int, default=TrackerCfg.robots,
        help="simulated side by side; default: %(default)s",
    )  # fmt: skip
    parser.add_argument(
        "--envelope", type=float, nargs=4, default=WALKING,
        metavar=("FORWARD", "BACKWARD", "SIDEWAYS", "YAW_RATE"),
        help="the fastest commands that the policy will be given; default: a walk's",
    )  # fmt: skip
    parser.add_argument("--seed", type=int, default=TrackerCfg.seed)
    options.add_model(parser)


def run(args: argparse.Namespace) -> int:
    """Record the references, train, and export."""
    if not 0 < args.minutes <= _MAX_MINUTES:
        raise InputError(f"--minutes is {args.minutes:g}; expected above 0, up to {_MAX_MINUTES}")
    VelocityLimits(*args.envelope)  # A bad one is refused before the work, and not after.
    start = FINE_TUNING_START if args.fine_tune else 0.0
    cfg = TrackerCfg(args.samples, args.robots, args.seed, start)
    torch.manual_seed(cfg.seed)
    agent = load_agent(args.fine_tune)[0] if args.fine_tune else Agent()
    references = _references(args)
    with (
        SummaryWriter(str(args.out / "tensorboard")) as log,
        tqdm(desc="training", total=cfg.samples, unit="tick", unit_scale=True) as bar,
    ):

        def report(samples: int, figures: dict[str, float]) -> None:
            bar.set_postfix(falls_per_minute=figures["falls_per_minute"], refresh=False)
            bar.update(min(samples, cfg.samples) - bar.n)
            for name, figure in figures.items():
                log.add_scalar(f"tracker/{name}", figure, samples)

        agent = train(agent, references, args.out, cfg, report)
    export_policy(agent, args.out / POLICY_FILE, Envelope(*args.envelope))
    print(
        f"Wrote {args.out / POLICY_FILE}. Validate it before it drives a robot:\n"
        f"  motionbricks evaluate --parts tracker --tracker builtin:{args.out}"
    )
    return 0


def _references(args: argparse.Namespace) -> References:
    """The run's own, which are recorded when it begins."""
    path = args.out / "references.npz"
    if path.exists():
        print(f"Practising {path}; delete it to record new references.")
        return References.load(path)
    backbone, rng = Backbone.load(args.model), np.random.default_rng(args.seed)
    recordings = load_corpus(args.clips, args.out) if args.clips else []
    clips = recorded(recordings, _CLIP_SHARE * args.minutes, rng)
    uses = interactions(args.model, _OBJECT_SHARE * args.minutes, rng)
    references = References.join(chain(drives(backbone, args.minutes, rng), clips, uses))
    references.save(path)
    return references
