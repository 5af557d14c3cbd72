"""The robot, its plan and the floor."""

from collections import deque
from dataclasses import dataclass

import numpy as np
import viser

from g1_model.arrays import Array
from g1_model.footprints import GROUND, planted_feet, to_footprints
from g1_model.kinematics import foot_transforms
from g1_model.pose import yaw_rotation
from g1_model.reference import Reference
from g1_model.robot import SOLE_POINTS
from motionbricks_bringup.web.figure import Figure
from motionbricks_bringup.web.telemetry import Telemetry

LAYERS = ("Ghost", "Path", "Footsteps", "Keyframes")
PLAN_COLOUR = (56, 189, 248)
KEYFRAME_COLOUR = (250, 204, 21)
GOAL_COLOUR = (74, 222, 128)
FOOT_COLOURS = np.array([(0, 90, 255), (255, 60, 0)], np.uint8)  # Left and right.
PAST_STEPS = 16
FOLLOWING = 0.15  # The share of its distance from the robot that the camera makes up each frame.
_SOLE = SOLE_POINTS * [1.15, 1.3, 0]
_ARROW = np.array([[0.25, 0, 0], [-0.15, 0.16, 0], [-0.05, 0, 0], [-0.15, -0.16, 0]])


@dataclass(frozen=True, eq=False)
class Footstep:
    """When (s) which foot (0 is the left) lands, and where: `[3]` x, y (m) and yaw (rad)."""

    time: float
    side: int
    pose: Array


def footsteps(reference: Reference) -> list[Footstep]:
    """The landings in `reference`, earliest first."""
    planted = planted_feet(reference.contacts)
    prints = to_footprints(foot_transforms(reference.qpos))[..., GROUND]
    return [
        Footstep(reference.start + (frame + 1) / reference.fps, side, prints[frame + 1, side])
        for frame, side in np.argwhere(planted[1:] & ~planted[:-1])
    ]


def yaw_quaternion(yaw: Array | float) -> Array:
    """`[..., 4]` wxyz of turns about the vertical, rad."""
    return yaw_rotation(yaw).as_quat(scalar_first=True)


class Scene:
    """Draws in the odometry frame, under the node /world.

    To follow the robot it slides the world, not the camera, which stays the user's to orbit.

    Attributes:
        centre: `[3]` the point of the odometry frame that is at the scene's origin, m.
    """

    def __init__(self, server: viser.ViserServer) -> None:
        scene = self._scene = server.scene
        server.initial_camera.position = (-2.7, 1.9, 1.9)
        server.initial_camera.look_at = (0.3, 0.0, 0.55)
        server.initial_camera.fov = 0.85
        # Plain lights, since an environment map and shadows are slow where WebGL has no GPU.
        scene.configure_environment_map(None)
        scene.configure_default_lights(enabled=False)
        scene.add_light_ambient("/ambient", intensity=0.9)
        scene.add_light_directional("/sun", intensity=2.2, position=(-1, 2, 3))
        scene.add_light_directional("/fill", intensity=1.0, position=(2, -1, 1))
        self.centre = np.zeros(3)
        self._world = scene.add_frame("/world", show_axes=False)
        self._floor = scene.add_grid(
            "/world/floor",
            width=60,
            height=60,
            cell_color=(58, 64, 74),
            section_color=(92, 101, 116),
            fade_distance=25,
            shadow_opacity=0,
        )
        self._robot = Figure(scene, "/world/robot")
        self._ghost = Figure(scene, "/world/ghost", PLAN_COLOUR)
        self._path = scene.add_line_segments(
            "/world/path", np.zeros((1, 2, 3)), PLAN_COLOUR, thickness=0.015, visible=False
        )
        self._steps = scene.add_batched_meshes_simple(
            "/world/footsteps",
            _SOLE,
            np.array([[0, 1, 2], [1, 3, 2]]),
            np.eye(4)[:1],
            np.zeros((1, 3)),
            lod="off",
            cast_shadow=False,
            visible=False,
        )
        self._keyframes = scene.add_point_cloud(
            "/world/keyframes",
            np.zeros((0, 3)),
            KEYFRAME_COLOUR,
            point_size=0.05,
            point_shape="circle",
            precision="float32",
        )
        self._goal = scene.add_mesh_simple(
            "/world/goal",
            _ARROW,
            np.array([[0, 1, 2], [0, 2, 3]]),
            color=GOAL_COLOUR,
            visible=False,
        )
        self._reference: Reference | None = None
        self._coming: list[Footstep] = []
        self._taken: deque[Footstep] = deque(maxlen=PAST_STEPS)

    def follow(self, qpos: Array) -> None:
        """Bring the robot at `qpos` `[36]` nearer to the middle of the picture."""
        way = np.append(qpos[:2], 0) - self.centre
        if (distance := np.linalg.norm(way)) > 0.02:
            self.centre = self.centre + way * (FOLLOWING if distance < 3 else 1)
            self._world.position = -self.centre

    def draw(self, telemetry: Telemetry, layers: set[str]) -> None:
        """Show the robot, its goal and the `layers` of its plan."""
        qpos, stamp, reference = telemetry.qpos, telemetry.stamp, telemetry.reference
        self._robot.show(qpos)
        self._floor.position = np.append(qpos[:2].round(), 0)
        ghost = None
        if reference and stamp is not None and stamp <= reference.end:
            ghost = reference.sample(stamp)
            if reference is not self._reference:
                self._draw_plan(reference)
        planned = ghost is not None
        self._ghost.show(ghost if "Ghost" in layers else None)
        self._path.visible = planned and "Path" in layers
        self._steps.visible = "Footsteps" in layers and bool(self._taken or self._coming)
        self._keyframes.visible = planned and "Keyframes" in layers
        self._keyframes.points = telemetry.keyframes.astype(np.float32)
        self._goal.visible = telemetry.goal is not None
        if (goal := telemetry.goal) is not None:
            self._goal.position, self._goal.wxyz = (
                np.append(goal[:2], 0.008),
                yaw_quaternion(goal[2]),
            )

    def _draw_plan(self, reference: Reference) -> None:
        self._reference = reference
        path = (reference.qpos[::2, :3] * [1, 1, 0] + [0, 0, 0.01]).round(3).astype(np.float32)
        self._path.points = np.stack([path[:-1], path[1:]], axis=1)
        passed = reference.start + 0.5 / reference.fps
        self._taken.extend(step for step in self._coming if step.time < passed)
        self._coming = footsteps(reference)
        if steps := [*self._taken, *self._coming]:
            poses = np.array([step.pose for step in steps])
            colours = FOOT_COLOURS[[step.side for step in steps]]
            colours[: len(self._taken)] //= 8
            self._steps.batched_positions = (poses * [1, 1, 0] + [0, 0, 0.004]).astype(np.float32)
            self._steps.batched_wxyzs = yaw_quaternion(poses[:, 2]).astype(np.float32)
            self._steps.batched_colors = colours
