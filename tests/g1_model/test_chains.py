"""The compiled kinematics."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from g1_model.chains import chain_ends
from g1_model.footing import stand_on
from g1_model.footprints import footprints_of
from g1_model.ik import solve_legs
from g1_model.kinematics import foot_transforms, link_transforms, standing_pose


@pytest.mark.parametrize("links", [[0], [6, 12], [29, 3, 22]])
def test_chains_end_where_the_whole_tree_does(links):
    """Also for arrays that are read-only, strided or single precision."""
    qpos = np.random.default_rng(0).normal(size=(36, 9)).astype(np.float32).T
    qpos.flags.writeable = False
    expected = link_transforms(qpos.astype(float))[:, links]
    assert_allclose(chain_ends(qpos, links), expected, atol=1e-12)


def test_too_few_feet_are_an_error():
    """Nothing is read past the end of an array."""
    qpos = np.tile(standing_pose(), (5, 1))
    with pytest.raises(IndexError):
        solve_legs(qpos, foot_transforms(qpos[:3]))


def test_a_nan_is_not_turned_into_a_pose():
    """Clamping to the joints' ranges leaves it for the bridge's guard to find."""
    qpos = np.tile(standing_pose(), (5, 1))
    prints = footprints_of(qpos)
    prints[2, 0, 0] = np.nan
    assert np.isnan(stand_on(qpos, prints)[2]).any()
