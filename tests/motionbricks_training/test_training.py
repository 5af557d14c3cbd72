"""The training loop, and the commands round it."""

import json
import os
import subprocess
import sys
import time

import numpy as np
import pytest
import torch

from g1_model.errors import InputError
from motionbricks_bringup.cli import main
from motionbricks_planner import Backbone
from motionbricks_planner.backbone import MODEL_DIR
from motionbricks_training.export import export, sample_request
from motionbricks_training.trainer import TrainCfg, train
from motionbricks_training.weights import load_weights, save_weights

# Trains the weights in a folder: WEIGHTS_DIR DATASET STEPS BATCH.
SCRIPT = """
import os, sys, torch
from pathlib import Path
from motionbricks_training.trainer import TrainCfg, train
from motionbricks_training.weights import load_weights
if "RANK" in os.environ:
    torch.distributed.init_process_group("gloo")
run, cfg = Path(sys.argv[1]), TrainCfg(int(sys.argv[3]), int(sys.argv[4]), 5e-3, 0.4, 0, 0.0)
net, losses = load_weights(run / "start.npz"), []
train(net, Path(sys.argv[2]), run, cfg, lambda step, parts: losses.append(parts["pose"]))
torch.save((net.state_dict(), losses), run / f"rank{os.environ.get('RANK', 0)}.pt")
"""
QUIET = {**os.environ, "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}


@pytest.fixture
def start(tiny_net, prepared, tmp_path):
    """Starts `SCRIPT` in a named folder, always from the same weights."""

    def launch(name, steps, batch, **environment):
        save_weights(tiny_net(), tmp_path / name / "start.npz")
        arguments = [tmp_path / name, prepared / "dataset", steps, batch]
        return subprocess.Popen(
            [sys.executable, "-c", SCRIPT, *map(str, arguments)], env=QUIET | environment
        )

    return launch


def test_both_stages_learn(tiny_net, prepared, tmp_path):
    """Reconstruction, path and token losses all fall."""
    history = []
    cfg = TrainCfg(steps=160, batch=16, learning_rate=1e-2, tokenizer_share=0.4)
    train(tiny_net(), prepared / "dataset", tmp_path, cfg, lambda _, losses: history.append(losses))
    for name in ("points", "path", "tokens", "contacts"):
        values = [losses[name] for losses in history if name in losses]
        assert np.mean(values[-20:]) < 0.9 * np.mean(values[:10]), name


def test_a_killed_run_resumes_to_the_same_weights(start, tmp_path):
    """SIGKILL in mid-run loses nothing."""
    whole, broken = start("whole", 60, 8), start("broken", 60, 8)
    while not (tmp_path / "broken/checkpoint.pt").exists() and broken.poll() is None:
        time.sleep(0.02)
    broken.kill()
    assert broken.wait() < 0
    assert start("broken", 60, 8).wait() == whole.wait() == 0
    (resumed, losses), (expected, _) = (
        torch.load(tmp_path / f"{n}/rank0.pt") for n in ("broken", "whole")
    )
    assert len(losses) < 60
    torch.testing.assert_close(resumed, expected, rtol=0, atol=0)


def test_two_ranks_learn_as_one_does(start, tmp_path, unused_port):
    """With half the batch each they stay identical, codebooks too, and get as far."""
    group = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(unused_port)}
    ranks = [start("two", 80, 8, RANK=str(rank), **group) for rank in range(2)]
    assert [process.wait() for process in [*ranks, start("one", 80, 16)]] == [0, 0, 0]
    (first, losses), (second, others), (_, alone) = (
        torch.load(tmp_path / name) for name in ("two/rank0.pt", "two/rank1.pt", "one/rank0.pt")
    )
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert losses != others
    assert np.mean(losses[-30:] + others[-30:]) == pytest.approx(np.mean(alone[-30:]), rel=0.1)


def test_another_presets_checkpoint_is_left_alone(tiny_net, prepared, tmp_path):
    """The error says to train in another folder."""
    cfg = TrainCfg(steps=1, batch=2)
    train(tiny_net(), prepared / "dataset", tmp_path, cfg, lambda *_: None)
    with pytest.raises(InputError, match="another folder"):
        train(load_weights(MODEL_DIR), prepared / "dataset", tmp_path, cfg, lambda *_: None)


def test_fine_tuning_is_one_command(corpus, tmp_path, capsys):
    """It writes a model that differs from the shipped one, and that `evaluate` takes."""
    options = ["--out", str(tmp_path), "--steps", "3", "--batch", "4", "--warp-minutes", "0.4"]
    assert main(["train", str(corpus), "--fine-tune", *options]) == 0
    assert list(tmp_path.glob("tensorboard/events.*"))
    tuned, shipped = load_weights(tmp_path), load_weights(MODEL_DIR)
    assert not torch.equal(tuned.pose.heads.weight, shipped.pose.heads.weight)
    assert torch.equal(tuned.quantiser.codebooks, shipped.quantiser.codebooks)

    options = ["--model", str(tmp_path), "--out", str(tmp_path), "--count", "8"]
    assert main(["evaluate", str(corpus), *options]) == 0
    figures = json.loads((tmp_path / "figures.json").read_text())
    locomotion = figures["In-betweening: locomotion"]
    assert locomotion["real"]["body_error_cm"] == 0
    assert locomotion["interpolation"]["body_error_ratio"] == 1
    assert locomotion["backbone"]["body_error_ratio"] < 0.5
    assert figures["Goals"]["kinematic"]["within_2_cm_and_3_deg_and_still"] == 8
    assert (tmp_path / "commands.png").exists()
    assert "## Steady commands" in capsys.readouterr().out


def test_the_shipped_graph_is_the_shipped_weights(tmp_path):
    """Exporting the weights again gives a graph with the same outputs."""
    net = load_weights(MODEL_DIR)
    export(net, tmp_path / "backbone.onnx")
    shipped, exported = (
        Backbone.load(MODEL_DIR, "onnxruntime").engine,
        Backbone.load(tmp_path, "onnxruntime").engine,
    )
    request = sample_request(net, shipped.input_shapes["noise"][1], 1, 0)
    np.testing.assert_allclose(
        shipped.run(request)["body"], exported.run(request)["body"], atol=1e-4
    )
