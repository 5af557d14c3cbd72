"""What the view draws and plots, without a browser."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from g1_model.errors import InputError
from g1_model.kinematics import link_positions, standing_pose
from g1_model.pose import assemble
from g1_model.reference import Reference
from g1_model.robot import LINK_NAMES, LOWER_LIMITS, UPPER_LIMITS
from motionbricks_bringup.web.figure import Figure
from motionbricks_bringup.web.plots import state_strip
from motionbricks_bringup.web.props import Drag, box_hit, level_hit
from motionbricks_bringup.web.scene import footsteps
from motionbricks_bringup.web.server import Server
from motionbricks_bringup.web.telemetry import SILENCE, Box, Telemetry

GREY = (99, 99, 99)


def test_the_figure_takes_the_pose():
    """The nested scene nodes put each link where the kinematics has it."""
    server = Server("127.0.0.1", 0, print)
    try:
        rng = np.random.default_rng(0)
        joints = rng.uniform(LOWER_LIMITS, UPPER_LIMITS)
        qpos = assemble(rng.normal(size=3), Rotation.from_quat(rng.normal(size=4)), joints)
        figure = Figure(server.viser.scene, "/pelvis")
        figure.show(qpos)
        world = {"": (Rotation.identity(), np.zeros(3))}
        for link in figure._links:
            parent, _, name = link.name.rpartition("/")
            turn, place = world[parent]
            place = place + turn.apply(link.position)
            world[link.name] = turn * Rotation.from_quat(link.wxyz, scalar_first=True), place
            expected = link_positions(qpos[None])[0, LINK_NAMES.index(name)]
            assert place == pytest.approx(expected, abs=0.004)
        assert len(world) == 31
    finally:
        server.close()


def test_the_real_speed_is_in_the_robots_frame():
    """On a circle that crosses the heading's seam it is the speed along it, until time jumps."""
    telemetry = Telemetry()
    assert np.isnan(telemetry.velocity(0.0)).all()
    for time in np.arange(0, 3.4, 0.04):
        pose = standing_pose((0.8 * math.sin(time), -0.8 * math.cos(time), time))
        telemetry.observe_root(pose[:7], time, 0.0)
    assert telemetry.velocity(0.0) == pytest.approx([0.8, 0, 1], abs=0.02)
    assert np.isnan(telemetry.velocity(SILENCE)).all()
    telemetry.observe_root(standing_pose()[:7], 0.0, 0.0)
    assert np.isnan(telemetry.velocity(0.0)).all()


def test_what_cannot_be_drawn_is_refused():
    """A pose or a plan that is not finite leaves the picture as it was."""
    telemetry, frames = Telemetry(), np.tile(standing_pose(), (3, 1))
    for attempt in (
        lambda: telemetry.observe_root(np.full(7, np.nan), 0.0, 0.0),
        lambda: telemetry.observe_joints([math.inf] * 29),
        lambda: telemetry.observe_reference(Reference(0.0, frames * np.nan, np.ones((3, 4), bool))),
        lambda: telemetry.observe_reference(Reference(0.0, frames, np.ones((3, 4), bool), 0.0)),
    ):
        with pytest.raises(InputError):
            attempt()
    assert telemetry.reference is None
    assert telemetry.qpos == pytest.approx(standing_pose())


def test_footsteps_are_the_landings():
    """A foot that stays down is no step, and one that lands is, where it lands."""
    qpos = np.array([standing_pose((x, 0, 0)) for x in np.arange(6) / 10])
    contacts = np.ones((6, 4), bool)
    contacts[1:4, 2:] = False
    (step,) = footsteps(Reference(10.0, qpos, contacts))
    assert (step.time, step.side) == (pytest.approx(10 + 4 / 30), 1)
    assert step.pose == pytest.approx([0.4, -0.12, 0], abs=0.03)


def test_a_click_meets_the_nearest_thing():
    """A turned box hides what is behind it, and a click in the sky meets nothing."""
    bar = Box("bar", (2, 0.8, 0.5), math.pi / 2, (2, 0.1, 1), GREY)
    crate = Box("crate", (3, 0, 0.25), 0, (0.5, 0.5, 0.5), GREY)
    eye, ray = np.array([0, 0, 1.0]), np.array([1, 0, -0.25])
    assert box_hit(eye, ray, [crate, bar]) == "bar"
    assert box_hit(eye, ray, [crate]) == "crate"
    assert box_hit(eye, -ray, [crate, bar]) is None
    assert level_hit(eye, ray) == pytest.approx([4, 0])
    assert level_hit(eye, -ray) is None


def test_a_dragged_object_stays_whole():
    """Its parts slide and turn together."""
    seat = Box("chair", (1, 0, 0.3), 0, (0.4, 0.4, 0.1), GREY)
    back = Box("chair", (0.8, 0, 0.6), 0, (0.1, 0.4, 0.5), GREY)
    _, moved = Drag([seat, back], np.zeros(3), 0, np.array([0, 2.0]), math.pi / 2).moved()
    assert (*moved.centre, moved.yaw) == pytest.approx((1, 1.8, 0.6, math.pi / 2))


def test_a_state_stays_text():
    """The strip gives each run its share, and markup in a message is shown, not obeyed."""
    strip = state_strip(["tracking"] * 3 + ['"><img src=x>'])
    assert "flex:3 " in strip
    assert "<img" not in strip
