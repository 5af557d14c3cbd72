"""Object types, their files, and where objects stand."""

import numpy as np
import pytest

from g1_model.errors import InputError
from g1_model.kinematics import standing_pose
from g1_model.motion import Motion
from g1_model.objects import load_types, read_type
from g1_model.objects.formulas import formulas
from g1_model.objects.layouts import parse_props
from g1_model.objects.types import measures

USE = "size: [1, 1, 1]\nuses: [{engage: [{name: a, stand: [0, 0, 0]}, %s]}]"


def read(tmp_path, text):
    (tmp_path / "thing.yaml").write_text(text)
    return read_type(tmp_path / "thing.yaml")


def test_formulas_are_sums_of_measures():
    """Any spacing and letter case give the same value."""
    sums = formulas(["back - 0.3", "-Width/2+ .5 * top", 2], "it", 3)
    assert sums @ measures(np.array([0.4, 1, 0.2]), 0.7) == pytest.approx([-0.5, -0.15, 2])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mount: floor", "'size' is missing"),
        ("size: [1, 1]", "expected .length, width, height"),
        ("size: [1, 1, 1]\nversion: 2", "version is 2"),
        ("size: [1, 1, 1]\nmount: roof", "mount is 'roof'; expected one of floor"),
        ("size: [1, 1, 1]\nuses: [{engage: [{name: a}]}]", r"uses\[0\]: engage must begin"),
        (USE % "{name: b, pelvis: [tpo, 0, 0]}", r"engage\[1\]: pelvis\[0\]: unknown measure"),
        (USE % "{name: b, pelvis: [top * top, 0, 0]}", "expected a sum"),
        (USE % "{name: b, pelvis: [top/0, 0, 0]}", "divides by zero"),
        (USE % "{name: b, drop_frames: 1.5}", "expected a whole number"),
        (USE % "{name: b, left_foot: [0, 0, 0], drop_frames: 3}", "must be met"),
        (USE % "{name: b, left_foot: [0, 0, 0], right_foot: [0, 0, 0]}", "one foot at most"),
        (USE % "{name: b, grip: [0, 0, 1], grasp: true}", "needs `mount: loose`"),
        (USE % "{name: b, balanced: false}", "must end on its feet"),
        (USE % "{name: b, posture: {left_elbow: 9}}", "posture: left_elbow is 9"),
        (USE % "{name: b, clip: {file: none.npz, time: 0}}", "clip: .*none.npz"),
    ],
)
def test_a_bad_type_is_refused_with_file_field_and_reason(tmp_path, text, cause):
    """Nothing is guessed."""
    with pytest.raises(InputError, match=rf"thing\.yaml: .*{cause}"):
        read(tmp_path, text)


def test_a_key_pose_is_picked_from_a_clip(tmp_path):
    """The set prefers the clip's pose at that time, and its own fields go on top."""
    qpos = np.tile(standing_pose((3, 1, 2)), (31, 1))
    qpos[15:, 22] = -2
    Motion(qpos).save(tmp_path / "wave.npz")
    kind = read(
        tmp_path, USE % "{name: b, clip: {file: wave.npz, time: 0.7}, posture: {pitch: 0.1}}"
    )
    assert kind.uses[0].engage[1].posture[[2, 18]] == pytest.approx([0.1, -2])


def test_a_users_folder_adds_types_and_replaces_none(tmp_path):
    """A file's name is the type's."""
    (tmp_path / "Crate.YML").write_text("size: [1, 1, 1]")
    assert {"crate", "box", "chair", "step", "button", "table"} == set(load_types(tmp_path))
    (tmp_path / "box.yaml").write_text("size: [1, 1, 1]")
    with pytest.raises(InputError, match="already is an object type called 'box'"):
        load_types(tmp_path)


@pytest.mark.parametrize(("given", "bottom"), [({}, 0.7), ({"z": 0.7}, 0.7), ({"z": 0.81}, 0.7)])
def test_a_box_rests_on_what_is_under_it(given, bottom):
    """Whether its z is left out, the table's top or its own centre; beside it, on the floor."""
    on, beside, _ = parse_props(
        {
            "on": {"type": "box", "pose": [1, 0.3, 1], **given},
            "beside": {"type": "box", "pose": [1.5, 0, 0]},
            "desk": {"type": "table", "pose": [1, 0, 0]},
        }
    )
    assert [on.top - on.size[2], beside.top - beside.size[2]] == pytest.approx([bottom, 0])


def test_a_chairs_pose_is_its_seat():
    """The seat is 0.32 m high unless `z` says otherwise, and the backrest is behind the sitter."""
    chair = {"type": "chair", "pose": [1, 2, np.pi / 2]}
    low, high = parse_props({"low": chair, "high": {**chair, "z": 0.4}})
    assert (low.top, high.top, high.size[2]) == (0.32, 0.4, 0.4)
    assert low.boxes[:, :2] == pytest.approx(np.array([[1, 2], [1, 1.78]]))
