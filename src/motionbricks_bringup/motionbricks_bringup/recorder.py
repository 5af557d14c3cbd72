"""The node that writes a running stack's topics into a bag. It publishes nothing that moves."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import serialize_message
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from g1_model import ros
from motionbricks_bringup.bag import BagWriter, Message, Topic
from motionbricks_planner.ros_cmd_vel import TOPIC as CMD_VEL
from motionbricks_planner.ros_cmd_vel import VelocityInbox
from motionbricks_planner.ros_command import COMMAND_TOPIC, SCENE_TOPIC
from motionbricks_planner.ros_play import CLIP_TOPIC

FLUSH_PERIOD = 1.0  # s
POLL_PERIOD = 0.02  # s
QUEUE = 1000  # messages: two seconds of the robot's own
TOPICS = {
    COMMAND_TOPIC: "motionbricks_msgs/msg/Command",
    CLIP_TOPIC: "motionbricks_msgs/msg/ReferenceMotion",
    ros.REFERENCE_TOPIC: "motionbricks_msgs/msg/ReferenceMotion",
    ros.STATE_TOPIC: "motionbricks_msgs/msg/BridgeState",
    ros.REMOTE_TOPIC: "sensor_msgs/msg/Joy",
    "joy": "sensor_msgs/msg/Joy",
    "goal_pose": "geometry_msgs/msg/PoseStamped",
    "objects": "motionbricks_msgs/msg/ObjectArray",
    SCENE_TOPIC: "motionbricks_msgs/msg/ObjectArray",
    "odom": "nav_msgs/msg/Odometry",
    "joint_states": "sensor_msgs/msg/JointState",
    "/tf": "tf2_msgs/msg/TFMessage",
    "/tf_static": "tf2_msgs/msg/TFMessage",
    "/diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
    "/rosout": "rcl_interfaces/msg/Log",
    ros.LOW_STATE_TOPIC: "unitree_hg/msg/LowState",
    ros.LOW_CMD_TOPIC: "unitree_hg/msg/LowCmd",
    ros.SIM_STATE_TOPIC: "unitree_hg/msg/LowState",
    ros.SIM_COMMAND_TOPIC: "unitree_hg/msg/LowCmd",
    ros.SIM_PUSH_TOPIC: "geometry_msgs/msg/Vector3",
}
_TYPES = get_typestore(Stores.EMPTY)
_LATCHED = (CLIP_TOPIC, ros.STATE_TOPIC, "/tf_static")
# Under their own names, `ros2 bag play` would send these straight to a robot's motors.
_RENAMED = {name: f"/recorded{name}" for name in (ros.LOW_STATE_TOPIC, ros.LOW_CMD_TOPIC)}


class RecorderNode(ros.StackNode):
    """Records until it is interrupted, or for `duration` real seconds.

    Args:
        bag: Where to.
        more: Topics beside `TOPICS`. Each is recorded from when its publisher is seen.
    """

    def __init__(self, bag: BagWriter, more: list[str], duration: float) -> None:
        super().__init__("recorder")
        self._bag, self._duration = bag, duration
        self._inboxes: dict[Topic, ros.Inbox] = {}
        for name, kind in TOPICS.items():
            self._subscribe(name, kind, name in _LATCHED)
        self._wanted = {*map(self.resolve_topic_name, more)} - {
            *map(self.resolve_topic_name, [*TOPICS, CMD_VEL])
        }
        self._cmd_vel = VelocityInbox(self)
        self._twists = describe(self.resolve_topic_name(CMD_VEL), "geometry_msgs/msg/Twist")
        self._waiting: list[Message] = []
        # The disk is slow at times, and the queues must be emptied meanwhile.
        self._disk = ThreadPoolExecutor(1)
        self._writing: Future[None] = self._disk.submit(bag.flush, [])
        self._epoch = time.time_ns() - time.monotonic_ns()  # Setting the clock must not reorder.
        self.every(FLUSH_PERIOD, self._flush)

    def spin(self) -> None:
        """Record, and leave the bag closed however that ends."""
        end = time.monotonic() + self._duration
        executor = rclpy.get_global_executor()
        executor.add_node(self)
        try:
            while time.monotonic() < end:
                time.sleep(POLL_PERIOD)
                self._take()
                executor.spin_once(timeout_sec=0)
        finally:
            self._disk.shutdown()
            self._writing.result()
            self._bag.flush(self._waiting)
            self._bag.close()

    def _take(self) -> None:
        now = self._epoch + time.monotonic_ns()
        for topic, inbox in self._inboxes.items():
            self._waiting += [(topic, now, data) for data in inbox]
        for velocity in self._cmd_vel.take():
            self._waiting.append((self._twists, now, serialize_message(ros.to_twist(velocity))))

    def _flush(self) -> None:
        if self._writing.done():
            self._writing.result()  # A full disk ends the recording here.
            messages, self._waiting = self._waiting, []
            self._writing = self._disk.submit(self._bag.flush, messages)
        for name in sorted(self._wanted):
            if publishers := self.get_publishers_info_by_topic(name):
                self._wanted.remove(name)
                durabilities = {publisher.qos_profile.durability for publisher in publishers}
                latched = durabilities == {DurabilityPolicy.TRANSIENT_LOCAL}
                try:
                    self._subscribe(name, publishers[0].topic_type, latched)
                except (ImportError, AttributeError, OSError, ValueError) as error:
                    self.warn(f"{name} is not recorded, since its type is not installed: {error}")
            else:
                self.warn(f"nothing publishes {name} yet")

    def _subscribe(self, name: str, kind: str, latched: bool) -> None:
        # Best effort, so that no publisher ever waits for the recorder.
        qos: QoSProfile = ros.LATCHED if latched else ros.best_effort(QUEUE)
        package, _, message = kind.split("/")
        message_class = getattr(import_module(f"{package}.msg"), message)
        topic = describe(_RENAMED.get(name) or self.resolve_topic_name(name), kind, latched)
        self._inboxes[topic] = ros.Inbox(self, message_class, name, qos, raw=True)


def describe(name: str, kind: str, latched: bool = False) -> Topic:
    """A topic of an installed message type, such as std_msgs/msg/String."""
    _learn(kind)
    definition, _ = _TYPES.generate_msgdef(kind, ros_version=2)
    return Topic(name, kind, definition, _TYPES.hash_rihs01(kind), latched)


def _learn(kind: str) -> None:
    """Read a type, and those inside it, from the installed .msg files."""
    if kind not in _TYPES.fielddefs:
        package, _, file = kind.partition("/")
        # The prefix is above the Python package. The ROS 2 wheels set no AMENT_PREFIX_PATH.
        prefixes = Path(str(import_module(package).__file__)).parents
        paths = [prefix / "share" / package / f"{file}.msg" for prefix in prefixes]
        path = next(filter(Path.exists, paths), paths[0])
        types = get_types_from_msg(path.read_text("utf-8"), kind)
        _TYPES.register(types)
        for _, (_, detail) in types[kind][1]:
            # A nested type's name, alone or as an array's element.
            inner = detail[0][1] if isinstance(detail[0], tuple) else detail
            if isinstance(inner, str):
                _learn(inner)
