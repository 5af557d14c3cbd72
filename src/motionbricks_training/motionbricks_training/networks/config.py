"""Network sizes."""

from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class StackCfg:
    """A transformer: its width, layers, attention heads and feed-forward width."""

    width: int
    layers: int
    heads: int
    hidden: int


@dataclass(frozen=True)
class BackboneCfg:
    """The three modules.

    Attributes:
        timing: The root module's first step; `trajectory` is its second, of the same width.
        codebooks: K, the number of heads that a token is split into.
        codes: Entries in each codebook.
        code_size: Numbers in each entry.
        quantiser: `ema` for learned codebooks, `fsq` for a fixed grid.
    """

    encoder: StackCfg
    decoder: StackCfg
    timing: StackCfg
    trajectory: StackCfg
    pose: StackCfg
    codebooks: int = 8
    codes: int = 16
    code_size: int = 4
    quantiser: str = "ema"

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "BackboneCfg":
        """The inverse of `dataclasses.asdict`."""
        stacks = {name: StackCfg(**size) for name, size in fields.items() if isinstance(size, dict)}
        arguments: dict[str, Any] = {**fields, **stacks}
        return cls(**arguments)


PRESETS = {
    "compact": BackboneCfg(
        encoder=StackCfg(160, 2, 4, 320),
        decoder=StackCfg(224, 3, 4, 512),
        timing=StackCfg(96, 1, 2, 192),
        trajectory=StackCfg(96, 2, 2, 192),
        pose=StackCfg(192, 4, 4, 512),
    ),
    # 23.5 M in the tokenizer, 50 M in the root module and 150 M in the pose module.
    "paper": BackboneCfg(
        encoder=StackCfg(512, 4, 8, 1536),
        decoder=StackCfg(512, 4, 8, 1920),
        timing=StackCfg(768, 3, 12, 3584),
        trajectory=StackCfg(768, 3, 12, 3584),
        pose=StackCfg(1024, 16, 16, 2496),
        codebooks=4,
        codes=180,
        code_size=64,
    ),
}


def preset(name: str, quantiser: str = "ema") -> BackboneCfg:
    """One of `PRESETS`. With FSQ, each head is a square grid of about as many codes."""
    cfg = PRESETS[name]
    if quantiser == "fsq":
        return replace(cfg, quantiser=quantiser, codes=round(cfg.codes**0.5) ** 2, code_size=2)
    return cfg


# The size of NVIDIA's released G1 model, 183 M at inference: the benchmarks' baseline.
RELEASED_SIZE = replace(
    PRESETS["paper"],
    timing=StackCfg(512, 3, 16, 4160),
    trajectory=StackCfg(512, 3, 16, 4160),
    pose=StackCfg(1024, 16, 16, 2080),
    codebooks=8,
    codes=10,
    code_size=32,
)
