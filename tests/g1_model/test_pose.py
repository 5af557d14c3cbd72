"""Operations on poses, and the motion file."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from g1_model import pose
from g1_model.errors import InputError
from g1_model.kinematics import link_positions, standing_pose
from g1_model.motion import Motion
from g1_model.robot import LOWER_LIMITS, MIRROR_ORDER, UPPER_LIMITS

STANCE = standing_pose()[None]


def test_placing_is_a_rigid_move(poses):
    """Every link, and the heading, turns about the origin and then shifts."""
    moved = pose.placed(poses, (1, 2, np.pi / 2))
    x, y, z = link_positions(poses).T
    assert_allclose(link_positions(moved), np.array([1 - y, 2 + x, z]).T, atol=1e-12)
    assert_allclose(pose.wrap_angle(pose.heading(moved) - pose.heading(poses)), np.pi / 2)


def test_a_mirror_image_swaps_sides(poses):
    """Each link lands on its twin's reflection, within the limits, and twice is no change."""
    mirrored = pose.mirrored(poses)
    twins = link_positions(poses)[:, [0, *(MIRROR_ORDER + 1)]]
    assert_allclose(link_positions(mirrored), twins * [1, -1, 1], atol=1e-4)
    assert np.all((mirrored[:, 7:] >= LOWER_LIMITS) & (mirrored[:, 7:] <= UPPER_LIMITS))
    assert_array_equal(pose.mirrored(mirrored), poses)


@pytest.mark.parametrize("pitch", [0, 80, 90, 120])
def test_heading_survives_a_deep_bow(pitch):
    """Pitching through the horizontal does not change it."""
    rotation = Rotation.from_euler("ZY", [40, pitch], degrees=True)
    qpos = pose.assemble(np.zeros(3), rotation, np.zeros(29))
    assert np.degrees(pose.heading(qpos)) == pytest.approx(40)


def test_interpolation_takes_the_short_way_and_holds_the_ends():
    """Opposite quaternion signs and the seam at pi do not spin the pelvis."""
    ends = np.stack([standing_pose((0, 0, 3.0)), standing_pose((2, 0, -3.0))])
    before, middle, after = pose.interpolate(ends, [-5, 0.5, 9])
    assert_allclose([before, after], ends, atol=1e-12)
    assert_allclose(np.abs(pose.ground_pose(middle)), [1, 0, np.pi], atol=1e-9)


def test_resampling_keeps_the_timing(walk):
    """Twice the rate has the same duration and passes through the same frames."""
    doubled = walk.resampled(60)
    assert doubled.duration == pytest.approx(walk.duration)
    assert_allclose(doubled.qpos[::2], walk.qpos, atol=1e-12)


def test_a_motion_file_round_trips(poses, tmp_path):
    """Poses, rate and extra arrays come back exactly, and nothing else is left behind."""
    path = tmp_path / "new" / "run.npz"
    Motion(poses, 50).save(path, reference=poses[::-1])
    loaded = Motion.load(path)
    assert_array_equal(loaded.qpos, poses)
    assert loaded.fps == 50
    with np.load(path) as archive:
        assert_array_equal(archive["reference"], poses[::-1])
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"qpos": STANCE}, "has qpos and fps"),
        ({"qpos": STANCE[:, :35], "fps": 30}, r"expected \[N, 36\]"),
        ({"qpos": STANCE[:0], "fps": 30}, "no frames"),
        ({"qpos": STANCE * np.nan, "fps": 30}, "not finite"),
        ({"qpos": STANCE * 0, "fps": 30}, "quaternion of length 0"),
        ({"qpos": STANCE, "fps": 0}, "fps is 0"),
        ({"qpos": STANCE.astype(object), "fps": 30}, "cannot read"),
        ({"qpos": STANCE, "fps": 30, "format_version": 99}, "version 99"),
    ],
)
def test_a_bad_motion_file_is_refused(tmp_path, arrays, cause):
    """The error names the file and the cause."""
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(InputError, match=cause) as error:
        Motion.load(tmp_path / "bad.npz")
    assert "bad.npz" in str(error.value)
