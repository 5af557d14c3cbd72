"""What the tokens carry, and distances between distributions in the tokenizer's latent space."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from scipy.linalg import sqrtm
from scipy.spatial.distance import cdist
from torch import Tensor

from g1_model import footprints as fp
from g1_model.arrays import Array
from g1_model.kinematics import foot_transforms
from g1_model.layout import END_FRAMES, FRAMES_PER_TOKEN
from g1_model.motion import FPS
from g1_model.pose import join_pose, seen_from, split_pose
from motionbricks_planner.request import Request
from motionbricks_training.data.warp import smooth_path
from motionbricks_training.evaluation.inbetweening import Figures, errors
from motionbricks_training.networks.backbone import BackboneNet
from motionbricks_training.networks.conditions import Constraints
from motionbricks_training.networks.config import preset
from motionbricks_training.trainer import TrainCfg, train


@dataclass(frozen=True, eq=False)
class Encoded:
    """N windows, each in the frame of its last context pose.

    Attributes:
        latent: `[N, T / 4, K D]` before quantisation.
        context: Constraints on the first four frames only.
    """

    qpos: Array
    path: Tensor
    latent: Tensor
    context: Constraints


def _tensor(arrays: list[Array]) -> Tensor:
    return torch.tensor(np.array(arrays), dtype=torch.float32)


@torch.no_grad()
def encode(net: BackboneNet, windows: Array) -> Encoded:
    """Run the encoder on windows `[N, T, 36]`."""
    rows = []
    for window in windows:
        ground, body = split_pose(window)
        feet = foot_transforms(window)
        contacts = fp.detect_contacts(fp.to_footprints(feet), FPS)
        ankles = seen_from(ground[:, None], feet[..., :3, 3])
        ankles[..., 2] = feet[..., 2, 3]
        ground = seen_from(ground[END_FRAMES - 1], ground)
        request = Request(window[:END_FRAMES]).tensors()
        known = (request[name][: len(window)] for name in ("constraints", "given"))
        rows.append(
            (
                join_pose(ground, body),
                smooth_path(ground),
                body,
                ankles.reshape(-1, 6),
                contacts,
                *known,
            )
        )
    qpos, *columns = map(list, zip(*rows, strict=True))
    path, bodies, ankle_rows, contact_rows, values, given = map(_tensor, columns)
    valid = torch.ones(len(windows), windows.shape[1] // FRAMES_PER_TOKEN)
    latent = net.encoder(bodies, ankle_rows, contact_rows, valid)
    return Encoded(np.array(qpos), path, latent, Constraints(values, given))


@torch.no_grad()
def decode(net: BackboneNet, encoded: Encoded, tokens: Tensor) -> Array:
    """`[N, T, 36]` from tokens `[N, T / 4, K]`, the path and the context, with no clean-up."""
    path, codes = encoded.path, net.quantiser.lookup(net.quantiser.one_hot(tokens))
    known = net.known(path, encoded.context, torch.ones(path.shape[:2]))
    ground, body, _ = net.decoder(codes, path, known, encoded.context, torch.ones(codes.shape[:2]))
    return np.array(list(map(join_pose, ground.double().numpy(), body.double().numpy())))


def token_figures(net: BackboneNet, windows: Array) -> Figures:
    """Decode with a window's own tokens, with another window's, and along a bent path."""
    encoded = encode(net, windows)
    tokens = net.quantiser(encoded.latent)[1]
    own = decode(net, encoded, tokens)
    # The path turns by 0.5 rad/s more than the recording did.
    turn = 0.5 * (torch.arange(windows.shape[1]) - END_FRAMES + 1).clamp(min=0) / FPS
    position = torch.complex(encoded.path[..., 0], encoded.path[..., 1])
    steps = position.diff(dim=1, prepend=torch.zeros(len(windows), 1))
    position = (steps * torch.exp(1j * turn)).cumsum(dim=1)
    bent = torch.stack([position.real, position.imag, encoded.path[..., 2] + turn], dim=2)
    warped = decode(net, replace(encoded, path=bent), tokens)

    def end_distance(ends: Array, path: Tensor) -> float:
        return 100 * float(np.linalg.norm(ends[:, :2] - path[:, -1, :2].numpy(), axis=1).mean())

    return {
        "own_tokens_cm": 100 * errors(own, encoded.qpos).mean(),
        "shuffled_tokens_cm": 100
        * errors(decode(net, encoded, tokens.roll(1, 0)), encoded.qpos).mean(),
        "new_path_moved_cm": end_distance(own[:, -1], bent),
        "new_path_missed_cm": end_distance(warped[:, -1], bent),
        "new_path_joint_change_rad": np.abs(warped - own)[..., 7:].mean(),
    }


def distribution_figures(net: BackboneNet, motions: Array, windows: Array) -> Figures:
    """FID and MMD between the latents of two sets of motions, over their generated frames."""
    made, real = (
        encode(net, x).latent[:, 1:-1].flatten(0, 1).double().numpy() for x in (motions, windows)
    )
    made, real = ((x - real.mean(axis=0)) / real.std(axis=0) for x in (made, real))
    one, two = np.cov(made.T), np.cov(real.T)
    fid = (made.mean(axis=0) ** 2).sum() + np.trace(one + two - 2 * sqrtm(one @ two).real)

    def kernel(a: Array, b: Array) -> float:
        return np.exp(-cdist(a, b, "sqeuclidean") / (2 * real.shape[1])).mean()

    squared = kernel(made, made) + kernel(real, real) - 2 * kernel(made, real)
    return {"fid": max(fid, 0), "mmd": max(squared, 0) ** 0.5}


def codebook_ablation(
    dataset: Path, run: Path, windows: Array, steps: int = 400
) -> dict[str, Figures]:
    """Train small tokenizers, and measure their error as a share of the tokens is corrupted."""
    compact = preset("compact")
    variants = {
        "1 codebook of 1024": replace(compact, codebooks=1, codes=1024, code_size=32),
        "8 codebooks of 16": compact,
        "8 FSQ grids of 16": preset("compact", "fsq"),
    }
    figures: dict[str, Figures] = {}
    for name, cfg in variants.items():
        torch.manual_seed(0)
        net, schedule = BackboneNet(cfg), TrainCfg(steps, batch=64, tokenizer_share=1)
        train(net, dataset, run / f"{name.replace(' ', '_')}_{steps}", schedule, lambda *_: None)
        encoded = encode(net.cpu().eval(), windows)
        tokens = net.quantiser(encoded.latent)[1]
        torch.manual_seed(0)
        draw, wrong = torch.rand(tokens.shape), torch.randint_like(tokens, cfg.codes)
        figures[name] = {}
        for percent in (0, 10, 30):
            decoded = decode(net, encoded, torch.where(draw < percent / 100, wrong, tokens))
            miss = 100 * errors(decoded, encoded.qpos)
            figures[name][f"mean_cm_at_{percent}_percent"] = miss.mean()
            figures[name][f"worst_cm_at_{percent}_percent"] = miss.max(axis=(1, 2)).mean()
    return figures
