"""The trainable weights' file: an `.npz` of FP16 arrays and the networks' sizes."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from g1_model.errors import InputError
from g1_model.files import read_arrays, write_arrays
from motionbricks_training.networks.backbone import BackboneNet
from motionbricks_training.networks.config import BackboneCfg

FORMAT_VERSION = 1


def save_weights(net: BackboneNet, path: Path) -> None:
    """Write `net` to `path`."""
    arrays = {name: x.cpu().numpy().astype(np.float16) for name, x in net.state_dict().items()}
    write_arrays(path, FORMAT_VERSION, config=json.dumps(asdict(net.cfg)), **arrays)


def load_weights(path: Path) -> BackboneNet:
    """Read what `save_weights` wrote, or a folder's `weights.npz`, in evaluation mode."""
    if path.is_dir():
        path /= "weights.npz"
    arrays = read_arrays(path, FORMAT_VERSION)
    try:
        net = BackboneNet(BackboneCfg.from_dict(json.loads(str(arrays.pop("config")))))
        net.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} does not hold a backbone's weights: {error!r}") from error
    return net.eval()
