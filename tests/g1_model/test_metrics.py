"""The quality figures, on motions whose figures are known."""

import numpy as np
import pytest

from g1_model import metrics
from g1_model.kinematics import standing_pose
from g1_model.motion import Motion

TIME = np.arange(51) / 50


def carried(x=0.0, z=0.0):
    """A second of the stance at 50 fps, shifted as a whole."""
    qpos = np.tile(standing_pose(), (len(TIME), 1))
    qpos[:, 0] += x
    qpos[:, 2] += z
    return Motion(qpos, 50)


@pytest.mark.parametrize(
    ("height", "skate", "drag"), [(0, 0.2, 0.2), (0.02, 0.2, np.nan), (0.04, np.nan, np.nan)]
)
def test_sliding_counts_only_near_the_floor(height, skate, drag):
    """Skate is the sliding speed within 3 cm of the floor, and drag within 1 cm."""
    motion = carried(0.2 * TIME, height)
    found = [metrics.skate(motion), metrics.drag(motion)]
    assert found == pytest.approx([skate, drag], nan_ok=True)


def test_one_dragged_foot_is_drag_but_not_skate():
    """Skate looks at the slowest foot, and drag at both."""
    motion = carried()
    motion.qpos[:, 7] -= 0.05 * TIME  # The left hip swings 0.69 m of leg.
    assert metrics.skate(motion) == pytest.approx(0, abs=1e-9)
    assert metrics.drag(motion) == pytest.approx(0.05 * 0.68 / 2, rel=0.05)


def test_clearance_is_the_top_of_a_swing():
    """A hop of 7 cm gives 7 cm, a slide none, and standing has no swing."""
    assert metrics.clearance(carried(TIME, 0.07 * np.sin(np.pi * TIME))) == pytest.approx(
        0.07, 0.01
    )
    assert metrics.clearance(carried(TIME)) == pytest.approx(0, abs=1e-4)
    assert np.isnan(metrics.clearance(carried()))


def test_penetration_is_the_deepest_point():
    """The worst frame counts, and hovering is no penetration."""
    assert metrics.penetration(carried(z=-0.02 * TIME)) == pytest.approx(0.02, abs=1e-4)
    assert metrics.penetration(carried(z=0.1)) == 0


def test_jitter_is_acceleration():
    """A steady speed adds nothing to it."""
    assert metrics.jitter(carried(5 * TIME + 3 * TIME**2 / 2)) == pytest.approx(3)


def test_link_errors_are_distances():
    """A shift of 3 by 4 cm moves every link by 5 cm."""
    errors = metrics.link_errors(carried(0.03, 0.04).qpos, carried().qpos)
    np.testing.assert_allclose(errors, np.full((51, 30), 0.05))


def test_the_leg_gap_closes_as_the_legs_cross():
    """It is positive in the stance, and negative with the hips rolled inwards."""
    qpos = carried().qpos[:2]
    qpos[1, [8, 14]] = -0.18, 0.18
    apart, crossed = metrics.leg_gap(qpos)
    assert apart > 0.1 and crossed < 0
