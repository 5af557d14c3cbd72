"""From clips to batches."""

import csv

import numpy as np
import pytest
import torch

from g1_model import metrics
from g1_model.errors import InputError
from g1_model.kinematics import link_positions
from g1_model.layout import COLUMNS, LIMB_COLUMNS
from g1_model.motion import Motion
from g1_model.pose import join_pose, split_pose
from g1_model.robot import FOOT_LINKS, HAND_LINKS
from motionbricks_planner.request import Request
from motionbricks_planner.style import PLAIN_POSTURE
from motionbricks_training.data.batches import draw_batch
from motionbricks_training.data.build import prepare
from motionbricks_training.data.corpus import load_corpus
from motionbricks_training.data.frames import FrameTable
from motionbricks_training.data.warp import as_gait, warp
from motionbricks_training.limbs import Limbs


@pytest.fixture(scope="module")
def batch(prepared):
    """32 examples."""
    table = FrameTable(prepared / "dataset")
    return draw_batch(
        table, Limbs(table.robot, torch.device("cpu")), 32, 24, np.random.default_rng(0)
    )


def test_the_report_says_why_a_clip_is_rejected(prepared):
    """Good clips are split by subject, and a name cannot become a formula."""
    with (prepared / "report.csv").open() as file:
        rows = {row["clip"]: row for row in csv.DictReader(file)}
    assert [rows[f"./0{subject}_01.npz"]["verdict"] for subject in "127"] == [
        "train",
        "train",
        "held out",
    ]
    assert rows["./=flying.npz"]["reason"] == "not on flat ground"
    assert "MOTION" in rows["./broken.bvh"]["reason"]


def test_prepared_data_is_reused(corpus, prepared):
    """A second call writes neither clips nor tables again."""
    files = [*prepared.glob("retargeted/*"), *prepared.glob("dataset/*")]
    before = [path.stat().st_mtime_ns for path in files]
    prepare(corpus, prepared, 1)
    assert [path.stat().st_mtime_ns for path in files] == before


def test_an_empty_folder_is_refused(tmp_path):
    """The error says what was expected."""
    with pytest.raises(InputError, match="holds no clips"):
        prepare(tmp_path, tmp_path / "run", 0)


def test_a_warp_follows_its_path_without_skating(corpus, prepared):
    """A forward walk is re-aimed in other directions, with its feet still locked."""
    recording = load_corpus(corpus, prepared)[0]
    assert recording.kind == "locomotion"
    gait, rng, ends = as_gait(recording.load()), np.random.default_rng(0), []
    for _ in range(5):
        clip, path = warp(gait, PLAIN_POSTURE[None], rng)
        assert np.abs(split_pose(clip.qpos)[0] - path)[:, :2].max() < 0.1
        assert metrics.skate(Motion(clip.qpos)) < 0.02
        ends.append(path[-1, :2])
    assert np.ptp(ends, axis=0).min() > 0.5


def test_training_kinematics_agree_with_the_robot_model(batch):
    """Ankles and hands are where `link_positions` puts them."""
    qpos = join_pose(*(x.flatten(0, 1).double().numpy() for x in (batch.ground, batch.body)))
    expected = link_positions(qpos)[:, FOOT_LINKS + HAND_LINKS]
    np.testing.assert_allclose(batch.points.flatten(0, 1)[:, :4], expected, atol=5e-4)


def test_the_planner_encodes_a_context_as_training_does(batch):
    """Mirrored or not, the networks get the same numbers in both."""
    for ground, body, values in zip(
        batch.ground, batch.body, batch.constraints.values, strict=True
    ):
        request = Request(join_pose(ground[:4].double().numpy(), body[:4].double().numpy()))
        for columns in (COLUMNS["root"], COLUMNS["body"], LIMB_COLUMNS):
            np.testing.assert_allclose(
                request.tensors()["constraints"][:4, columns], values[:4, columns], atol=5e-4
            )
