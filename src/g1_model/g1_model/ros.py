"""What the nodes share. Only modules that need ROS anyway import this one."""

import array
import math
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
import rclpy
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Quaternion, Twist, Vector3
from motionbricks_msgs.msg import ReferenceMotion
from nav_msgs.msg import Odometry
from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor
from rclpy.callback_groups import CallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import ParameterException
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError, MotionBricksError, UnknownNameError
from g1_model.pose import ground_pose
from g1_model.reference import Reference

REFERENCE_TOPIC = "motionbricks/reference"
STYLE_SERVICE = "motionbricks/set_style"
GO_TO_ACTION = "motionbricks/go_to"
STATE_TOPIC = "motionbricks/state"
REMOTE_TOPIC = "motionbricks/remote"
ARM_SERVICE = "motionbricks/arm"
STOP_SERVICE = "motionbricks/stop"
EMERGENCY_STOP_SERVICE = "motionbricks/emergency_stop"
RESET_SERVICE = "motionbricks/reset"
RELEASE_SERVICE = "motionbricks/release_built_in"
LOW_STATE_TOPIC = "/lowstate"
LOW_CMD_TOPIC = "/lowcmd"
STAND_IN_PREFIX = "/stand_in"  # Before each of the robot's topics, where the robot is not real.
# Absolute, so that no namespace can turn them into the real robot's topics.
SIM_STATE_TOPIC = "/sim/lowstate"
SIM_COMMAND_TOPIC = "/sim/lowcmd"
SIM_PLAYBACK_TOPIC = "/sim/playback"  # The qpos to play, in place of a LowCmd.
SIM_QPOS_TOPIC = "/sim/qpos"  # The true qpos.
SIM_PUSH_TOPIC = "/sim/push"

LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LATEST = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Simulator and bridge take turns, so neither may miss a message, whichever starts first.
LOCKSTEP = LATEST
DISCOVERY_TIME = 1.5  # s in which a new node usually learns who else is there.
PLANNER_TICK = 0.1  # s
SERVICE_PERIOD = 0.1  # s between a loop's visits to its timers and parameter services.

Value = TypeVar("Value", bool, int, float, str, list[float], list[str])


def best_effort(depth: int) -> QoSProfile:
    """A subscriber's QoS that matches both reliable and best-effort publishers."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def to_stamp(seconds: float) -> Time:
    """A stamp for `seconds`, which may be negative."""
    sec, nanosec = divmod(round(seconds * 1e9), 10**9)
    return Time(sec=sec, nanosec=nanosec)


def from_stamp(stamp: Time) -> float:
    """A stamp in seconds."""
    return stamp.sec + stamp.nanosec / 1e9


def fill_vector(vector: Point | Vector3, values: Array) -> None:
    """Set a message's x, y and z."""
    vector.x, vector.y, vector.z = values.tolist()


def fill_pose(position: Point | Vector3, rotation: Quaternion, xyz: Array, wxyz: Array) -> None:
    """Set the two halves of a pose or a transform."""
    fill_vector(position, xyz)
    rotation.w, rotation.x, rotation.y, rotation.z = wxyz.tolist()


def from_pose(position: Point | Vector3, rotation: Quaternion) -> Array:
    """`[7]` xyz and quaternion wxyz, from the two halves of a pose or a transform."""
    return np.array(
        [position.x, position.y, position.z, rotation.w, rotation.x, rotation.y, rotation.z]
    )


def from_odometry(message: Odometry, frame: str) -> Array:
    """`[3]` x, y (m) and heading (rad), or `InputError` unless they are finite and in `frame`."""
    if message.header.frame_id != frame:
        raise InputError(f"its frame is {message.header.frame_id!r}; expected {frame!r}")
    pose = from_pose(message.pose.pose.position, message.pose.pose.orientation)
    return ground_pose(finite_array(pose, (7,), "pose"))


def to_twist(velocity: Iterable[float]) -> Twist:
    """A cmd_vel from forward, left (m/s) and yaw rate (rad/s)."""
    twist = Twist()
    twist.linear.x, twist.linear.y, twist.angular.z = map(float, velocity)
    return twist


def to_doubles(values: Array) -> array.array:
    """A `float64[]` field, without a check of each element in Python."""
    return array.array("d", np.asarray(values, dtype=np.float64).tobytes())


def to_reference_message(reference: Reference, **fields: Any) -> ReferenceMotion:
    """The message for `reference`, with any other `fields` set."""
    message = ReferenceMotion(
        fps=float(reference.fps),
        qpos=to_doubles(reference.qpos),
        contacts=array.array("B", reference.contacts.astype(np.uint8).tobytes()),
        **fields,
    )
    message.header.stamp = to_stamp(reference.start)
    return message


def from_reference_message(message: ReferenceMotion) -> Reference:
    """The frames of a message. Their values are for the bridge's guard to check."""
    try:
        qpos = np.array(message.qpos).reshape(-1, message.POSE_SIZE)
        contacts = np.array(message.contacts, dtype=bool).reshape(len(qpos), message.CONTACT_COUNT)
    except ValueError as error:
        raise InputError(f"its qpos and contacts are not whole frames: {error}") from error
    return Reference(from_stamp(message.header.stamp), qpos, contacts, message.fps)


class _NeverRun(CallbackGroup):
    """Keeps its members out of the executor's wait set."""

    def can_execute(self, entity: object) -> bool:
        return False


class Inbox:
    """A subscription that its owner reads when it wants to.

    Waking rclpy's executor costs more than most of our callbacks do, so frequent messages are
    left in the middleware's queue until the next tick.
    """

    def __init__(
        self, node: Node, kind: type, topic: str, qos: QoSProfile | int, raw: bool = False
    ) -> None:
        self.subscription = node.create_subscription(
            kind, topic, lambda _: None, qos, callback_group=_NeverRun(), raw=raw
        )

    def __iter__(self) -> Iterator[Any]:
        """Take the waiting messages, oldest first."""
        subscription = self.subscription
        while taken := subscription.handle.take_message(subscription.msg_type, subscription.raw):
            yield taken[0]

    def latest(self) -> Any:
        """Take the waiting messages and return the newest, or None."""
        messages = list(self)
        return messages[-1] if messages else None


class Requests:
    """A service that its owner answers when it wants to, as it reads an `Inbox`."""

    def __init__(self, node: Node, kind: Any, name: str) -> None:
        self._request = kind.Request
        self._service = node.create_service(kind, name, lambda *_: None, callback_group=_NeverRun())

    def answer(self, respond: Callable[[Any], Any]) -> bool:
        """Give each waiting request what `respond` makes of it. Return whether there was one."""
        answered = False
        while (taken := self._service.handle.service_take_request(self._request))[1] is not None:
            self._service.send_response(respond(taken[0]), taken[1])
            answered = True
        return answered


class StackNode(Node):
    """A node with checked, read-only parameters and a line in /diagnostics."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._warned: dict[str, float] = {}

    def parameter(
        self,
        name: str,
        default: Value,
        description: str,
        limits: tuple[float, float] | None = None,
        choices: Sequence[str] = (),
    ) -> Value:
        """Declare a parameter and return its value, or raise `InputError`."""
        descriptor = ParameterDescriptor(
            description=description, read_only=True, additional_constraints=", ".join(choices)
        )
        if limits:
            low, high = map(float, limits)
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        try:
            value = self.declare_parameter(name, default, descriptor).value
        except ParameterException as error:
            raise InputError(f"parameter {name}: {error.args[0]}") from error
        if limits and not math.isfinite(value):
            raise InputError(f"parameter {name} is not finite")
        if choices and value not in choices:
            raise UnknownNameError(name, value, choices)
        return value

    def refuse_unknown_parameters(self) -> None:
        """Raise `InputError` if the user named a parameter that has not been declared."""
        known = list(self.get_parameters_by_prefix(""))
        given = self.parameter("given_parameters", "", "The names that the user gave this node.")
        for name in sorted(set(given.split()) - set(known)):
            raise UnknownNameError(f"{self.get_name()} parameter", name, known)

    def stack_id(self) -> str:
        """Declare the parameter on which a planner and its bridge must agree."""
        return self.parameter("stack_id", "g1", "A bridge follows only references with its own id.")

    def odom_frame(self) -> str:
        """Declare the parameter on which every node must agree."""
        return self.parameter("odom_frame", "odom", "The frame of odometry and references.")

    def every(self, period: float, callback: Callable[[], None]) -> None:
        """Call `callback` each `period` s of real time, even while simulated time stands still."""
        self.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def warn(self, text: str) -> None:
        """Log a warning, unless it was logged in the last five seconds, numbers aside."""
        now, gist = time.monotonic(), re.sub(r"[-.\d]", "", text)
        self._warned = {said: when for said, when in self._warned.items() if now - when < 5}
        if gist not in self._warned:
            self._warned[gist] = now
            self.get_logger().warning(text)

    @contextmanager
    def rejecting(self, what: str) -> Iterator[None]:
        """Turn an `InputError` over a message into a warning, and carry on."""
        try:
            yield
        except InputError as error:
            self.warn(f"{what} rejected: {error}")

    def report(self, now: float, level: bytes, summary: str, values: Mapping[str, object]) -> None:
        """Publish this node's status, at a `DiagnosticStatus` level."""
        status = DiagnosticStatus(
            level=level,
            name=self.get_name(),
            message=summary,
            hardware_id="g1",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = to_stamp(now)
        self._diagnostics.publish(message)

    def spin(self) -> None:
        """Run until interrupted."""
        rclpy.spin(self)


class LoopNode(StackNode):
    """A node that does its work in a plain loop over inboxes, and only visits the executor."""

    def step(self) -> None:
        """Do one round of work, blocking for no longer than `SERVICE_PERIOD`."""
        raise NotImplementedError

    def wait_for(self, *inboxes: Inbox) -> None:
        """Block until one of `inboxes` has a message, or for `SERVICE_PERIOD`."""
        # The same calls as rclpy.wait_for_message makes.
        wait_set = rclpy_implementation.WaitSet(len(inboxes), 0, 0, 0, 0, 0, self.context.handle)
        for inbox in inboxes:
            wait_set.add_subscription(inbox.subscription.handle)
        wait_set.wait(round(SERVICE_PERIOD * 1e9))

    def spin(self) -> None:
        """Run until interrupted."""
        executor = rclpy.get_global_executor()
        executor.add_node(self)
        while True:
            visit = time.monotonic() + SERVICE_PERIOD
            while time.monotonic() < visit:
                self.step()
            executor.spin_once(timeout_sec=0)


def interrupt_on_signals() -> threading.Event:
    """Raise `KeyboardInterrupt` at the first SIGINT or SIGTERM, which sets the returned event."""
    interrupted = threading.Event()

    def interrupt(*_: object) -> None:
        if not interrupted.is_set():  # A second signal would upset the exit.
            interrupted.set()
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    return interrupted


def run_node(node_class: Callable[[], StackNode]) -> None:
    """Be a node's process until SIGINT or SIGTERM. Bad input exits 2 with one message."""
    # rclpy's own handlers would invalidate the context in the middle of a callback.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = None
    interrupted = interrupt_on_signals()
    try:
        node = node_class()
        node.refuse_unknown_parameters()
        node.spin()
    except KeyboardInterrupt:
        pass
    except (RuntimeError, SystemError):
        # An interrupt inside rclpy's message conversion comes out as one of these.
        if not interrupted.is_set():
            raise
    except MotionBricksError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        if node is not None:
            node.destroy_node()
        rclpy.shutdown()


def refuse_hardware(node: Node) -> None:
    """Raise `InputError` if `node` sees something that commands a real G1's motors."""
    if any(node.count_publishers(prefix + LOW_CMD_TOPIC) for prefix in ("", STAND_IN_PREFIX)):
        raise InputError(
            "something publishes /lowcmd, so a real robot's bridge may hear the simulation's "
            "cmd_vel; stop it, or simulate under another ROS_DOMAIN_ID"
        )


def refuse_other_clocks(node: Node, own: int) -> None:
    """Raise `InputError` if /clock has more publishers than our `own`."""
    if node.count_publishers("/clock") > own:
        raise InputError(
            "something already publishes /clock; stop the other simulation, "
            "or run this one under another ROS_DOMAIN_ID"
        )
