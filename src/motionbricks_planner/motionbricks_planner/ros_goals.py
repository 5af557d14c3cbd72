"""The goal_pose topic and the go_to action."""

from collections.abc import Callable, Sequence

from geometry_msgs.msg import PoseStamped
from motionbricks_msgs.action import GoTo

from g1_model.ros import GO_TO_ACTION, StackNode, best_effort
from motionbricks_planner.arbiter import Arbiter, Errand, GoalRefusedError, Outcome
from motionbricks_planner.ros_actions import ErrandServer
from motionbricks_planner.ros_frames import Frames


class GoalServer:
    """Hands goals to the arbiter, and says how they go.

    Args:
        node: Where the topic and the action live.
        arbiter: What decides whether a goal is taken on.
        frames: Moves goals into the frame that the planner works in.
        now: Returns the planner's time, s.
    """

    def __init__(
        self, node: StackNode, arbiter: Arbiter, frames: Frames, now: Callable[[], float]
    ) -> None:
        self._log = node.get_logger()
        self._arbiter = arbiter
        self._now = now
        self._frames = frames
        self._from_topic: list[Errand] = []
        if node.parameter("use_goal_pose", True, "Walk to goal_pose. Turn it off beside Nav2."):
            node.create_subscription(PoseStamped, "goal_pose", self._on_goal_pose, best_effort(1))
        self._action = ErrandServer(
            node,
            arbiter,
            GoTo,
            GO_TO_ACTION,
            lambda request: self._start(request.waypoints, exclusive=True),
            lambda goal: GoTo.Feedback(
                distance_remaining=float(goal.distance), current_waypoint=int(goal.index)
            ),
        )

    def update(self) -> None:
        """Pass on cancellations, and send feedback and results."""
        for errand in [errand for errand in self._from_topic if errand.outcome]:
            self._from_topic.remove(errand)
            self._log.info(f"goal_pose: {errand.outcome and errand.outcome.value}")
        self._action.update()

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
