"""Publishes what the planner acts on, so that a recording can be replayed."""

import math

import numpy as np
from motionbricks_msgs.msg import Command, ObjectArray

from g1_model import ros
from g1_model.ros_objects import to_object_message
from motionbricks_planner import Goal, GoalState, Planner, Style
from motionbricks_planner.clip import Performance
from motionbricks_planner.objects import Interaction

COMMAND_TOPIC = "motionbricks/command"
SCENE_TOPIC = "motionbricks/scene"  # The objects that it knows, in the odometry frame.
_SCENE_PERIOD = 1.0  # s


class CommandLog:
    """Reads the planner after each tick.

    A goal, interaction or clip that has succeeded stays in the messages until something replaces
    it. A replay that takes a moment longer would otherwise be cut short.
    """

    def __init__(self, node: ros.StackNode, planner: Planner, odom_frame: str) -> None:
        self._planner, self._odom_frame = planner, odom_frame
        self._commands = node.create_publisher(Command, COMMAND_TOPIC, 10)
        self._scenes = node.create_publisher(ObjectArray, SCENE_TOPIC, 1)
        self._job: Goal | Interaction | Performance | None = None
        self._engaged = self._releasing = False
        self._style, self._height = planner.style, 0.0
        self._scene_time, self._scene_size = -math.inf, 0

    def publish(self, now: float) -> None:
        """Say what the tick at `now` acted on."""
        planner, before = self._planner, self._job
        self._follow_style()
        job = self._job = self._current_job()
        if job is not before:
            self._releasing = self._engaged
        self._engaged = bool(planner.objects.engaged_with)
        if not self._commands.get_subscription_count():
            return
        self._publish_scene(now)
        message = Command(style=planner.style.name, height=self._height)
        message.header.stamp, message.header.frame_id = ros.to_stamp(now), self._odom_frame
        if job is not before and type(job) is type(before) and not isinstance(job, Performance):
            self._commands.publish(message)  # So that a repeat of the last one is seen to be new.
        message.velocity, message.playing = planner.velocity.copy(), isinstance(job, Performance)
        if isinstance(job, Goal) and job.on_last_leg:
            message.goal = ros.to_doubles(job.waypoints[-1])
        if isinstance(job, Interaction):
            message.object, message.release = job.name, self._releasing
        self._commands.publish(message)

    def _current_job(self) -> Goal | Interaction | Performance | None:
        planner, last = self._planner, self._job
        if job := planner.performance or planner.goal:
            return job
        if (interaction := planner.objects.interaction) and not interaction.ending:
            return interaction
        kept = last and last.state is GoalState.REACHED and not planner.velocity.any()
        return last if kept else None

    def _follow_style(self) -> None:
        if (style := self._planner.style) is not self._style:
            own = Style.named(style.name, self._planner.styles)
            same = np.array_equal(own.postures, style.postures)
            self._style, self._height = style, 0.0 if same else float(style.postures[0, 0])

    def _publish_scene(self, now: float) -> None:
        scene = self._planner.objects.scene
        names = scene.names
        if names and (
            len(names) != self._scene_size or abs(now - self._scene_time) > _SCENE_PERIOD
        ):
            self._scene_time, self._scene_size = now, len(names)
            message = ObjectArray(objects=[to_object_message(scene[name]) for name in names])
            message.header.stamp, message.header.frame_id = ros.to_stamp(now), self._odom_frame
            self._scenes.publish(message)
