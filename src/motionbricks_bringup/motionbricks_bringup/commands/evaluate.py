"""`motionbricks evaluate`: the quality figures of a backbone, with plots."""

import argparse
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from g1_model.errors import InputError
from g1_model.files import replacing
from g1_tracking_bridge import load_tracker
from motionbricks_bringup import options
from motionbricks_planner import Backbone
from motionbricks_planner.backbone import MODEL_DIR
from motionbricks_scenarios.object_trials import SHIPPED_TRIALS, summary, trials
from motionbricks_training.data.build import prepare
from motionbricks_training.data.corpus import load_corpus
from motionbricks_training.evaluation import driving, report, tokens
from motionbricks_training.evaluation.windows import held_out_sets
from motionbricks_training.tracker.validation import Trials
from motionbricks_training.weights import load_weights

_PARTS = ("inbetweening", "commands", "noisy", "goals", "physics", "tracker", "objects", "ablation")
_FULL_COUNT = 554


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    parser.add_argument(
        "clips", type=Path, nargs="?", metavar="CLIPS",
        help="the training folder, whose held-out clips in-betweening is tested on",
    )  # fmt: skip
    parser.add_argument(
        "--out", type=Path, default=Path("runs/evaluation"), help="default: %(default)s"
    )
    parser.add_argument(
        "--parts", nargs="+", choices=_PARTS,
        help="default: commands, noisy and goals, and inbetweening if CLIPS is given",
    )  # fmt: skip
    parser.add_argument(
        "--count", type=int, default=_FULL_COUNT,
        help="the most trials in a part; fewer shorten the tracker's too; default: %(default)s",
    )  # fmt: skip
    options.add_tracker(parser)
    options.add_model(parser)


def run(args: argparse.Namespace) -> int:
    """Print each table as it is done, and write them all with their plots."""
    parts = args.parts or _PARTS[0 if args.clips else 1 : 4]
    if not args.clips and {"inbetweening", "ablation"} & set(parts):
        raise InputError("inbetweening and ablation need the folder of clips")
    if {"physics", "tracker"} & set(parts) and load_tracker(args.tracker).kinematic:
        raise InputError("the parts physics and tracker need a --tracker that drives the motors")
    if not 8 <= args.count <= 1000:
        raise InputError(f"--count is {args.count}; expected 8 to 1000")
    tables = []
    for table in _tables(args, parts):
        tables.append(table)
        print(report.markdown(table), flush=True)
    with replacing(args.out / "figures.md") as path:
        path.write_text("\n".join(map(report.markdown, tables)), encoding="utf-8")
    with replacing(args.out / "figures.json") as path:
        plain = {
            title: {
                column: {name: float(x) if np.isfinite(x) else None for name, x in figures.items()}
                for column, figures in columns.items()
            }
            for title, columns in tables
        }
        path.write_text(json.dumps(plain, indent=2), encoding="utf-8")
    print(f"Wrote the tables and plots to {args.out}")
    return 0


def _tables(args: argparse.Namespace, parts: Sequence[str]) -> Iterator[report.Table]:
    backbone = Backbone.load(args.model)
    if {"inbetweening", "ablation"} & set(parts):
        sets = held_out_sets(load_corpus(args.clips, args.out), args.count)
        if not sets:
            raise InputError(f"{args.clips} has no held-out clip; docs/training.md says which are")
    if "inbetweening" in parts:
        # NVIDIA's model comes without a tokenizer, so the shipped one's latents judge it.
        folder = args.model if args.model and backbone.mid_keyframes else MODEL_DIR
        net = load_weights(folder if folder.is_dir() else folder.parent)
        yield from report.inbetweening_tables(backbone, net, sets, args.out)
    if "commands" in parts:
        yield from report.command_tables(args.model, args.count, args.out)
    if "noisy" in parts:
        yield report.endurance_table(args.model, args.count)
    if "physics" in parts:
        yield report.physics_table(args.model, args.tracker)
    if "tracker" in parts:
        share, specs = min(1, args.count / _FULL_COUNT), dict.fromkeys(["builtin", args.tracker])
        yield "Trackers", {spec: Trials(spec, args.model, share).figures() for spec in specs}
    if "goals" in parts:
        yield "Goals", {"kinematic": driving.goal_figures(min(args.count, 200), args.model)}
    if "objects" in parts:
        columns = {
            name: summary(trials(sizes, min(args.count, 100), args.tracker, args.model))
            for name, sizes in SHIPPED_TRIALS.items()
        }
        yield f"Objects under {args.tracker}", columns
    if "ablation" in parts:
        prepare(args.clips, args.out, 0)
        windows = next(iter(sets.values()))
        yield (
            "Codebooks",
            tokens.codebook_ablation(args.out / "dataset", args.out, windows),
        )
