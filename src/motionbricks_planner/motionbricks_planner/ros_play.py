"""The play action."""

from collections.abc import Callable

import numpy as np
from motionbricks_msgs.action import Play
from motionbricks_msgs.msg import ReferenceMotion

from g1_model import ros
from g1_model.errors import InputError
from g1_model.motion import FPS
from g1_model.reference import Reference
from g1_model.robot import QPOS_SIZE
from motionbricks_planner import Planner
from motionbricks_planner.arbiter import Arbiter
from motionbricks_planner.clip import Clip, Performance
from motionbricks_planner.ros_actions import ErrandServer

PLAY_ACTION = "motionbricks/play"
CLIP_TOPIC = "motionbricks/clip"  # Each clip that is taken on, since actions cannot be recorded.


def play_server(
    node: ros.StackNode, planner: Planner, arbiter: Arbiter, now: Callable[[], float]
) -> ErrandServer:
    """Serve the action. The arguments are as for `GoalServer`."""
    clips = node.create_publisher(ReferenceMotion, CLIP_TOPIC, ros.LATEST)

    def perform(request: Play.Goal) -> Performance:
        frames, spare = divmod(len(request.qpos), QPOS_SIZE)
        if spare or len(request.contacts) != 4 * frames:
            raise InputError("its qpos and contacts are not the same number of whole frames")
        qpos, contacts = np.array(request.qpos), np.array(request.contacts)
        clip = Clip(qpos.reshape(frames, QPOS_SIZE), contacts.reshape(frames, 4))
        clip.check_within(planner.cfg.limits)
        performance = planner.play(clip, now())
        clips.publish(ros.to_reference_message(Reference(now(), clip.qpos, clip.contacts)))
        return performance

    return ErrandServer(
        node,
        arbiter,
        Play,
        PLAY_ACTION,
        lambda request: arbiter.begin("play", lambda: perform(request), now()),
        lambda performance: Play.Feedback(
            seconds_remaining=max(0.0, performance.end / FPS - now())
        ),
    )
