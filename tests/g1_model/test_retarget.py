"""The retargeter, on a synthetic walk and on captured ones."""

import re
import tarfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from g1_model import metrics
from g1_model.bvh import read_bvh
from g1_model.errors import InputError
from g1_model.footing import runs
from g1_model.footprints import planted_feet
from g1_model.kinematics import link_positions
from g1_model.motion import Motion
from g1_model.pose import heading
from g1_model.retarget import _with_double_support, ground, retarget
from g1_model.robot import FOOT_LINKS, HAND_LINKS, LOWER_LIMITS, SPEED_LIMITS, UPPER_LIMITS

CORPUS = Path(__file__).resolve().parents[3] / "shared/mocap/clean.tar.xz"


def assert_clean_walk(motion):
    """Hold a walk to the figures that the retargeter promises."""
    joints = motion.qpos[:, 7:]
    steps = np.abs(np.diff(joints, axis=0))
    assert metrics.skate(motion) <= 0.02
    assert metrics.penetration(motion) <= 0.005
    assert metrics.clearance(motion) >= 0.05
    assert metrics.leg_gap(motion.qpos).min() > 0
    assert np.all((joints >= LOWER_LIMITS) & (joints <= UPPER_LIMITS))
    assert np.all(steps * motion.fps <= SPEED_LIMITS)
    assert steps.max() < 0.4


@pytest.mark.parametrize(
    ("names", "fps", "unit"), [("lafan1", 30, 100), ("cmu", 120, 17.7), ("mixamo", 24, 1)]
)
def test_a_walk_is_clean_whatever_the_names_rate_and_unit(human_walk, walk, names, fps, unit):
    """Each file gives the same walk, without skate, penetration or jumps."""
    motion, _ = retarget(read_bvh(human_walk(names=names, fps=fps, unit=unit)))
    assert (motion.fps, len(motion.qpos)) == (30, 121)
    assert_clean_walk(motion)
    assert metrics.link_errors(motion.qpos, walk.qpos).mean() < 0.01


def test_blocks_leave_no_seams(human_walk, walk, monkeypatch):
    """A long clip is worked through in blocks, to save memory."""
    monkeypatch.setattr("g1_model.motion._BLOCK", 7)
    assert_allclose(retarget(read_bvh(human_walk()))[0].qpos, walk.qpos, atol=1e-9)


def test_the_walk_is_the_performers(human_walk):
    """Speed scales with leg length, and direction, steps and arm swing are kept."""
    motion, contacts = retarget(read_bvh(human_walk()))
    velocity = (motion.qpos[-1, :2] - motion.qpos[0, :2]) / motion.duration
    assert_allclose(velocity, [0.654 / 0.86, 0], atol=0.02)
    assert_allclose(heading(motion.qpos), 0, atol=0.05)
    landings = [start for start, _ in runs(planted_feet(contacts)[:, 0])]
    assert_allclose(landings, [0, 33, 66, 99], atol=2)
    ahead = link_positions(motion.qpos)[..., 0] - motion.qpos[:, :1]
    assert np.corrcoef(ahead[:, FOOT_LINKS[0]], ahead[:, HAND_LINKS[1]])[0, 1] > 0.8


def test_g1_motion_is_set_on_its_feet(walk):
    """A walk that floats and drifts at another rate comes back clean."""
    qpos = walk.resampled(60).qpos
    qpos[:, 2] += 0.2
    qpos[:, 0] += np.linspace(0, 0.3, len(qpos))
    motion, _ = ground(Motion(qpos, 60))
    assert_clean_walk(motion)
    assert_allclose(motion.qpos[:, 2], walk.qpos[:, 2], atol=0.02)


def test_twist_joints_are_not_taken_for_knees(human_walk, walk):
    """A roll joint halfway down each shin changes nothing."""
    path = human_walk()
    text, count = re.subn(
        r"JOINT (\w+)Foot\n{\n.*\n([^}]*})",
        r"JOINT \1LegRoll\n{\nOFFSET 0 -20 0\nJOINT \1Foot\n{\nOFFSET 0 -23 0\n\2\n}",
        path.read_text(),
    )
    path.write_text(text)
    assert count == 2
    assert_allclose(retarget(read_bvh(path))[0].qpos, walk.qpos, atol=1e-6)


def test_a_skeleton_without_feet_is_refused(human_walk):
    """The error says what names are looked for."""
    path = human_walk()
    path.write_text(path.read_text().replace("Foot", "Paw"))
    with pytest.raises(InputError, match="LeftFoot and RightFoot"):
        retarget(read_bvh(path))


def test_motion_with_z_up_is_refused(human_walk):
    """It is not mistaken for a performer who lies down."""
    human = read_bvh(human_walk())
    human.values[:, 4] += 90
    with pytest.raises(InputError, match="must have Y up"):
        retarget(human)


@pytest.mark.skipif(
    not CORPUS.is_file(), reason="needs ../shared/mocap, which is not part of the project"
)
def test_captured_walks_are_clean(tmp_path):
    """Two performers' walks meet the same figures."""
    wanted = {"Female1_B03_Walk1.bvh", "Male1_B3_Walk.bvh"}
    with tarfile.open(CORPUS, "r|xz") as archive:
        while wanted:
            member = archive.next()
            if (name := Path(member.name).name) in wanted:
                wanted.remove(name)
                (tmp_path / name).write_bytes(archive.extractfile(member).read())
                assert_clean_walk(retarget(read_bvh(tmp_path / name))[0])


@pytest.mark.parametrize(("bounce", "feet_down"), [(1, {1, 2}), (-1, {0, 1})])
def test_a_brisk_walk_keeps_a_foot_down_and_a_run_still_flies(bounce, feet_down):
    """Both have a frame without contact between steps. A walker's pelvis is lowest there."""
    frames = np.arange(96)
    planted = np.stack([frames % 24 < 11, (frames + 12) % 24 < 11], axis=1)
    height = 0.75 - 0.02 * bounce * np.cos((frames - 11) * np.pi / 6)
    contacts = _with_double_support(planted.repeat(2, axis=1), np.zeros((96, 2, 6)), height)
    assert set(contacts[:-1, ::2].sum(axis=1)) == feet_down
