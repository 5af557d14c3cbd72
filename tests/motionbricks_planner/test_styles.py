"""Styles, and their files."""

from itertools import combinations

import numpy as np
import pytest

from g1_model import metrics
from g1_model.errors import InputError
from g1_model.layout import POSTURE_COLUMNS
from g1_model.pose import split_pose
from motionbricks_bringup.cli import main
from motionbricks_planner import PlannerCfg
from motionbricks_planner.style_files import load_styles, read_style

STYLES = load_styles()


def mean_posture(motion):
    """`[20]` as in a style."""
    return split_pose(motion.qpos)[1][:, POSTURE_COLUMNS].mean(axis=0)


@pytest.mark.parametrize("name", STYLES)
def test_a_style_is_taken_up_in_mid_stride(driver, name):
    """The walk goes on, in the style's posture."""
    driver.run(2, (0.5, 0, 0))
    driver.planner.set_style(name)
    change, walk = driver.run(2, (0.5, 0, 0)), driver.run(3, (0.5, 0, 0))
    miss = np.abs(mean_posture(walk) - STYLES[name].posture(np.array([0.5]))[0])
    assert miss[0] < 0.02
    assert miss.max() < 0.2
    assert max(metrics.skate(change), metrics.skate(walk)) < 0.015
    assert np.ptp(walk.qpos[:, 0]) == pytest.approx(1.5, abs=0.1)


def test_styles_blend(driver):
    """The walk's posture lies between them by their weights, at the slower one's limits."""
    driver.planner.set_style("Walk:1 + zombie:3")
    driver.run(2, (2, 0, 0))
    walk, speed = driver.run(3, (2, 0, 0)), np.array([0.7])
    expected = (STYLES["walk"].posture(speed) + 3 * STYLES["zombie"].posture(speed))[0] / 4
    np.testing.assert_allclose(mean_posture(walk), expected, atol=0.2)
    assert driver.planner.velocity[0] == STYLES["zombie"].limits.forward


@pytest.mark.parametrize(
    ("name", "cause"),
    [("walk+waltz", "unknown style 'waltz'"), ("walk:x", "weight"), ("walk:0", "above 0")],
)
def test_a_bad_name_leaves_the_style_alone(driver, name, cause):
    """The error names the cause."""
    with pytest.raises(InputError, match=cause):
        driver.planner.set_style(name)
    assert driver.planner.style.name == "walk"


def test_the_styles_differ():
    """Between any two, some link stands 10 cm apart."""
    assert len(STYLES) >= 10
    for one, other in combinations(STYLES.values(), 2):
        assert metrics.link_errors(one.stance[None], other.stance[None]).max() > 0.1


def test_a_crouch_has_the_commanded_height(driver):
    """It sinks where it stands, and walks at that height."""
    driver.planner.set_style("crouch", height=0.65)
    standing = driver.run(2.5).qpos
    np.testing.assert_allclose(standing[-1, :3], [0, 0, 0.65], atol=0.005)
    assert driver.run(4, (0.4, 0, 0)).qpos[:, 2].mean() == pytest.approx(0.65, abs=0.02)
    with pytest.raises(InputError, match="height"):
        driver.planner.set_style("crouch", height=0.2)


def test_a_style_is_made_from_a_clip(driver, make_driver, tmp_path, capsys):
    """`style add` gives a walk like the clip's, and does not overwrite a style."""
    driver.planner.set_style("zombie")
    driver.run(2, (0.5, 0, 0))
    clip = driver.run(3, (0.5, 0, 0))
    clip.save(tmp_path / "clip.npz")
    command = ["style", "add", "Mine", str(tmp_path / "clip.npz"), "--dir", str(tmp_path)]
    assert main(command) == 0
    assert main(command) == 2
    assert "already" in capsys.readouterr().err
    other = make_driver(PlannerCfg(style_dir=tmp_path))
    other.planner.set_style("mine")
    other.run(2, (0.5, 0, 0))
    np.testing.assert_allclose(
        mean_posture(other.run(3, (0.5, 0, 0))), mean_posture(clip), atol=0.2
    )


@pytest.mark.parametrize("name", ["low", "walk+low"])
@pytest.mark.parametrize(("tracker", "forward"), [("none", 2.5), ("builtin", 0.6)])
def test_a_style_without_limits_only_walks_under_physics(
    make_driver, tmp_path, name, tracker, forward
):
    """Nobody has seen it jog, so a tracker that can jog is not asked to."""
    (tmp_path / "low.yaml").write_text("postures: [{height: 0.55}]")
    planner = make_driver(PlannerCfg(style_dir=tmp_path, tracker=tracker)).planner
    planner.set_style(name)
    assert planner.limits.forward == forward


def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path):
    """A byte-order mark, CRLF, blank rows and capitals change nothing."""
    (tmp_path / "Low.YAML").write_bytes(b"\xef\xbb\xbf\r\nPostures:\r\n\r\n  - {Height: 7e-1}\r\n")
    assert load_styles(tmp_path)["low"].postures[0, 0] == 0.7


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected a mapping"),
        ("version: 2\npostures: [{}]", "version is 2"),
        ("postures: []", "postures must be a list"),
        ("postures: [{left_elbow: 90}]", r"postures\[0\]: left_elbow is 90"),
        ("postures: [{elbow: 1}]", "unknown field 'elbow'"),
        ("postures: [{}, {}]", "another posture has the speed 0"),
        ("limits: {forward: .nan}\npostures: [{}]", "limits.forward is nan"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, cause):
    """The error names the file, the field and the reason."""
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InputError, match=f"bad.yaml: .*{cause}"):
        read_style(tmp_path / "bad.yaml")
