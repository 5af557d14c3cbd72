"""Each motion format, written here from its description and read back; and `convert`."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from g1_model.errors import InputError
from g1_model.formats import find_motions, read_file, read_motion, write_motion
from g1_model.formats.base import MAX_BYTES
from g1_model.kinematics import link_positions, link_transforms, standing_pose
from g1_model.motion import Motion
from g1_model.pose import placed, root_rotation
from g1_model.robot import JOINT_NAMES
from motionbricks_bringup.cli import main
from motionbricks_planner.style_files import read_style
from motionbricks_training.data.corpus import load_corpus

SAMPLES = Path(__file__).resolve().parents[3] / "shared/mocap/formats"
XYZW = [0, 1, 2, 4, 5, 6, 3, *range(7, 36)]
# Each joint's place in IsaacLab's order, from SONIC's joint table.
PLACES = [0, 3, 6, 9, 13, 17, 1, 4, 7, 10, 14, 18, 2, 5, 8]
PLACES += [11, 15, 19, 21, 23, 25, 27, 12, 16, 20, 22, 24, 26, 28]
ISAACLAB = np.argsort(PLACES)
ROOT_COLUMNS = [f"root_{kind}{axis}" for kind in ("translate", "rotate") for axis in "XYZ"]


def write_csv(path, values, header=()):
    """Write a table, with a header if one is given."""
    np.savetxt(path, values, fmt="%.9f", delimiter=",", header=",".join(header), comments="")
    return path


def motionbricks(folder, qpos):
    """Our own file, at 25 fps."""
    Motion(qpos, 25).save(folder / "clip.npz")
    return folder / "clip.npz"


def unitree(folder, qpos):
    """A headerless table with xyzw."""
    return write_csv(folder / "clip.csv", qpos[:, XYZW])


def kimodo(folder, qpos):
    """A headerless table with wxyz."""
    return write_csv(folder / "clip.CSV", qpos)


def bones_seed(folder, qpos):
    """Centimetres and degrees, with the joints in reverse."""
    angles = root_rotation(qpos).as_euler("ZYX", degrees=True)[:, ::-1]
    values = np.c_[np.arange(len(qpos)), 100 * qpos[:, :3], angles, np.degrees(qpos[:, :6:-1])]
    header = ["Frame", *ROOT_COLUMNS, *(f"{name}_dof" for name in JOINT_NAMES[::-1])]
    return write_csv(folder / "clip.csv", values, header)


def mjlab(folder, qpos, order=range(29)):
    """An archive whose joints and bodies are in `order`."""
    links = link_transforms(qpos)[:, [0, *np.add(order, 1)]]
    quaternions = Rotation.from_matrix(links[..., :3, :3].reshape(-1, 3, 3)).as_quat()
    np.savez(
        folder / "clip.npz",
        fps=[50],
        joint_pos=qpos[:, 7:][:, order],
        body_pos_w=links[..., :3, 3],
        body_quat_w=np.roll(quaternions, 1, axis=1).reshape(-1, 30, 4),
    )
    return folder / "clip.npz"


def beyondmimic(folder, qpos):
    """The same in IsaacLab's order."""
    return mjlab(folder, qpos, ISAACLAB)


def gmr(folder, qpos, protocol=4, **changes):
    """A pickle whose arrays differ in layout, byte order and type."""
    content = {
        "fps": np.float64(29.97),
        "root_pos": np.asfortranarray(qpos[:, :3]),
        "root_rot": qpos[:, [4, 5, 6, 3]].astype(">f8"),
        "dof_pos": qpos[:, 7:].astype(np.float32),
        "local_body_pos": None,
        "link_body_list": ["pelvis"],
    }
    (folder / "clip.pkl").write_bytes(pickle.dumps(content | changes, protocol))
    return folder / "clip.pkl"


def sonic(folder, qpos):
    """A folder of tables."""
    tables = {
        "joint_pos": qpos[:, 7:][:, ISAACLAB],
        "body_pos": link_positions(qpos)[:, :2].reshape(-1, 6),
        "body_quat": qpos[:, 3:7],
    }
    for name, values in tables.items():
        write_csv(folder / f"{name}.csv", values, [f"c_{i}" for i in range(values.shape[1])])
    return folder


@pytest.fixture
def qpos(walk):
    """A stretch of walk away from the origin, below the floor, with a wrist past its limit."""
    qpos = placed(walk.qpos[:40], (3, -2, 1.5))
    qpos[:, 2] -= 0.02
    qpos[:, -1] = 1.7
    return qpos


@pytest.mark.parametrize(
    ("write", "fps", "assumed"),
    [
        (motionbricks, 25, False),
        (unitree, 30, True),
        (kimodo, 30, True),
        (bones_seed, 120, True),
        (mjlab, 50, False),
        (beyondmimic, 50, False),
        (gmr, 29.97, False),
        (sonic, 50, True),
    ],
)
def test_g1_motion_is_recognised_and_unchanged(tmp_path, qpos, write, fps, assumed):
    """It is not resampled, clamped or moved, and `fps` sets only a rate that is not stored."""
    path = write(tmp_path, qpos)
    reading = read_file(path)
    assert reading.format == write.__name__.replace("_", "-")
    assert (reading.motion.fps, reading.fps_assumed) == (fps, assumed)
    assert_allclose(reading.motion.qpos, qpos, atol=1e-6)
    assert read_motion(path, fps, reading.format).fps == fps
    if assumed:
        assert read_motion(path, 61).fps == 61
    else:
        with pytest.raises(InputError, match="does not resample"):
            read_motion(path, 61)


def test_every_format_is_trained_on_played_and_made_a_style(tmp_path, walk, human_walk, capsys):
    """Each holds the same walk. A manifest, as Windows spells paths, gives what no file stores."""
    rates = {motionbricks: 25, unitree: 60, kimodo: 30, bones_seed: 120, gmr: 29.97}
    rates |= dict.fromkeys([mjlab, beyondmimic, sonic], 50)
    clips, turned = tmp_path / "clips", Motion(placed(walk.qpos, (3, -2, 1.5)))
    for write, fps in rates.items():
        (clips / write.__name__).mkdir(parents=True)
        write(clips / write.__name__, turned.resampled(fps).qpos)
    human_walk().rename(clips / "human.bvh")
    for index, path in enumerate(find_motions(clips)):
        source = [str(path), *["--fps", "60"] * (path.parent.name == "unitree"), "--end", "1.5"]
        assert main(["style", "add", f"s{index}", *source, "--dir", str(tmp_path)]) == 0
        assert main(["play", *source, "--tracker", "none"]) == 0
    postures = [read_style(tmp_path / f"s{index}.yaml").postures for index in range(9)]
    assert np.ptp(postures, axis=0).max() < 0.02

    (clips / "manifest.csv").write_text("Path;FPS\r\n.\\unitree\\clip.csv;60,0\r\n")
    assert [len(clip.load().qpos) for clip in load_corpus(clips, tmp_path / "run")] == (
        pytest.approx([121] * 9, abs=1)
    )
    assert "The rate of 3 of 9 clips was assumed" in capsys.readouterr().err


def test_human_motion_is_retargeted(human_walk):
    """A BVH file at any rate gives the G1 at 30 fps."""
    motion = read_motion(human_walk(fps=60))
    assert (motion.fps, motion.qpos.shape) == (30, (121, 36))


@pytest.mark.parametrize("write", [unitree, bones_seed])
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r").rstrip(),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t").replace("-", "\N{MINUS SIGN}"),
        lambda text: text.replace(",", "  "),
        lambda text: "Walk, take 2\n\n" + text.replace("\n", ",\n,,,\n\n"),
        lambda text: '"' + text.replace(",", '","').replace(".", ",").replace("\n", '"\n"') + '"',
    ],
    ids=["windows", "mac", "semicolons", "tabs", "spaces", "title and blanks", "quoted"],
)
def test_resaved_csv_reads_like_the_clean_file(tmp_path, qpos, write, resave):
    """What spreadsheets and editors do to a file does not change the motion."""
    path = write(tmp_path, qpos)
    clean = read_motion(path).qpos
    path.write_bytes(resave(path.read_text()).encode())
    assert_array_equal(read_motion(path).qpos, clean)


def test_a_row_of_units_is_not_the_header(tmp_path, qpos):
    """The names above it count, however they are spaced."""
    path = bones_seed(tmp_path, qpos)
    path.write_text(path.read_text().replace("_", " ").replace("\n", "\n" + "deg," * 36 + "\n", 1))
    assert_allclose(read_motion(path).qpos, qpos, atol=1e-6)


def test_named_columns_are_mapped_by_name(tmp_path, qpos):
    """A header decides the order of the joints and of the quaternion."""
    qpos = placed(qpos, (0, 0, -1.5))
    header = ["x", "y", "z", "root_qx", "root_qy", "root_qz", "root_qw", *JOINT_NAMES[::-1]]
    path = write_csv(tmp_path / "clip.csv", qpos[:, [*XYZW[:7], *range(35, 6, -1)]], header)
    assert_allclose(read_motion(path).qpos, qpos, atol=1e-6)


def test_an_order_that_does_not_show_is_asked_for(tmp_path):
    """A pose that is upright either way, or has all joints at zero, needs `format`."""
    still = standing_pose()[None]
    still[:, 7:] = 0
    for write in (unitree, beyondmimic):
        with pytest.raises(InputError, match=f"--format {write.__name__}"):
            read_motion(write(tmp_path, still))
        assert_allclose(read_motion(write(tmp_path, still), format=write.__name__).qpos, still)


@pytest.mark.parametrize("write", [unitree, gmr])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda q: np.c_[100 * q[:, :3], q[:, 3:]], "expected metres"),
        (lambda q: np.c_[q[:, :7], np.degrees(q[:, 7:])], "expected radians"),
        (lambda q: np.c_[q[:, :7], q[:, 7:][:, ISAACLAB]], "IsaacLab's order"),
        (lambda q: np.c_[q[:, :3], 0 * q[:, 3:]], "quaternion of length 0"),
        (lambda q: q * np.nan, "finite"),
    ],
)
def test_other_units_and_orders_are_refused(tmp_path, qpos, write, spoil, cause):
    """The error names the file and what is off."""
    qpos[:, -1] = 0
    with pytest.raises(InputError, match=f"clip.*{cause}"):
        read_motion(write(tmp_path, spoil(qpos)))


@pytest.mark.parametrize(
    ("write", "spoil", "cause"),
    [
        (unitree, lambda text: "x" + text, "line 1, column 1"),
        (unitree, lambda text: text + "1,2,3\n", "line 41 has 3 values"),
        (unitree, lambda text: text.replace("\n", ",0\n"), "37 columns"),
        (unitree, lambda text: "", "no rows of numbers"),
        (unitree, lambda text: "9" * 10**6, "line 1 is longer"),
        (bones_seed, lambda text: text.replace("left_knee", "knee"), "left_knee_joint_dof"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, qpos, write, spoil, cause):
    """The error names the line or the column."""
    path = write(tmp_path, qpos)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(InputError, match=cause):
        read_motion(path)


def test_an_incomplete_sonic_folder_is_refused(tmp_path, qpos):
    """Tables of unequal length, and a missing one, are named."""
    write_csv(sonic(tmp_path, qpos) / "body_quat.csv", qpos[1:, 3:7])
    with pytest.raises(InputError, match=r"\[40, 39, 40\] frames"):
        read_motion(tmp_path)
    (tmp_path / "joint_pos.csv").unlink()
    with pytest.raises(InputError, match=r"no joint_pos\.csv"):
        read_motion(tmp_path)


def test_a_sonic_folder_in_other_orders_is_not_misread(tmp_path, qpos):
    """Names decide, and unnamed joints in Unitree's order are refused."""
    qpos[:, -1] = 0
    write_csv(sonic(tmp_path, qpos) / "body_quat.csv", qpos[:, XYZW[3:7]], list("xyzw"))
    write_csv(tmp_path / "joint_pos.csv", qpos[:, 7:], JOINT_NAMES)
    assert_allclose(read_motion(tmp_path).qpos, qpos, atol=1e-6)
    write_csv(tmp_path / "joint_pos.csv", qpos[:, 7:])
    with pytest.raises(InputError, match="in Unitree's order, not IsaacLab's"):
        read_motion(tmp_path)


def test_sonic_columns_are_mapped_by_their_names(tmp_path, qpos):
    """Tables whose columns a spreadsheet has put in another order read the same."""
    write_motion(Motion(qpos, 50), tmp_path / "take", "sonic")
    for file in (tmp_path / "take").glob("*.csv"):
        rows = [",".join(row.split(",")[::-1]) for row in file.read_text().splitlines()]
        file.write_text("\n".join(rows))
    assert_allclose(read_motion(tmp_path / "take").qpos, qpos, atol=2e-6)


def test_bvh_with_decimal_commas_reads_like_the_clean_file(human_walk):
    """So does one with a byte order mark and Windows' line ends."""
    path = human_walk()
    clean = read_motion(path).qpos
    path.write_text(path.read_text().replace(".", ","), "utf-8-sig", newline="\r\n")
    assert_array_equal(read_motion(path).qpos, clean)


def test_bones_seed_in_metres_is_refused(tmp_path, qpos):
    """Its header promises centimetres."""
    qpos[:, :3] /= 100
    with pytest.raises(InputError, match="expected cm"):
        read_motion(bones_seed(tmp_path, qpos))


def test_a_sonic_folder_is_found_as_one_clip(tmp_path, qpos):
    """Its tables are not clips of their own, and neither are hidden files."""
    (tmp_path / "take").mkdir()
    (tmp_path / "._clip.csv").touch()
    clips = [unitree(tmp_path, qpos), sonic(tmp_path / "take", qpos)]
    assert find_motions(tmp_path) == clips


@pytest.mark.parametrize("protocol", [2, 3, 5])
def test_every_pickle_protocol_is_read(tmp_path, qpos, protocol):
    """Each spells arrays in its own way."""
    assert_allclose(read_motion(gmr(tmp_path, qpos, protocol)).qpos, qpos, atol=1e-6)


def test_a_pickle_runs_nothing(tmp_path, qpos):
    """A pickle that would make a file is refused, and makes none."""

    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    with pytest.raises(InputError, match="only NumPy arrays"):
        read_motion(gmr(tmp_path, qpos, link_body_list=Touch()))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("name", ["huge.csv", "huge.pkl"])
def test_a_huge_file_is_refused(tmp_path, name):
    """Its size alone decides."""
    with (tmp_path / name).open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="larger than"):
        read_motion(tmp_path / name)


@pytest.mark.parametrize("write", [unitree, bones_seed, mjlab, gmr])
@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(place=st.floats(0, 1), length=st.integers(0, 300), junk=st.binary(max_size=4))
def test_a_damaged_file_raises_only_input_errors(
    tmp_path_factory, walk, write, place, length, junk
):
    """Whatever is cut out or put in, the file is read or refused."""
    path = write(tmp_path_factory.mktemp("damaged"), placed(walk.qpos[:3], (0, 0, 1.5)))
    content = path.read_bytes()
    cut = int(place * len(content))
    path.write_bytes(content[:cut] + junk + content[cut + length :])
    try:
        read_motion(path)
    except InputError as error:
        assert path.name in str(error)


@pytest.mark.skipif(
    not SAMPLES.is_dir(), reason="needs ../shared/mocap, which is not part of the project"
)
@pytest.mark.parametrize(("name", "fps"), [("kimodo_walk.csv", 30), ("mjlab_move.npz", 60)])
def test_real_files_are_recognised(name, fps):
    """Files from the tools themselves get their format and rate."""
    reading = read_file(SAMPLES / name)
    assert (reading.format, reading.motion.fps) == (name.split("_")[0], fps)


def test_convert_says_what_it_assumed(tmp_path, qpos, capsys):
    """It mentions an assumed rate, and not a given one."""
    arguments = ["convert", str(unitree(tmp_path, qpos)), str(tmp_path / "out.npz")]
    assert main(arguments) == 0
    assert "assumed 30 fps" in capsys.readouterr().out
    assert main([*arguments, "--fps", "60"]) == 0
    assert "assumed" not in capsys.readouterr().out
    motion = Motion.load(tmp_path / "out.npz")
    assert motion.fps == 60
    assert_allclose(motion.qpos, qpos, atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv out.npz", "No such file"),
        ("clip.fbx out.npz", "give --format"),
        ("clip.csv out.npz --fps 0", "fps is 0"),
        ("clip.csv out.npz --format gmr", "not a GMR pickle"),
        ("clip.csv out.txt", "must end in .npz or .csv"),
        ("clip.csv out.csv --to mjlab", "must end in .npz for mjlab"),
        ("clip.csv out --to sonic --out-fps 30", "at 50 fps"),
        ("clip.csv out.csv --out-fps nan", "--out-fps is nan"),
        ("clip.npz ./clip.npz", "would replace the input"),
    ],
)
def test_convert_exits_2_on_bad_input(tmp_path, qpos, monkeypatch, capsys, arguments, cause):
    """It names the cause and writes nothing."""
    monkeypatch.chdir(tmp_path)
    Path("clip.fbx").write_bytes(unitree(tmp_path, qpos).read_bytes())
    assert main(["convert", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.glob("out*"))
