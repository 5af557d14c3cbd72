"""The formats that `convert` writes, against MuJoCo, known velocities and a real file."""

from pathlib import Path

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

from g1_model.errors import InputError
from g1_model.formats import EXPORTS, read_file, read_motion, write_motion
from g1_model.kinematics import link_positions, standing_pose
from g1_model.motion import Motion
from g1_model.pose import placed
from g1_model.robot import LINK_NAMES
from g1_sim.model import build_model
from motionbricks_bringup.cli import main

MJLAB_SAMPLE = Path(__file__).resolve().parents[3] / "shared/mocap/formats/mjlab_move.npz"


@pytest.fixture
def motion(walk):
    return Motion(placed(walk.qpos[:40], (3, -2, 1.5)), 50)


@pytest.mark.parametrize("format", EXPORTS)
def test_what_is_written_is_recognised_and_unchanged(tmp_path, motion, format):
    path = tmp_path / f"out{EXPORTS[format]}"
    write_motion(motion, path, format)
    reading = read_file(path, fps=50)
    assert reading.format == format
    assert_allclose(reading.motion.qpos, motion.qpos, atol=2e-6)
    write_motion(Motion(motion.qpos[:1], 50), tmp_path / "one" / path.name, format)
    assert len(read_motion(tmp_path / "one" / path.name, format=format).qpos) == 1


def test_mjlab_bodies_are_where_mujoco_puts_them(tmp_path, motion):
    write_motion(motion, tmp_path / "out.npz", "mjlab")
    model, arrays = build_model(), np.load(tmp_path / "out.npz")
    data, bodies = mujoco.MjData(model), [model.body(name).id for name in LINK_NAMES]
    data.qpos[:36] = motion.qpos[17]
    mujoco.mj_kinematics(model, data)
    assert_allclose(arrays["body_pos_w"][17], data.xpos[bodies], atol=1e-5)
    assert_allclose(abs((arrays["body_quat_w"][17] * data.xquat[bodies]).sum(axis=1)), 1, atol=1e-5)


def test_velocities_are_in_the_world_and_blocks_leave_no_seams(tmp_path, monkeypatch):
    """A robot on a turntable at 4 rad/s, whose quaternions never flip, with one wrist turning."""
    monkeypatch.setattr("g1_model.motion._BLOCK", 7)
    time = np.arange(100) / 50
    qpos = np.array([placed(standing_pose((1, 0, 0)), (0, 0, 4 * t)) for t in time])
    qpos[:, -1] = 0.5 * time
    write_motion(Motion(qpos, 50), tmp_path / "out.npz", "mjlab")
    arrays = np.load(tmp_path / "out.npz")
    assert_allclose(arrays["body_ang_vel_w"][:, :-1] - [0, 0, 4], 0, atol=1e-4)
    expected = np.cross([0, 0, 4], arrays["body_pos_w"])
    assert_allclose(arrays["body_lin_vel_w"][1:-1], expected[1:-1], atol=0.01)
    assert_allclose(arrays["joint_vel"] - 0.5 * np.eye(29)[-1], 0, atol=1e-5)
    assert np.abs(np.diff(arrays["body_quat_w"], axis=0)).max() < 0.06


@pytest.mark.skipif(not MJLAB_SAMPLE.exists(), reason="needs ../shared/mocap")
def test_a_real_mjlab_file_is_written_again_as_it_was(tmp_path):
    write_motion(read_motion(MJLAB_SAMPLE), tmp_path / "out.npz", "mjlab")
    theirs, ours = np.load(MJLAB_SAMPLE), dict(np.load(tmp_path / "out.npz"))
    assert set(ours) == set(theirs)
    # A quaternion and its negative are one rotation.
    ours["body_quat_w"] *= np.sign((ours["body_quat_w"] * theirs["body_quat_w"]).sum(-1))[..., None]
    for name in theirs:
        assert ours[name].shape == theirs[name].shape
        assert np.abs(ours[name] - theirs[name]).mean() < 0.03 * np.abs(theirs[name]).mean(), name


def test_a_sonic_folder_is_resampled_and_names_its_bodies(tmp_path, walk, capsys):
    walk.save(tmp_path / "walk.npz")
    folder = tmp_path / "take"
    assert main(["convert", str(tmp_path / "walk.npz"), str(folder), "--to", "sonic"]) == 0
    assert "Resampled it from 30 to 50 fps" in capsys.readouterr().out
    tables = {f.stem: np.loadtxt(f, delimiter=",", skiprows=1) for f in folder.glob("*.csv")}
    widths = {"joint_pos": 29, "joint_vel": 29, "body_pos": 42, "body_quat": 56}
    widths |= {"body_lin_vel": 42, "body_ang_vel": 42}
    assert {n: t.shape for n, t in tables.items()} == {n: (201, w) for n, w in widths.items()}
    assert "Body part indexes:\n[0 4 10 18 5 " in (folder / "metadata.txt").read_text()
    named = ["left_ankle_roll_link", "torso_link", "right_wrist_yaw_link"]
    links = link_positions(walk.qpos[-1:])[0, list(map(LINK_NAMES.index, named))]
    assert_allclose(tables["body_pos"][-1].reshape(14, 3)[[3, 7, 13]], links, atol=1e-5)
    assert main(["convert", str(tmp_path / "walk.npz"), str(folder), "--to", "sonic"]) == 2
    assert "already exists" in capsys.readouterr().err


@pytest.mark.parametrize("format", ["unitree", "sonic"])
def test_a_full_disk_leaves_nothing_half_written(tmp_path, motion, monkeypatch, format):
    def fill_the_disk(path, *arguments, **options):
        path.write_text("0.1,0.2")
        raise OSError(28, "No space left on device")

    (tmp_path / "out.csv").write_text("earlier")
    monkeypatch.setattr(np, "savetxt", fill_the_disk)
    with pytest.raises(InputError, match="No space"):
        write_motion(motion, tmp_path / f"out{EXPORTS[format]}", format)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
