"""What the guard lets through."""

from dataclasses import replace

import numpy as np
import pytest

from g1_model.errors import InputError
from g1_model.kinematics import standing_pose
from g1_model.pose import placed
from g1_model.reference import Reference
from g1_tracking_bridge.guard import checked_reference


def window(qpos, first, count=45):
    """The reference that begins at frame `first`."""
    return Reference(first / 30, qpos[first : first + count].copy(), np.ones((count, 4), bool))


def shifted(reference, index, amount):
    """The reference with `amount` added at `index` of its qpos."""
    reference.qpos[index] += amount
    return reference


def test_good_references_pass_as_a_copy(gait):
    """A continuing reference passes, with either sign of quaternion, safe from later edits."""
    reference = window(gait, 33)
    reference.qpos[::2, 3:7] *= -1
    checked = checked_reference(reference, window(gait, 30), 1.15)
    assert np.allclose(checked.qpos, reference.qpos)
    assert not np.shares_memory(checked.qpos, reference.qpos)


def test_a_shift_of_the_planners_frame_is_undone(gait):
    """However far the planner moves its timeline, the robot's motion stays as it was."""
    reference = window(gait, 33)
    elsewhere = replace(reference, qpos=placed(reference.qpos, (40, -3, 2.5)))
    checked = checked_reference(elsewhere, window(gait, 30), 1.15)
    assert np.allclose(checked.qpos, reference.qpos)


def test_a_short_stance_passes():
    """A reference need not reach ahead if it ends standing still."""
    stance = window(np.tile(standing_pose(), (2, 1)), 0, 2)
    assert checked_reference(stance, None, 0.0).end == stance.end


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda r: shifted(r, (40, 9), np.nan), r"qpos\[40, 9\] is not finite"),
        (lambda r: shifted(r, (40, 3), 1), "quaternion"),
        (lambda r: shifted(r, np.s_[:, 10], 3), "left_knee_joint is 3"),
        (lambda r: shifted(r, np.s_[:, 0], 1e300), "pelvis's x"),
        (lambda r: shifted(r, np.s_[:, 2], 2), "pelvis's height"),
        (lambda r: shifted(r, np.s_[40:, 16], 1), "right_knee_joint jumps .* in one frame"),
        (lambda r: shifted(r, np.s_[40:, 1], 0.5), "position jumps .* in one frame"),
        (lambda r: shifted(r, np.s_[1:, 1], 0.1), "position jumps 0.1 m at the seam"),
        (lambda r: shifted(r, np.s_[:, 25], 0.5), "left_elbow_joint jumps 0.5 rad at the seam"),
        (lambda r: shifted(r, np.s_[:, 4], 0.1), "rotation .* seam"),
        (lambda r: replace(r, qpos=r.qpos[:, :30]), r"shape \[45, 30\]"),
        (lambda r: replace(r, contacts=r.contacts[1:]), "contacts has shape"),
        (lambda r: replace(r, qpos=r.qpos[:1], contacts=r.contacts[:1]), "1 frames"),
        (lambda r: replace(r, qpos=r.qpos[:9], contacts=r.contacts[:9]), "ends in mid-motion"),
        (lambda r: replace(r, fps=0), "fps is 0"),
        (lambda r: replace(r, start=np.inf), "start is not finite"),
        (lambda r: replace(r, start=0.5), "too old"),
        (lambda r: replace(r, start=5), "in the future"),
        (lambda r: replace(r, start=1), "out of order"),
    ],
)
def test_faults_are_named(gait, spoil, cause):
    """Each kind of bad reference is refused with its cause."""
    with pytest.raises(InputError, match=cause):
        checked_reference(spoil(window(gait, 33)), window(gait, 30), 1.15)
