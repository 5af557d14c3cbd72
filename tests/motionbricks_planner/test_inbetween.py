"""`Backbone.inbetween` with the shipped model."""

import numpy as np
import pytest

from g1_model import metrics
from g1_model.errors import InputError
from g1_model.kinematics import link_positions, standing_pose
from g1_model.pose import ground_pose, interpolate, placed
from g1_model.robot import FOOT_LINKS, HAND_LINKS
from motionbricks_planner import Backbone, Keyframe

STANDING = np.tile(standing_pose(), (4, 1))
AHEAD = np.tile(standing_pose((0.6, 0.1, 0.4)), (4, 1))


@pytest.mark.parametrize("frames", [12, 36, 37, 64])
def test_the_motion_has_the_length_and_the_ends_asked_for(backbone, frames):
    """Context and target are met exactly, at any length."""
    qpos = backbone.inbetween(STANDING, AHEAD, frames).qpos
    assert qpos.shape == (frames, 36)
    np.testing.assert_allclose(qpos[:4], STANDING, atol=1e-9)
    np.testing.assert_allclose(qpos[-4:], AHEAD, atol=1e-9)


def test_it_steps_between_two_stances(backbone):
    """The feet do not slide there."""
    motion = backbone.inbetween(STANDING, AHEAD, 56)
    assert metrics.skate(motion) < 0.03
    assert metrics.clearance(motion) > 0.03


def test_the_model_takes_longer_for_a_longer_way(driver, backbone):
    """Without `frames`, the duration fits the keyframes."""
    walk = driver.run(6, (0.8, 0, 0)).qpos[90:]
    for frames in (24, 48):
        assert len(backbone.inbetween(walk[:4], walk[frames - 4 : frames]).qpos) == pytest.approx(
            frames, abs=8
        )


def test_it_beats_interpolation_on_a_walk_from_elsewhere(backbone, g1_walk):
    """On a clip that it never trained on, the body error is under half."""
    ours, straight = [], []
    for start in range(10, 110, 10):
        window = g1_walk[start : start + 36]
        made = backbone.inbetween(window[:4], window[-4:], 36).qpos
        ours.append(metrics.link_errors(made[4:-4], window[4:-4]))
        line = interpolate(window[[3, 32]], np.arange(1, 29) / 29)
        straight.append(metrics.link_errors(line, window[4:-4]))
    assert np.mean(ours) < 0.5 * np.mean(straight)


def test_the_motion_does_not_depend_on_where_it_is(backbone):
    """Far from the origin and across the heading's wrap, it is the same motion."""
    origin = (900, -400, 3.0)
    here = backbone.inbetween(STANDING, AHEAD, 48, temperature=0).qpos
    there = backbone.inbetween(placed(STANDING, origin), placed(AHEAD, origin), 48, temperature=0)
    assert metrics.link_errors(there.qpos, placed(here, origin)).max() < 1e-3


def test_seeds_repeat_and_differ(backbone):
    """One seed always gives one motion, and another gives another."""
    one, again, other = (
        backbone.inbetween(STANDING, AHEAD, 56, seed, 1.0).qpos for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(one, again)
    assert metrics.link_errors(one, other).max() > 0.02


def test_any_subset_of_constraints_is_met_at_any_frame(backbone):
    """A hand, a foot and the root, each alone at its frame, are met within 2 cm."""
    hand, foot, root = (0.3, -0.2, 1.0), (0.15, 0.12, 0.12), (0.5, 0, 0.3)
    keys = [Keyframe(20, right_hand=hand), Keyframe(30, left_foot=foot), Keyframe(-1, root=root)]
    qpos = backbone.inbetween(STANDING, keys, 56).qpos
    links = link_positions(qpos)
    assert np.linalg.norm(links[20, HAND_LINKS[1]] - hand) < 0.02
    assert np.linalg.norm(links[30, FOOT_LINKS[0]] - foot) < 0.02
    np.testing.assert_allclose(ground_pose(qpos[-1]), root, atol=0.01)
    assert np.abs(np.diff(qpos[:, 7:], axis=0)).max() < 0.4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((STANDING[:3], AHEAD), r"context has shape \[3, 36\]"),
        ((STANDING, AHEAD * np.nan), "target.* is not finite"),
        ((STANDING, AHEAD * 0), "quaternion"),
        ((STANDING, AHEAD, 65), "frames is 65"),
        ((STANDING, placed(AHEAD, (50, 0, 0))), "too far"),
        ((STANDING, [Keyframe(left_hand=(0, 0, 2.5))]), "left_hand keyframe .* out of reach"),
        ((STANDING, [Keyframe(2, root=(0, 0, 0))]), "at frame 2"),
        ((STANDING, [Keyframe(-9, root=(0, 0, 0))]), "needs `frames`"),
    ],
)
def test_bad_requests_are_refused(backbone, arguments, cause):
    """The error names the cause."""
    with pytest.raises(InputError, match=cause):
        backbone.inbetween(*arguments)


def test_a_missing_model_is_named(tmp_path):
    """The error has the path that was tried."""
    with pytest.raises(InputError, match=r"backbone\.onnx"):
        Backbone.load(tmp_path)
