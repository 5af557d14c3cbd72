"""Pictures and videos of poses, drawn off screen."""

import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from ctypes.util import find_library
from pathlib import Path
from typing import Any

import imageio_ffmpeg
import mujoco
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import uniform_filter1d
from tqdm import tqdm

from g1_model.arrays import Array
from g1_model.errors import InputError, MotionBricksError
from g1_model.files import replacing
from g1_model.motion import Motion
from g1_model.pose import checked_qpos, heading
from g1_sim.model import build_model
from g1_sim.props import Props, Scenery

VIDEO_FPS = 25.0
VIDEO_SIZE = (640, 480)  # pixels
_TILE_SIZE = (256, 336)  # pixels
_TILES_PER_ROW = 6


def render(
    qpos: Array,
    cameras: Array,
    captions: list[str],
    size: tuple[int, int],
    scenery: Scenery | None = None,
) -> Iterator[Image.Image]:
    """Draw one picture of `size` (width, height) for each pose.

    Args:
        qpos: `[T, 36]` poses.
        cameras: `[T, 3]` the x and y that the camera looks at (m), and which way it faces (rad).
        captions: A line of text for each picture.
        size: In pixels.
        scenery: The objects, with a pose for each picture.
    """
    scenery = scenery or Scenery.empty(len(qpos))
    model = build_model(True, scenery.props)
    model.vis.global_.offwidth, model.vis.global_.offheight = size
    data, scene, options = (
        mujoco.MjData(model),
        mujoco.MjvScene(model, model.ngeom + 50),
        mujoco.MjvOption(),
    )
    props = Props(model, data, scenery.props)
    camera = mujoco.MjvCamera()
    camera.distance, camera.elevation = 2.2, -12
    viewport, font = mujoco.MjrRect(0, 0, *size), ImageFont.load_default(15)
    pixels = np.empty((size[1], size[0], 3), np.uint8)
    with ExitStack() as stack:
        stack.callback(_open_gl(size).free)
        context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        stack.callback(context.free)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        for pose, places, (x, y, azimuth), caption in zip(
            qpos, scenery.poses, cameras, captions, strict=True
        ):
            data.qpos[: len(pose)], props.poses = pose, places
            mujoco.mj_kinematics(model, data)
            camera.lookat, camera.azimuth = [x, y, 0.68], np.degrees(azimuth)
            mujoco.mjv_updateScene(
                model, data, options, None, camera, mujoco.mjtCatBit.mjCAT_ALL, scene
            )
            mujoco.mjr_render(viewport, scene, context)
            mujoco.mjr_readPixels(pixels, None, viewport, context)
            image = Image.fromarray(pixels[::-1])
            ImageDraw.Draw(image).text((8, 4), caption, "white", font)
            yield image


def write_video(
    motion: Motion, path: str | Path, caption: str, scenery: Scenery | None = None
) -> None:
    """Write an `.mp4` file in which the camera follows the robot.

    Args:
        motion: What to show.
        path: Where to write it.
        caption: Shown throughout. It should say whether the motion is physical or played back.
        scenery: The objects, with a pose for each of the motion's frames.
    """
    if Path(path).suffix.lower() != ".mp4":
        raise InputError(f"cannot write a video to {path}: its name must end in .mp4")
    qpos = motion.resampled(VIDEO_FPS).qpos
    focus = uniform_filter1d(qpos[:, :2], int(VIDEO_FPS), axis=0, mode="nearest")
    cameras = np.column_stack([focus, np.full(len(qpos), heading(qpos[0]) + 2.2)])
    captions = [f"{caption}   {frame / VIDEO_FPS:.1f} s" for frame in range(len(qpos))]
    frames = np.linspace(0, len(motion.qpos) - 1, len(qpos)).round().astype(int)
    images = render(qpos, cameras, captions, VIDEO_SIZE, scenery and scenery[frames])
    with replacing(path) as partial:
        partial.touch()  # An unwritable place fails here, and not later inside ffmpeg.
        encoder = imageio_ffmpeg.write_frames(
            str(partial), VIDEO_SIZE, fps=VIDEO_FPS, output_params=["-preset", "veryfast"]
        )
        with closing(encoder):
            encoder.send(None)
            for image in tqdm(images, "video", len(qpos), unit="frame", leave=False, disable=None):
                encoder.send(image.tobytes())


def contact_sheet(
    qpos: ArrayLike,
    path: str | Path,
    count: int = 12,
    view: float = 1.9,
    scenery: Scenery | None = None,
    names: Sequence[str] = (),
) -> None:
    """Write one `.png` file of evenly spaced frames, each with its number.

    Args:
        qpos: `[T, 36]` poses.
        path: Where to write it.
        count: How many frames, at most.
        view: The way the camera faces, rad from the robot's heading: pi/2 shows its right side
            and pi its front.
        scenery: The objects, with a pose for each of `qpos`.
        names: A caption for each of `qpos`, in place of its number.
    """
    if Path(path).suffix.lower() != ".png":
        raise InputError(f"cannot write a contact sheet to {path}: its name must end in .png")
    if count < 1:
        raise InputError(f"count is {count}; expected at least 1")
    poses = checked_qpos(qpos, "qpos")
    frames = np.linspace(0, len(poses) - 1, min(count, len(poses))).round().astype(int)
    poses = poses[frames]
    cameras = np.column_stack([poses[:, :2], heading(poses) + view])
    (width, height), columns = _TILE_SIZE, min(len(frames), _TILES_PER_ROW)
    sheet = Image.new("RGB", (width * columns, height * -(-len(frames) // columns)))
    captions = [names[frame] if names else str(frame) for frame in frames]
    tiles = render(poses, cameras, captions, _TILE_SIZE, scenery and scenery[frames])
    for index, tile in enumerate(tiles):
        sheet.paste(tile, (index % columns * width, index // columns * height))
    with replacing(path) as partial:
        sheet.save(partial)


def _open_gl(size: tuple[int, int]) -> Any:
    """A current OpenGL context. MuJoCo's own default needs a display."""
    module = "mujoco"
    if sys.platform == "linux" and not any(map(os.environ.get, ("MUJOCO_GL", "DISPLAY"))):
        module = "mujoco.osmesa" if find_library("OSMesa") else "mujoco.egl"
    try:
        context = importlib.import_module(module).GLContext(*size)
        context.make_current()
    except Exception as error:  # Each OpenGL binding fails in its own way.
        raise MotionBricksError(
            f"cannot draw without OpenGL ({error}); install libosmesa6 and set MUJOCO_GL=osmesa"
        ) from error
    return context
