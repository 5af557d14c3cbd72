"""Footprints, contact detection and foot locking."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from g1_model import footprints as fp
from g1_model.footing import CLEARANCE, lock_feet, runs, stand_on
from g1_model.kinematics import foot_transforms, sole_points, standing_pose, transform_points
from g1_model.robot import SOLE_POINTS

STANDING = np.tile(standing_pose(), (40, 1))


@pytest.fixture
def step():
    """Footprints and contacts: both feet drift, and the left is dragged 30 cm in frames 12-26."""
    prints = fp.to_footprints(foot_transforms(STANDING))
    prints[:, 0, 0] += np.interp(np.arange(40), [11, 27], [0, 0.3])
    prints[..., 1] += np.linspace(0, 0.04, 40)[:, None]
    contacts = np.ones((40, 4), bool)
    contacts[12:27, :2] = False
    return prints, contacts


def test_footprints_round_trip():
    """Any foot that is not upside down comes back, and its height is its lowest point's."""
    limits = np.array([2, 2, 1.5, 0.3, 1, 1.4])
    prints = np.random.default_rng(0).uniform(-limits, limits, (200, 2, 6))
    feet = fp.to_transforms(prints)
    assert_allclose(fp.to_footprints(feet), prints, atol=1e-12)
    lowest = transform_points(feet, SOLE_POINTS)[..., 2].min(axis=-1)
    assert_allclose(lowest, prints[..., fp.HEIGHT], atol=1e-12)


@pytest.mark.parametrize(("pitch", "points"), [(0.7, [2, 3]), (-0.4, [0, 1])])
def test_a_rolling_foot_keeps_its_pivot(pitch, points):
    """Changing only the pitch leaves the toe, or the heel, where it was."""
    prints = np.tile([1, 2, 0.5, 0, 0, 0.0], (2, 2, 1))
    prints[1, :, fp.PITCH] = pitch
    flat, rolled = transform_points(fp.to_transforms(prints), SOLE_POINTS[points])
    assert_allclose(rolled, flat, atol=1e-12)


def test_floor_and_contacts_are_found(step):
    """A raised floor is measured, and the stepping foot is off it only during its step."""
    prints, contacts = step
    prints[12:27, 0, fp.HEIGHT] += 0.08
    assert fp.floor_height(prints + 0.3 * np.eye(6)[fp.HEIGHT], 30) == pytest.approx(0.3, abs=1e-3)
    found = fp.detect_contacts(prints, 30)
    assert not found[~contacts].any()
    assert found[:10].all() and found[30:].all() and found[:, 2:].all()


def test_runs_include_both_ends():
    """Stretches at the start and the end are closed."""
    assert runs(np.array([1, 1, 0, 0, 1], bool)) == [(0, 2), (4, 5)]


def test_locked_feet_stay_put_and_swings_clear_the_floor(step):
    """Each stance has one place, and the dragged foot is lifted without a jump."""
    locked = lock_feet(*step)
    for stance in (locked[:12, 0], locked[27:, 0], locked[:, 1]):
        assert_allclose(np.ptp(stance, axis=0), 0, atol=1e-9)
    assert locked[:, 0, fp.HEIGHT].max() == pytest.approx(CLEARANCE)
    assert np.abs(np.diff(locked, axis=0)).max() < 0.025


def test_fixed_frames_anchor_their_stance(step):
    """A fixed frame is unchanged, and the rest of its stance joins it."""
    fixed = np.zeros((40, 2), bool)
    fixed[0] = True
    locked = lock_feet(*step, fixed)
    assert_array_equal(locked[0], step[0][0])
    assert_allclose(locked[:12] - locked[0], 0, atol=1e-4)


def test_the_robot_stands_on_its_footprints(step):
    """The pelvis sinks to let the legs reach, and fixed frames are left alone."""
    prints, fixed = lock_feet(*step), np.arange(40) < 1
    result = stand_on(STANDING, prints, fixed)
    assert_array_equal(result[0], STANDING[0])
    assert_allclose(foot_transforms(result)[1:], fp.to_transforms(prints)[1:], atol=2e-3)
    assert result[-1, 2] < STANDING[-1, 2] - 0.03
    assert sole_points(result)[..., 2].min() > -1e-3
