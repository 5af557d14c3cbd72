"""Off-screen pictures and videos."""

import os
from ctypes.util import find_library

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

from g1_model.errors import InputError
from g1_model.kinematics import standing_pose
from g1_model.motion import Motion
from g1_sim.video import VIDEO_SIZE, contact_sheet, write_video

needs_opengl = pytest.mark.skipif(
    not (os.environ.get("DISPLAY") or find_library("OSMesa") or find_library("EGL")),
    reason="needs a display, libosmesa6 or libegl1",
)
GLIDE = np.array([standing_pose((500 + 0.2 * frame, 0, 0)) for frame in range(11)])


def robot_share(pixels):
    """How much of the middle of a picture is grey. Sky and floor are blue."""
    height, width, _ = pixels.shape
    middle = pixels[height // 4 : -height // 4, 2 * width // 5 : 3 * width // 5].astype(int)
    return (np.abs(middle[..., 2] - middle[..., 0]) < 15).mean()


@needs_opengl
def test_contact_sheet_shows_the_robot_in_each_tile(tmp_path):
    """The camera finds the robot in every frame, however far from the origin."""
    contact_sheet(GLIDE, tmp_path / "sheet.png", count=3)
    tiles = np.split(np.array(Image.open(tmp_path / "sheet.png")), 3, axis=1)
    assert all(0.2 < robot_share(tile) < 0.9 for tile in tiles)


@needs_opengl
def test_video_has_the_motions_length_and_its_caption(tmp_path):
    """The file decodes to the right number of frames, with white text at the top."""
    write_video(Motion(GLIDE, 50), tmp_path / "run.mp4", "kinematic playback, no physics")
    _, *frames = imageio_ffmpeg.read_frames(str(tmp_path / "run.mp4"))
    assert len(frames) == 6
    pixels = np.frombuffer(frames[-1], np.uint8).reshape(*VIDEO_SIZE[::-1], 3)
    assert (pixels[:25, 100:200].min(axis=2) > 180).sum() > 30
    assert [path.name for path in tmp_path.iterdir()] == ["run.mp4"]


def test_bad_paths_are_named(tmp_path):
    """A wrong suffix or an unwritable place is refused before anything is drawn."""
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=r"must end in \.mp4"):
        write_video(Motion(GLIDE), tmp_path / "run.txt", "")
    with pytest.raises(InputError, match="cannot write"):
        write_video(Motion(GLIDE), tmp_path / "file" / "run.mp4", "")
    with pytest.raises(InputError, match=r"must end in \.png"):
        contact_sheet(GLIDE, tmp_path / "sheet")
