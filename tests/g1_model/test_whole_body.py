"""Whole-body IK, and distances from boxes."""

import numpy as np
import pytest

from g1_model import whole_body
from g1_model.kinematics import link_transforms, standing_pose
from g1_model.pose import placed
from g1_model.robot import FOOT_LINKS, HAND_LINKS, LOWER_LIMITS, SOLE_POINTS, UPPER_LIMITS
from g1_model.shapes import PALM, box_distances, link_points

LINKS = np.r_[np.repeat(FOOT_LINKS, 4), HAND_LINKS[0]]
POINTS = np.vstack([SOLE_POINTS, SOLE_POINTS, PALM])


def reached(origin, offset, boxes):
    start = standing_pose(origin)[None]
    targets = link_points(link_transforms(start), LINKS, POINTS)
    targets[0, -1] = placed(np.r_[offset, start[0, 3:]], origin)[:3]
    task = whole_body.Task(LINKS, POINTS, targets, np.full((9, 3), 3.0), start[:, :2], boxes)
    qpos = whole_body.solve(start, task, 30)
    return qpos, np.abs(link_points(link_transforms(qpos), LINKS, POINTS) - targets).max()


def test_the_way_out_of_a_box_is_the_gradient_of_the_distance():
    """Inside and outside, for boxes at any yaw."""
    rng = np.random.default_rng(0)
    points, boxes = rng.normal(0, 0.6, (500, 3)), rng.uniform(0.1, 1, (500, 7))
    distances, ways = box_distances(points, boxes)
    assert (distances < 0).sum() > 20
    assert box_distances(points + 1e-6 * ways, boxes)[0] - distances == pytest.approx(
        1e-6, rel=1e-3
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_hand_is_reached_in_balance_at_any_heading(seed):
    """The feet stay, the weight is over them, and the joints match the same reach at home."""
    rng = np.random.default_rng(seed)
    origin, offset = rng.uniform(-3, 3, 3), rng.uniform([0.25, 0, 0.35], [0.45, 0.3, 1.2])
    qpos, miss = reached(origin, offset, np.zeros((0, 7)))
    assert miss < 0.005
    assert whole_body.centre_of_mass(qpos)[0, :2] == pytest.approx(origin[:2], abs=0.02)
    assert ((qpos[0, 7:] > LOWER_LIMITS) & (qpos[0, 7:] < UPPER_LIMITS)).all()
    assert qpos[0, 7:] == pytest.approx(
        reached(np.zeros(3), offset, np.zeros((0, 7)))[0][0, 7:], abs=1e-4
    )


def test_the_knees_keep_out_of_a_box():
    """The same low reach goes into the box only if the box is left out of the task."""
    box, offset = np.array([[0.3, -0.1, 0.2, 0, 0.12, 0.1, 0.2]]), [0.3, 0.25, 0.25]
    blind, (aware, miss) = (
        reached(np.zeros(3), offset, box[:0])[0],
        reached(np.zeros(3), offset, box),
    )
    assert whole_body.intrusion(blind, box)[0] > 0.03
    assert whole_body.intrusion(aware, box)[0] < 0.003 and miss < 0.01
