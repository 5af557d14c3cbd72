"""The BVH reader."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from g1_model import bvh
from g1_model.bvh import read_bvh
from g1_model.errors import InputError

ARM = """HIERARCHY
ROOT Base
{
  OFFSET 0 0 0
  CHANNELS 5 Xposition Yposition Zposition Zrotation Xrotation
  End Site
  {
    OFFSET 0 2 0
  }
}
MOTION
Frames: 2
Frame Time: 0.02
1 2 3 0 0
0 0 0 90 45
"""


def read(tmp_path, text):
    """Read `text` as a BVH file."""
    (tmp_path / "arm.bvh").write_bytes(text.encode())
    return read_bvh(tmp_path / "arm.bvh")


@pytest.mark.parametrize(
    "text",
    [
        ARM,
        "\ufeff" + ARM.replace("\n", "\r\n"),
        ARM.replace("\n", " \n\n").replace(" ", "\t"),
        ARM.replace("Base\n{", "Base {").replace(": ", ":").lower(),
    ],
    ids=["clean", "windows", "tabs and blank lines", "terse"],
)
def test_channels_apply_in_their_order_with_z_up(tmp_path, text):
    """The tip is where a calculation by hand puts it, however the file is laid out."""
    human = read(tmp_path, text)
    assert human.fps == 50
    root = np.sqrt(2)
    assert_allclose(human.world_poses([1])[0][:, 0], [[3, 1, 4], [root, -root, 0]], atol=1e-12)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no MOTION"),
        (ARM[: ARM.index("Frames")], "ends before its frames"),
        (ARM[: ARM.index("1 2 3")], "ends before its frames"),
        (ARM.replace("Frames: 2", "Frames: 3"), r"expected \[3, 5\]"),
        (ARM.replace("Frames: 2", "Frames: many"), "many"),
        (ARM.replace("0.02", "0"), "not a motion"),
        (ARM.replace(" 45", ""), "number of columns"),
        (ARM.replace("45", "nan"), "not finite"),
        (ARM.replace("45", "4x5"), "4x5"),
        (ARM.replace("Xrotation", "Wrotation"), "unknown channels"),
        (ARM.replace("0 2 0", "0 2"), "offset of"),
        (ARM.replace("MOTION", "}\nMOTION"), "outside any joint"),
        (ARM.replace("}\nMOTION", "MOTION"), "never closed"),
        (ARM.replace("End Site", "JOINT a\n" * 1001), "more than 1000 joints"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_a_bad_file_is_refused(tmp_path, text, cause):
    """The error names the file and the cause."""
    with pytest.raises(InputError, match=rf"arm\.bvh.*{cause}"):
        read(tmp_path, text)


def test_a_huge_file_is_refused(tmp_path):
    """Its size alone decides."""
    with (tmp_path / "huge.bvh").open("wb") as file:
        file.truncate(bvh.MAX_BYTES + 1)
    with pytest.raises(InputError, match="larger than"):
        read_bvh(tmp_path / "huge.bvh")
