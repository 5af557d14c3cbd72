"""Serves an action whose goal is one of the arbiter's errands."""

from collections.abc import Callable
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future

from g1_model.ros import StackNode
from motionbricks_planner.arbiter import Arbiter, Errand, GoalRefusedError, Outcome


class ErrandServer:
    """Every goal is accepted, because a rejection cannot carry a reason.

    Args:
        node: Where the action lives.
        arbiter: What cancels errands.
        kind: The action's type. Its result has `error_code` and `error_msg`.
        name: The action's name.
        start: Begins the errand for a request, or raises `GoalRefusedError`.
        feedback: Makes the feedback for an `Errand.goal`.
    """

    def __init__(
        self,
        node: StackNode,
        arbiter: Arbiter,
        kind: Any,
        name: str,
        start: Callable[[Any], Errand],
        feedback: Callable[[Any], Any],
    ) -> None:
        self._log, self._arbiter, self._kind, self._name = node.get_logger(), arbiter, kind, name
        self._start, self._feedback = start, feedback
        self._running: dict[Errand, tuple[ServerGoalHandle, Future]] = {}
        ActionServer(
            node, kind, name, self._execute, cancel_callback=lambda _: CancelResponse.ACCEPT
        )

    def update(self) -> None:
        """Pass on cancellations, and send feedback and results."""
        for errand, (handle, ended) in list(self._running.items()):
            if handle.is_cancel_requested:
                self._arbiter.cancel(errand)
            if errand.outcome:
                del self._running[errand]
                ended.set_result(errand.outcome)
            else:
                handle.publish_feedback(self._feedback(errand.goal))

    async def _execute(self, handle: ServerGoalHandle) -> Any:
        ended, result = Future(), self._kind.Result
        try:
            errand = self._start(handle.request)
        except GoalRefusedError as error:
            outcome, text = error.outcome, str(error)
        else:
            self._running[errand] = handle, ended
            outcome = await ended
            text = outcome.worded(getattr(errand.goal, "detail", ""))
        self._log.info(f"{self._name.rpartition('/')[2]}: {text}")
        if outcome is Outcome.NONE:
            handle.succeed()
            return result()
        if handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return result(error_code=getattr(result, outcome.name), error_msg=text)
