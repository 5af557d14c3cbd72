"""Asking the robot's motion switcher to release Unitree's own controller."""

import json
import time

from rclpy.node import Node
from unitree_api.msg import Request, Response

from g1_model import ros
from g1_model.errors import InputError

REQUEST_TOPIC, RESPONSE_TOPIC = "/api/motion_switcher/request", "/api/motion_switcher/response"
CHECK, RELEASE = 1001, 1003
_TIMEOUT = 5.0  # s for an answer
_PAUSE = 1.0  # s for a release to take effect
_TRIES = 5


class MotionSwitcher:
    """A client of that service.

    Args:
        node: Where its topics live.
        prefix: What goes before the robot's topics.
    """

    def __init__(self, node: Node, prefix: str) -> None:
        self._requests = node.create_publisher(Request, prefix + REQUEST_TOPIC, 10)
        self._responses = ros.Inbox(node, Response, prefix + RESPONSE_TOPIC, ros.best_effort(10))

    def release(self) -> None:
        """Block until no controller of Unitree's runs, or raise `InputError`."""
        for _ in range(_TRIES):
            if not (name := self._running()):
                return
            self._call(RELEASE)
            time.sleep(_PAUSE)
        raise InputError(f"Unitree's controller {name!r} still runs; press L2 + R2 on the remote")

    def _running(self) -> object:
        answer = self._call(CHECK)
        try:
            return json.loads(answer)["name"]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"the motion switcher's answer {answer!r} has no name") from error

    def _call(self, api_id: int) -> str:
        request = Request(parameter="{}")
        identity = request.header.identity
        identity.id, identity.api_id = time.monotonic_ns(), api_id
        self._requests.publish(request)
        deadline = time.monotonic() + _TIMEOUT
        while time.monotonic() < deadline:
            for response in self._responses:
                if response.header.identity.id != identity.id:
                    continue
                if code := response.header.status.code:
                    raise InputError(f"the motion switcher refused call {api_id} with code {code}")
                return response.data
            time.sleep(0.02)
        raise InputError("the motion switcher does not answer; press L2 + R2 on the remote instead")
