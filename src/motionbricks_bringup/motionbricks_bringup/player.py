"""Hands a clip to a running stack's planner, and stops it at Ctrl-C."""

import signal
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import rclpy
from motionbricks_msgs.action import Play
from motionbricks_msgs.msg import BridgeState, Command
from rclpy.action import ActionClient
from rclpy.signals import SignalHandlerOptions

from g1_model import ros
from g1_model.errors import InputError
from motionbricks_planner.clip import Clip
from motionbricks_planner.ros_command import COMMAND_TOPIC
from motionbricks_planner.ros_play import PLAY_ACTION

PATIENCE = 20.0  # Real seconds of silence after which there is taken to be no stack.
_INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Setting(NamedTuple):
    """What a rehearsal must share with the stack, as `BridgeState` and `Command` name it."""

    stack_id: str
    tracker: str
    tracker_spec: str
    style: str
    height: float


class Player:
    """A context in which this process is a client of the stack.

    Args:
        simulated: What the stack must be. A real robot is never played on by mistake.
    """

    def __init__(self, simulated: bool) -> None:
        self._simulated = simulated
        self._handlers = {number: signal.getsignal(number) for number in _INTERRUPTS}

    def __enter__(self) -> "Player":
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        self._node = rclpy.create_node("player")
        self._states = ros.Inbox(self._node, BridgeState, ros.STATE_TOPIC, ros.LATEST)
        self._commands = ros.Inbox(self._node, Command, COMMAND_TOPIC, ros.best_effort(1))
        self._client = ActionClient(self._node, Play, PLAY_ACTION)
        return self

    def __exit__(self, *_: object) -> None:
        self._client.destroy()
        self._node.destroy_node()
        rclpy.shutdown()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def setting(self) -> Setting:
        """Wait to hear from bridge and planner."""
        state = self._wait(self._states.latest, "bridge")
        if state.simulated != self._simulated:
            found = "a simulation" if state.simulated else "a REAL robot"
            raise InputError(f"the running stack is {found}, which is not what --send names")
        command = self._wait(self._commands.latest, "planner")
        return Setting(
            state.stack_id, state.tracker, state.tracker_spec, command.style, command.height
        )

    def play(self, clip: Clip, rehearsed: Setting) -> str:
        """Return why the clip was not played to its end, or "" if it was."""
        self._wait(self._client.server_is_ready, "planner")
        self._states.latest(), self._commands.latest()  # They may be as old as the rehearsal.
        if self.setting() != rehearsed:
            raise InputError("the stack or its style changed during the rehearsal; try again")
        goal = Play.Goal(qpos=ros.to_doubles(clip.qpos), contacts=clip.contacts.tobytes())
        # An exception could land anywhere in rclpy, and the cancellation must get out.
        interrupts: list[int] = []
        for number in _INTERRUPTS:
            signal.signal(number, lambda number, _: interrupts.append(number))
        handle = self._wait(self._client.send_goal_async(goal).result, "planner")
        ended = handle.get_result_async()
        while not ended.done():
            # A planner that has died never answers, but it does fall silent.
            self._wait(lambda: interrupts or ended.done() or self._commands.latest(), "planner")
            if interrupts:
                self._wait(handle.cancel_goal_async().done, "planner")
                raise KeyboardInterrupt
        return ended.result().result.error_msg

    def _wait(self, answer: Callable[[], Any], source: str) -> Any:
        deadline = time.monotonic() + PATIENCE
        while not (found := answer()):
            if time.monotonic() > deadline:
                raise InputError(
                    f"no {source} was heard for {PATIENCE:g} s; is the stack running, under this "
                    "ROS_DOMAIN_ID?"
                )
            rclpy.spin_once(self._node, timeout_sec=0.05)
        return found
