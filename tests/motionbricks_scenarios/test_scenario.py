"""Reading scenario files."""

import pytest

from g1_model.errors import InputError
from motionbricks_bringup.cli import main
from motionbricks_scenarios import Event, Scenario

TEXT = """\
version: 1
duration: 30  # s, ±0
start: [1, 2, 3]
delay: 2e-2
events:
  - {t: 1, velocity: [0.8, 0, 0.3]}
  - {t: 5, style: stealth, push: [0, 0.4]}
  - {t: 10, goal: [3, 1, 1.57]}
"""
ALIASES = "".join(f"&a{n + 1} [{f'*a{n},' * 9}], " for n in range(12))


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_every_field_is_read(tmp_path, encoding, newline):
    """A file reads the same whichever editor saved it."""
    (tmp_path / "s.yaml").write_text(TEXT, encoding, newline=newline)
    events = (
        Event(1, velocity=(0.8, 0, 0.3)),
        Event(5, style="stealth", push=(0, 0.4)),
        Event(10, goal=(3, 1, 1.57)),
    )
    assert Scenario.load(tmp_path / "s.yaml") == Scenario(30, events, (1, 2, 3), 0.02)


def test_blanks_and_numbers_are_read_as_typed(tmp_path):
    """Tabs, a no-break space, a decimal comma and a leading zero change nothing."""
    text = "duration:\t010\ndelay:\xa00,02\nevents:\n\t- t: 1,5\n\t  push: [-.5,1]\n"
    (tmp_path / "s.yaml").write_text(text, "utf-8")
    expected = Scenario(10, (Event(1.5, push=(-0.5, 1)),), delay=0.02)
    assert Scenario.load(tmp_path / "s.yaml") == expected
    (tmp_path / "s.yaml").write_text("duration: 1,000")
    with pytest.raises(InputError, match="duration is '1,000'"):
        Scenario.load(tmp_path / "s.yaml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected a mapping"),
        ("start: [0, 0, 0]", "'duration' is missing"),
        ("duration: [", "not valid YAML"),
        ("duration: !!python/name:math.pi ''", "not valid YAML"),
        ("duration: \udcff", "not valid YAML"),
        ("duration: " + "[" * 2000, "not valid YAML"),
        ("#" * 2**21, "larger than"),
        (f"duration: [&a0 1, {ALIASES}]", "expected a number"),
        ("duration: 1\nduration: 2", "line 2 repeats 'duration'"),
        ("version: 2\nduration: 1", "version is 2"),
        ("expect:\n    fall: no\n\tfaults: 0", "at line 3.*a tab counts as two spaces"),
        ("duration: .nan", "duration is nan"),
        ("duration: yes", "duration is True"),
        ("duration: 1e9", "to 7200"),
        ("duration: 1\ndelay: -1", "delay is -1"),
        ("duration: 1\nstart: [0, 0]", r"expected \[x, y, yaw\]"),
        ("duration: 1\nevnts: []", "unknown field 'evnts'; choose from delay, duration, events"),
        ("duration: 1\nobjects: [box]", "objects is .*expected up to 256, by name"),
        ("duration: 1\nobjects: {a: {type: bx, pose: [0, 0, 0]}}", "objects.a: unknown type 'bx'"),
        ("duration: 1\nobjects: {a: {type: box, pose: [0, 0]}}", "objects.a: pose is"),
        ("duration: 1\nobjects: {a: {type: box, pose: [0, 0, 0], size: [1, 0, 1]}}", "size is"),
        ("duration: 1\nevents: 3", "events is 3"),
        ("duration: 1\nevents: [{t: 0, interact: a}]", r"events\[0\]: there are no objects"),
        ("duration: 1\nevents: [{t: 0, release: a}]", "there are no objects"),
        ("duration: 1\nevents: [{style: a}]", "'t' is missing"),
        ("duration: 1\nevents: [{t: 0}]", "nothing happens"),
        ("duration: 1\nevents: [{t: 2, style: a}]", "after the duration"),
        ("duration: 1\nevents: [{t: 0, style: 3}]", "style is 3"),
        ("duration: 1\nevents: [{t: 0, velocity: [1, .inf, 0]}]", "velocity's left is inf"),
        ("duration: 1\nevents: [{t: 0, push: [99, 0]}]", "push's x is 99"),
        ("duration: 1\nevents: [{t: 0, velocity: [1, 0, 0], goal: [1, 0, 0]}]", "one of them"),
    ],
    ids=lambda value: ascii(value[-30:]),
)
def test_errors_name_the_file_and_the_cause(tmp_path, text, cause):
    """A bad file gives one short line with its name and what is wrong."""
    (tmp_path / "bad.yaml").write_text(text, "utf-8", "surrogateescape")
    with pytest.raises(InputError, match=rf"bad\.yaml.*{cause}") as caught:
        Scenario.load(tmp_path / "bad.yaml")
    assert "\n" not in str(caught.value) and len(str(caught.value)) < 600


def test_a_run_is_not_written_over_its_scenario(tmp_path, capsys):
    """A slip of tab completion must not cost the file."""
    (path := tmp_path / "s.yaml").write_text("duration: 1")
    assert main(["rollout", str(path), "--out", str(path)]) == 2
    assert "would replace the input" in capsys.readouterr().err
    assert path.read_text() == "duration: 1"


def test_a_missing_file_is_named(tmp_path):
    """A wrong path is bad input, not a crash."""
    with pytest.raises(InputError, match=r"cannot read .*none\.yaml"):
        Scenario.load(tmp_path / "none.yaml")
