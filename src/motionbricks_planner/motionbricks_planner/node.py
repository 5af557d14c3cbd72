"""The planner as a ROS 2 node."""

from dataclasses import asdict
from itertools import pairwise
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticStatus
from motionbricks_msgs.msg import ReferenceMotion
from motionbricks_msgs.srv import SetStyle
from nav_msgs.msg import Odometry

from g1_model import ros
from g1_model.arrays import finite_array
from g1_model.errors import InputError
from motionbricks_planner import Backbone, Planner, PlannerCfg, VelocityLimits
from motionbricks_planner.arbiter import Arbiter
from motionbricks_planner.gamepad import Reading
from motionbricks_planner.ros_cmd_vel import VelocityInbox
from motionbricks_planner.ros_command import CommandLog
from motionbricks_planner.ros_frames import Frames
from motionbricks_planner.ros_goals import GoalServer
from motionbricks_planner.ros_objects import ObjectServer
from motionbricks_planner.ros_operator import OperatorInbox
from motionbricks_planner.ros_play import play_server


class PlannerNode(ros.StackNode):
    """Turns joy, cmd_vel, goals, styles, objects and clips into a reference, ten times a second."""

    def __init__(self) -> None:
        super().__init__("planner")
        self._stack_id, self._odom_frame = self.stack_id(), self.odom_frame()
        cfg = self._read_cfg()
        self._operator = OperatorInbox(self, self._stack_id, cfg.command_timeout)
        self._face_styles = self.parameter(
            "joy_styles",
            ["walk", "stealth", "crouch", "zombie"],
            "The styles of the bottom, right, left and top face button.",
        )
        model = self.parameter("model", "", "The backbone's file. Empty for the shipped one.")
        engine = self.parameter(
            "engine", "auto", "What runs the model.", choices=["auto", "onnxruntime", "tensorrt"]
        )
        backbone = Backbone.load(Path(model) if model else None, engine=engine)
        self._engine = backbone.engine.name
        seed = self.parameter("seed", 0, "Seeds the sampling of poses.")
        self._planner = Planner(backbone, cfg, seed=seed)
        self._arbiter = Arbiter(self._planner, cfg)

        self._odom = ros.Inbox(self, Odometry, "odom", ros.best_effort(1))
        self._cmd_vel = VelocityInbox(self)
        frames = Frames(self, self._odom_frame)
        self._goals = GoalServer(self, self._arbiter, frames, self._now)
        self._objects = ObjectServer(self, self._planner, self._arbiter, frames, self._now)
        self._plays = play_server(self, self._planner, self._arbiter, self._now)
        self._commands = CommandLog(self, self._planner, self._odom_frame)
        # Latched: simulated time waits for the first one, which may go out before discovery ends.
        self._references = self.create_publisher(ReferenceMotion, ros.REFERENCE_TOPIC, ros.LATEST)
        self.create_service(SetStyle, ros.STYLE_SERVICE, self._on_set_style)
        self.create_timer(ros.PLANNER_TICK, self._tick)
        self.every(1.0, self._report)
        self.get_logger().info(f"Planning on {self._engine} within {cfg.limits}")

    def _read_cfg(self) -> PlannerCfg:
        cfg, read = PlannerCfg(), self.parameter
        widest = asdict(cfg.limits)
        envelope = read(
            "envelope",
            list(widest.values()),
            "What the tracker has passed: forward, backward, sideways (m/s), yaw rate (rad/s).",
        )
        envelope = finite_array(envelope, (len(widest),), "parameter envelope").tolist()
        limits = {
            name: min(passed, read(f"max_{name}", most, "Your own limit, m/s or rad/s.", (0, most)))
            for (name, most), passed in zip(widest.items(), envelope, strict=True)
        }
        style_dir = read("style_dir", "", "A folder of styles to offer beside the shipped ones.")
        return PlannerCfg(
            limits=VelocityLimits(**limits),
            command_timeout=read(
                "command_timeout", cfg.command_timeout, "Silence that stops the robot, s.", (0.2, 2)
            ),
            goal_tolerance=read(
                "goal_tolerance", cfg.goal_tolerance, "How near is arrived, m.", (0.01, 1)
            ),
            goal_yaw_tolerance=read(
                "goal_yaw_tolerance", cfg.goal_yaw_tolerance, "The same, rad.", (0.01, 3.2)
            ),
            style_dir=Path(style_dir) if style_dir else None,
            tracker=read("tracker", cfg.tracker, "What follows the motion, as in --tracker."),
        )

    def _now(self) -> float:
        return self.get_clock().now().nanoseconds / 1e9

    def _tick(self) -> None:
        now = self._now()
        if odometry := self._odom.latest():
            with self.rejecting("odom"):
                self._arbiter.odometry(ros.from_odometry(odometry, self._odom_frame), now)
        readings = self._operator.take(now)
        self._arbiter.forbid(self._operator.interlock.objection(now))
        for reading in readings:
            with self.rejecting("joy"):
                self._on_joy(reading, now)
        for velocity in self._cmd_vel.take():
            with self.rejecting("cmd_vel"):
                self._arbiter.cmd_vel(velocity, now)
        self._goals.update()
        self._objects.update(now)
        self._plays.update()
        message = ros.to_reference_message(
            self._planner.tick(now),
            planned_at=ros.to_stamp(now),
            stack_id=self._stack_id,
            simulated=self.get_parameter("use_sim_time").value,
        )
        message.header.frame_id = self._odom_frame
        self._references.publish(message)
        self._commands.publish(now)

    def _on_joy(self, reading: Reading, now: float) -> None:
        self._arbiter.joystick(reading.stick, now)
        if reading.next_style:
            names = list(self._planner.styles)
            # After the last style, or a blend, comes the first.
            following = dict(pairwise(names))
            self._set_style(following.get(self._planner.style.name, names[0]))
        elif reading.face is not None and reading.face < len(self._face_styles):
            self._set_style(self._face_styles[reading.face])

    def _on_set_style(
        self, request: SetStyle.Request, response: SetStyle.Response
    ) -> SetStyle.Response:
        try:
            if request.name:
                self._set_style(request.name, request.height or None)
            response.success = True
        except InputError as error:
            response.message = str(error)
        response.style, response.styles = self._planner.style.name, list(self._planner.styles)
        return response

    def _set_style(self, name: str, height: float | None = None) -> None:
        self._arbiter.check_permitted()
        self._planner.set_style(name, height)
        self.get_logger().info(f"Style: {name}")

    def _report(self) -> None:
        now, planner = self._now(), self._planner
        slow = planner.plan_seconds > ros.PLANNER_TICK
        self.report(
            now,
            DiagnosticStatus.WARN if slow else DiagnosticStatus.OK,
            "the last plan took longer than a tick" if slow else "planning",
            {
                "control": self._arbiter.owner(now),
                "velocity": " ".join(f"{value:.2f}" for value in planner.velocity),
                "style": planner.style.name,
                "engaged_with": planner.objects.engaged_with,
                "cmd_vel_type": self._cmd_vel.kind.__name__,
                "engine": self._engine,
                "plan_ms": f"{planner.plan_seconds * 1e3:.1f}",
            },
        )


def main() -> None:
    """Run the node until interrupted."""
    ros.run_node(PlannerNode)


if __name__ == "__main__":
    main()
