"""The benchmark's parts run and report every figure. No test depends on what they measure."""

import json
import subprocess
import sys

import pytest
import torch

from motionbricks_bringup.bench import cpu, gpu
from motionbricks_bringup.bench.usage import resident_mb
from motionbricks_bringup.cli import main
from motionbricks_training.export import sample_request
from motionbricks_training.networks.backbone import BackboneNet
from motionbricks_training.networks.config import BackboneCfg, StackCfg

SMALL = BackboneCfg(*[StackCfg(32, 1, 2, 48)] * 5, codebooks=4, codes=8)


def test_the_json_has_each_figure_with_its_percentiles(monkeypatch, capsys):
    """With a small baseline."""
    monkeypatch.setattr(cpu, "RELEASED_SIZE", SMALL)
    monkeypatch.setattr(cpu, "_BATCH", 2)
    assert main(["bench", "--json", "--samples", "10", "--parts", "plans", "batch"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert 0 < figures["batched_fps"]["p99"] <= figures["batched_fps"]["p50"]
    for name in ("baseline", "full_size", "replan", "inbetween", "tracker_tick"):
        assert 0 < figures[f"{name}_ms"]["p50"] <= figures[f"{name}_ms"]["p99"]


def test_the_trace_that_a_gpu_would_capture_is_the_plan():
    """It never reads a value on the host, and follows its inputs as they change in place."""
    net = BackboneNet(SMALL).eval().requires_grad_(False)
    first, second = (sample_request(net, 1, 1, seed).values() for seed in (0, 1))
    inputs = list(map(torch.from_numpy, first))
    eager, traced = gpu.mixed_plans(net, inputs)
    for tensor, values in zip(inputs, second, strict=True):
        tensor.copy_(torch.from_numpy(values))
    torch.testing.assert_close(traced(), eager())
    assert "_local_scalar_dense" not in traced.func.code


def test_memory_counts_a_shared_file_once(tmp_path):
    (path := tmp_path / "library").write_bytes(bytes(40_000_000))
    script = f"""import mmap; own = b"x" * 20_000_000
file = open({str(path)!r}); shared = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
print(shared.find(b"x"), flush=True); open(0).read()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-S", "-c", script]
    with subprocess.Popen(command, **pipes) as one, subprocess.Popen(command, **pipes) as two:
        assert one.stdout.readline() == two.stdout.readline()
        alone, together = resident_mb(one.pid), resident_mb(one.pid, two.pid)
    assert alone > 60
    assert together - alone == pytest.approx(25, abs=6)
