"""What the bridge's two nodes share: everything but the link to the robot."""

import time
from collections.abc import Callable
from functools import partial

from motionbricks_msgs.msg import BridgeState, ReferenceMotion
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState, Joy
from std_srvs.srv import Trigger

from g1_model import ros
from g1_model.errors import InputError
from g1_model.gamepads import LAYOUTS, REMOTE, read_remote
from g1_model.pose import ground_pose
from g1_model.robot import JOINT_NAMES
from g1_model.ros_odometry import OdometryPublisher
from g1_model.unitree import LowState
from g1_tracking_bridge import PERIOD, Bridge
from g1_tracking_bridge.buttons import Buttons
from g1_tracking_bridge.health import Health
from g1_tracking_bridge.legs import LegOdometry

ODOMETRY_SOURCES = ("legs", "outside")


class BridgeNode(ros.LoopNode):
    """Feeds a `Bridge` its references, odometry and the operator's requests, and says how it is.

    Attributes:
        now: The time of the last tick, s.
    """

    def attach(self, bridge: Bridge, tracker_spec: str, odometry: str) -> None:
        """Declare the shared parameters and topics. `odometry` is that parameter's default."""
        self.bridge, self.health, self.now = bridge, Health(), 0.0
        self._odom_frame = self.odom_frame()
        self.status = BridgeState(
            tracker=bridge.tracker.label,
            tracker_spec=tracker_spec,
            stack_id=self.stack_id(),
            simulated=not bridge.hardware,
        )
        self.joy_layout = self.parameter("joy_layout", "xbox", "The gamepad.", choices=[*LAYOUTS])
        self._gamepad = Buttons(LAYOUTS[self.joy_layout], "gamepad")
        self._remote, self._remote_was_on = Buttons(REMOTE, "remote"), False
        source = self.parameter(
            "odometry",
            odometry,
            "Publish odom from the legs, or read it.",
            choices=ODOMETRY_SOURCES,
        )
        self._legs: LegOdometry | None = None
        self._odom = (
            OdometryPublisher(self, self._odom_frame)
            if source == "legs"
            else ros.Inbox(self, Odometry, "odom", ros.best_effort(1))
        )
        self._joints = JointState(name=list(JOINT_NAMES))
        self._references = ros.Inbox(self, ReferenceMotion, ros.REFERENCE_TOPIC, 10)
        self._joy = ros.Inbox(self, Joy, "joy", ros.best_effort(50))
        self._remote_out = self.create_publisher(Joy, ros.REMOTE_TOPIC, 10)
        self._joint_states = self.create_publisher(JointState, "joint_states", 10)
        self._state_out = self.create_publisher(BridgeState, ros.STATE_TOPIC, ros.LATEST)
        self._offers: list[tuple[ros.Requests, Callable[[], None]]] = []
        # Of requests that come in one tick, the stops have the last word.
        self.offer(ros.RESET_SERVICE, bridge.reset)
        self.offer(ros.ARM_SERVICE, bridge.arm)
        self.offer(ros.STOP_SERVICE, bridge.stop)
        self.offer(ros.EMERGENCY_STOP_SERVICE, bridge.damp)
        self.every(1.0, self._report)
        self.get_logger().info(f"Tracker: {bridge.tracker.label}")

    def offer(self, name: str, action: Callable[[], None]) -> None:
        """Serve `action` as a Trigger, which fails with the text of an `InputError`."""
        self._offers.append((ros.Requests(self, Trigger, name), action))

    def serve(self) -> None:
        """Act on the services and the gamepad's buttons."""
        for requests, action in self._offers:
            requests.answer(partial(self._answer, action))
        for joy in self._joy:
            with self.rejecting("arm"):
                self._gamepad.press(joy.buttons, self.bridge)

    def control(self, data: bytes | None, now: float, elapsed: float = PERIOD) -> bytes | None:
        """Take in all that has come, and tick the bridge. Corrupt `data` counts as none."""
        began, self.now, sensed = time.perf_counter(), now, None
        with self.rejecting("LowState"):
            sensed = LowState.from_bytes(data) if data else None
        if sensed:
            self._locate(sensed, elapsed + min(self.bridge.state_age, 1.0))
            self._read_remote(sensed.remote)
        self.serve()
        command = self.bridge.tick(data if sensed else None, now, elapsed)
        self.health.tick(time.perf_counter() - began, sensed is not None)
        return command

    def follow_up(self) -> None:
        """What can wait until the command has gone out."""
        for message in self._references:
            with self.rejecting(ros.REFERENCE_TOPIC):
                self._check_source(message)
                self.health.reference(self.now - ros.from_stamp(message.planned_at))
                self.bridge.submit(ros.from_reference_message(message), self.now)
        sensed = self.bridge.sensed
        if sensed is None or self.bridge.state_age:
            return
        if self._legs and isinstance(self._odom, OdometryPublisher):
            self._odom.publish(self.now, self._legs.qpos, self._legs.twist)
        joints = self._joints
        joints.header.stamp = ros.to_stamp(self.now)
        joints.position, joints.velocity, joints.effort = map(
            ros.to_doubles, (sensed.q, sensed.dq, sensed.tau)
        )
        self._joint_states.publish(joints)

    def announce(self) -> None:
        """Publish and log the state if it has changed."""
        bridge, status = self.bridge, self.status
        before = status.state, status.armed, status.reason
        status.state, status.armed, status.reason = bridge.state.value, bridge.armed, bridge.reason
        if before[:2] != (status.state, status.armed):
            self.get_logger().info(self._summary())
            self._report()
        elif before[2] != status.reason:
            self.warn(self._summary())
            self._publish_state()

    def _answer(self, action: Callable[[], None], _: Trigger.Request) -> Trigger.Response:
        try:
            action()
        except InputError as error:
            return Trigger.Response(success=False, message=str(error))
        return Trigger.Response(success=True, message=self._summary())

    def _locate(self, sensed: LowState, elapsed: float) -> None:
        with self.rejecting("odom"):
            if isinstance(self._odom, ros.Inbox):
                if message := self._odom.latest():
                    pose = ros.from_odometry(message, self._odom_frame)
                    self.bridge.observe_odometry(pose, self.now)
            elif sensed.quaternion.any():  # An IMU that is still starting gives zeros.
                self._legs = self._legs or LegOdometry(sensed)
                self._legs.update(sensed, elapsed)
                self.bridge.observe_odometry(ground_pose(self._legs.qpos), self.now)

    def _read_remote(self, data: bytes) -> None:
        axes, buttons = read_remote(data)
        with self.rejecting("arm"):
            self._remote.press(buttons, self.bridge)
        if any(buttons) or self._remote_was_on:
            joy = Joy(axes=axes, buttons=buttons)
            joy.header.stamp = ros.to_stamp(self.now)
            self._remote_out.publish(joy)
        self._remote_was_on = any(buttons)

    def _check_source(self, message: ReferenceMotion) -> None:
        found = message.stack_id, message.simulated, message.header.frame_id
        expected = self.status.stack_id, self.status.simulated, self._odom_frame
        if found != expected:
            self.health.foreign_references += 1
            raise InputError(f"its stack_id, simulated and frame are {found}; expected {expected}")

    def _summary(self) -> str:
        return ": ".join(filter(None, (self.bridge.state.value, self.bridge.reason)))

    def _publish_state(self) -> None:
        self.status.header.stamp = ros.to_stamp(self.now)
        self._state_out.publish(self.status)

    def _report(self) -> None:
        self._publish_state()
        level, warning, values = self.health.report(self.bridge)
        self.report(self.now, level, "; ".join(filter(None, (self._summary(), warning))), values)
        if warning:
            self.warn(warning)
