"""cmd_vel, as Twist or TwistStamped, whichever is published."""

import time

from geometry_msgs.msg import Twist, TwistStamped

from g1_model.ros import Inbox, StackNode, best_effort

TOPIC = "cmd_vel"
TYPES = {"geometry_msgs/msg/Twist": Twist, "geometry_msgs/msg/TwistStamped": TwistStamped}
GRAPH_PERIOD = 0.25  # s
SILENCE = 1.0  # s without a command, after which a publisher of the other type gets its turn.


class VelocityInbox:
    """Holds the one subscription that a node may have to a topic, and changes its type."""

    def __init__(self, node: StackNode) -> None:
        self._node = node
        self._subscribe(Twist)
        node.every(GRAPH_PERIOD, self._follow_graph)

    def take(self) -> list[tuple[float, float, float]]:
        """The waiting commands: forward, left (m/s) and yaw rate (rad/s). Stamps do not count."""
        twists = [getattr(message, "twist", message) for message in self._inbox]
        if twists:
            self._heard = time.monotonic()
        return [(twist.linear.x, twist.linear.y, twist.angular.z) for twist in twists]

    def _subscribe(self, kind: type) -> None:
        self.kind = kind
        self._inbox = Inbox(self._node, kind, TOPIC, best_effort(10))
        self._heard = time.monotonic()

    def _follow_graph(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self._inbox.subscription.topic_name)
        names = {publisher.topic_type for publisher in publishers}
        for name in names - TYPES.keys():
            self._node.warn(f"cmd_vel is published as {name}; expected Twist or TwistStamped")
        published = {TYPES[name] for name in names & TYPES.keys()}
        others = published - {self.kind}
        if not others:
            return
        # A killed publisher stays in the graph for some time, so silence also counts as absence.
        if self.kind in published and time.monotonic() - self._heard < SILENCE:
            self._node.warn("cmd_vel is published as both Twist and TwistStamped; one is not heard")
        else:
            self._node.destroy_subscription(self._inbox.subscription)
            self._subscribe(others.pop())
