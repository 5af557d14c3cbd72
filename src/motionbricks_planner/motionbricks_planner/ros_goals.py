"""The goal_pose topic and the go_to action."""

from collections.abc import Callable, Sequence

from geometry_msgs.msg import PoseStamped
from motionbricks_msgs.action import GoTo
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future

from g1_model.ros import GO_TO_ACTION, StackNode, best_effort
from motionbricks_planner.arbiter import Arbiter, Errand, GoalRefusedError, Outcome
from motionbricks_planner.ros_frames import Frames


class GoalServer:
    """Hands goals to the arbiter, and says how they go.

    Args:
        node: Where the topic and the action live.
        arbiter: What decides whether a goal is taken on.
        odom_frame: The frame that the planner works in.
        now: Returns the planner's time, s.
    """

    def __init__(
        self, node: StackNode, arbiter: Arbiter, odom_frame: str, now: Callable[[], float]
    ) -> None:
        self._log = node.get_logger()
        self._arbiter = arbiter
        self._now = now
        self._frames = Frames(node, odom_frame)
        self._from_topic: list[Errand] = []
        self._from_action: dict[Errand, tuple[ServerGoalHandle, Future]] = {}
        if node.parameter("use_goal_pose", True, "Walk to goal_pose. Turn it off beside Nav2."):
            node.create_subscription(PoseStamped, "goal_pose", self._on_goal_pose, best_effort(1))
        # Every goal is accepted, because a rejection cannot carry a reason.
        ActionServer(
            node,
            GoTo,
            GO_TO_ACTION,
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def update(self) -> None:
        """Pass on cancellations, and send feedback and results."""
        for errand in [errand for errand in self._from_topic if errand.outcome]:
            self._from_topic.remove(errand)
            self._log.info(f"goal_pose: {errand.outcome and errand.outcome.value}")
        for errand, (handle, ended) in list(self._from_action.items()):
            if handle.is_cancel_requested:
                self._arbiter.cancel(errand)
            if errand.outcome:
                del self._from_action[errand]
                ended.set_result(errand.outcome)
            else:
                distance, index = float(errand.goal.distance), int(errand.goal.index)
                handle.publish_feedback(
                    GoTo.Feedback(distance_remaining=distance, current_waypoint=index)
                )

    def _start(self, poses: Sequence[PoseStamped], exclusive: bool) -> Errand:
        if not poses:
            raise GoalRefusedError(Outcome.INVALID_GOAL, "it has no waypoints")
        now = self._now()
        waypoints = [self._frames.resolve(pose, now) for pose in poses]
        return self._arbiter.go_to(waypoints, now, exclusive)

    def _on_goal_pose(self, pose: PoseStamped) -> None:
        try:
            self._from_topic.append(self._start([pose], exclusive=False))
        except GoalRefusedError as error:
            self._log.warning(f"goal_pose refused: {error}")

    async def _execute(self, handle: ServerGoalHandle) -> GoTo.Result:
        ended = Future()
        try:
            self._from_action[self._start(handle.request.waypoints, exclusive=True)] = handle, ended
        except GoalRefusedError as error:
            outcome, text = error.outcome, str(error)
        else:
            outcome = await ended
            text = outcome.value
        self._log.info(f"go_to: {text}")
        if outcome is Outcome.NONE:
            handle.succeed()
            return GoTo.Result()
        if handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return GoTo.Result(error_code=getattr(GoTo.Result, outcome.name), error_msg=text)
