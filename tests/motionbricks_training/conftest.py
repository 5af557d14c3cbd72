"""A small corpus of the planner's own walks, and tiny networks."""

import socket

import numpy as np
import pytest
import torch

from g1_model.motion import Motion
from motionbricks_scenarios import Event, Scenario, rollout
from motionbricks_training.data.build import prepare
from motionbricks_training.networks.backbone import BackboneNet
from motionbricks_training.networks.config import BackboneCfg, StackCfg

# On a busy machine, threads that wait for each other make small networks many times slower.
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Three walks, of which subject 7's is held out, a clip that flies, and a broken file."""
    folder = tmp_path_factory.mktemp("clips")
    for name, velocity in {
        "01_01": (0.8, 0, 0),
        "02_01": (0.6, 0, 0.4),
        "07_01": (0.9, 0, -0.2),
    }.items():
        run = rollout(Scenario(9, (Event(1, velocity), Event(7, (0, 0, 0)))), "none")
        run.motion.save(folder / f"{name}.npz")
    flying = run.qpos.copy()
    flying[:, 2] += np.linspace(0, 3, len(flying))
    Motion(flying, run.fps).save(folder / "=flying.npz")
    (folder / "broken.bvh").write_text("HIERARCHY")
    rows = "".join(f"{path.name};Locomotion/walk\r\n" for path in folder.glob("0*.npz"))
    (folder / "manifest.csv").write_text(f"My clips\r\n\r\nPath;Category\r\n{rows}", "utf-8-sig")
    return folder


@pytest.fixture(scope="session")
def prepared(corpus, tmp_path_factory):
    """A run's folder with its data set."""
    run = tmp_path_factory.mktemp("run")
    prepare(corpus, run, 1)
    return run


@pytest.fixture
def tiny_net():
    """Makes the same small networks each time."""

    def make():
        torch.manual_seed(0)
        return BackboneNet(BackboneCfg(*[StackCfg(32, 1, 2, 48)] * 5, codebooks=4, codes=8))

    return make


@pytest.fixture
def unused_port():
    """A free TCP port on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
