"""Finding SONIC's three files, and reading from one what the other two take."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from g1_model.documents import read_document
from g1_model.errors import InputError, UnknownNameError

REPOSITORY = "nvidia/GEAR-SONIC"
VARIANTS = (REPOSITORY, f"{REPOSITORY}/low_latency", f"{REPOSITORY}/sonic_v1_1")
ENCODER, DECODER, CONFIG = "model_encoder.onnx", "model_decoder.onnx", "observation_config.yaml"
FRAMES = 10  # of the future for the encoder, and of the past for the decoder

_HISTORIES = "base_angular_velocity body_joint_positions body_joint_velocities last_actions"
_DECODER_TERMS = [
    "token_state",
    *(f"his_{name}_{FRAMES}frame_step1" for name in [*_HISTORIES.split(), "gravity_dir"]),
]
# One frame's width, for each term of the encoder. Those of other modes are left at zero.
_WIDTHS = {
    "encoder_mode_4": 4,
    "motion_joint_positions": 29,
    "motion_joint_velocities": 29,
    "motion_anchor_orientation": 6,
    "motion_anchor_orientation_heading": 6,
    "motion_root_z_position": 1,
    "motion_joint_positions_lowerbody": 12,
    "motion_joint_velocities_lowerbody": 12,
    "motion_joint_positions_wrists": 6,
    "vr_3point_local_target": 9,
    "vr_3point_local_orn_target": 12,
    "smpl_joints": 72,
    "smpl_anchor_orientation": 6,
    "smpl_anchor_orientation_heading": 6,
}


@dataclass(frozen=True)
class Layout:
    """Where a reference goes in the encoder's input. Its width alone does not say.

    Attributes:
        width: The whole input's.
        stride: Rows between two of its frames.
        joints: The columns of the reference's joint angles.
        speeds: Those of their speeds.
        rotations: Those of its pelvis's rotation.
        level: That rotation is relative to the robot's yaw alone, not to its whole pelvis.
    """

    width: int
    stride: int
    joints: slice
    speeds: slice
    rotations: slice
    level: bool


def model_folder(path: str) -> Path:
    """The folder at `path`, or else that of a name in `VARIANTS`, downloaded if need be."""
    if (folder := Path(path).expanduser()).is_dir():
        return folder
    name = path.rstrip("/")
    if name not in VARIANTS:
        raise InputError(
            f"{path} is not a folder; expected one with SONIC's {ENCODER}, {DECODER} and "
            f"{CONFIG}, or a name on Hugging Face: {', '.join(VARIANTS)}"
        )
    from huggingface_hub import snapshot_download

    variant = Path(name).relative_to(REPOSITORY)
    files = [str(variant / file) for file in (ENCODER, DECODER, CONFIG)]
    try:
        return Path(snapshot_download(REPOSITORY, allow_patterns=files)) / variant
    except Exception as error:  # Its own errors and its HTTP client's share no other base class.
        raise InputError(
            f"cannot get {name} from Hugging Face; copy its files into a folder and use "
            f"sonic:FOLDER. {' '.join(str(error).split())}"
        ) from error


def read_layout(path: Path) -> Layout:
    """The layout that an `observation_config.yaml` gives the encoder's mode 0, which takes a G1."""
    return read_document(path, _layout)


def _layout(config: Any) -> Layout:
    try:
        decoder = _enabled(config["observations"])
        encoder = _enabled(config["encoder"]["encoder_observations"])
        modes = {mode["mode_id"]: mode for mode in config["encoder"]["encoder_modes"]}
        required = set(modes[0]["required_observations"])
    except (KeyError, TypeError) as error:
        raise InputError(f"it is not SONIC's observation configuration: {error!r}") from error
    if decoder != _DECODER_TERMS:
        raise InputError(f"its decoder takes {decoder}; expected {_DECODER_TERMS}")
    columns, width = {}, 0
    for term in encoder:
        kind, frames = re.findall(r"(?s)^(.*?)(?:_(\d{1,3})frame_step\d+)?$", term)[0]
        if kind not in _WIDTHS:
            raise UnknownNameError("encoder observation", term, _WIDTHS)
        columns[term] = slice(width, width + _WIDTHS[kind] * int(frames or 1))
        width = columns[term].stop
    for stride in (1, 5):
        for rotation in ("anchor_orientation", "anchor_orientation_heading"):
            kinds = "joint_positions", "joint_velocities", rotation
            terms = [f"motion_{kind}_{FRAMES}frame_step{stride}" for kind in kinds]
            if required == {"encoder_mode_4", *terms} and required <= columns.keys():
                joints, speeds, rotations = (columns[term] for term in terms)
                return Layout(width, stride, joints, speeds, rotations, "heading" in rotation)
    raise InputError(
        f"its mode 0 takes {sorted(map(str, required))}; expected {FRAMES} frames each of joint "
        "positions, joint velocities and anchor orientations, all enabled"
    )


def _enabled(terms: Any) -> list[str]:
    names = [term["name"] for term in terms if term["enabled"]]
    if not all(isinstance(name, str) for name in names):
        raise TypeError("a name is not text")
    return names
