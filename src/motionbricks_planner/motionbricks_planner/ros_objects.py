"""The objects topic, the interact action, the grasp, and the markers that show it all."""

from collections.abc import Callable

from motionbricks_msgs.action import Interact
from motionbricks_msgs.msg import ObjectArray
from std_msgs.msg import ColorRGBA, String
from visualization_msgs.msg import Marker, MarkerArray

from g1_model import ros
from g1_model import ros_objects as messages
from g1_model.errors import InputError
from g1_model.objects import load_types
from g1_model.objects.prop import COLOURS, MAX_OBJECTS
from motionbricks_planner import Planner
from motionbricks_planner.arbiter import Arbiter
from motionbricks_planner.objects.scene import MAX_AGE
from motionbricks_planner.ros_actions import ErrandServer
from motionbricks_planner.ros_frames import Frames

_MARKER_PERIOD = 0.2  # s
_KEYFRAME_SIZE = 0.05  # m
_KEYFRAME_COLOUR = ColorRGBA(r=0.2, g=0.9, b=0.4, a=0.8)


class ObjectServer:
    """Hands sightings and interactions to the planner. The arguments are as for `GoalServer`."""

    def __init__(
        self,
        node: ros.StackNode,
        planner: Planner,
        arbiter: Arbiter,
        frames: Frames,
        now: Callable[[], float],
    ) -> None:
        self._node, self._planner, self._frames = node, planner, frames
        self._types = load_types(node.parameter("object_dir", "", "A folder of more object types."))
        self._sightings = ros.Inbox(node, ObjectArray, messages.OBJECTS_TOPIC, ros.best_effort(4))
        self._grasp = node.create_publisher(String, messages.GRASP_TOPIC, ros.LATEST)
        self._markers = node.create_publisher(MarkerArray, messages.MARKERS_TOPIC, 1)
        self._grasped, self._marked = "", 0.0
        self._action = ErrandServer(
            node,
            arbiter,
            Interact,
            messages.INTERACT_ACTION,
            lambda request: arbiter.interact(request.object, request.release, now()),
            lambda job: Interact.Feedback(phase=job.phase, distance_remaining=float(job.distance)),
        )

    def update(self, now: float) -> None:
        """Take in what has been seen, and say how things stand."""
        for message in self._sightings:
            with self._node.rejecting("objects"):
                self._observe(message, now)
        self._action.update()
        if self._planner.objects.grasped != self._grasped:
            self._grasped = self._planner.objects.grasped
            self._grasp.publish(String(data=self._grasped))
        if (
            abs(now - self._marked) > _MARKER_PERIOD - 0.01
            and self._markers.get_subscription_count()
        ):
            self._marked = now
            self._markers.publish(self._marker_array(now))

    def _observe(self, message: ObjectArray, now: float) -> None:
        if len(message.objects) > MAX_OBJECTS:
            raise InputError(f"it has {len(message.objects)} objects; the limit is {MAX_OBJECTS}")
        frame = self._frames.to_odom(message.header.frame_id, now)
        for entry in message.objects:
            with self._node.rejecting("an object"):
                prop = messages.from_object_message(entry, self._types, frame)
                self._planner.observe_objects([prop], now)

    def _marker_array(self, now: float) -> MarkerArray:
        scene = self._planner.objects.scene
        markers = []
        for name in sorted(scene.names):
            r, g, b = COLOURS[scene[name].type.mount]
            colour = ColorRGBA(r=r, g=g, b=b, a=1.0 if scene.age(name, now) < MAX_AGE else 0.35)
            for box in scene[name].boxes:
                markers.append(Marker(ns="objects", type=Marker.CUBE, text=name, color=colour))
                messages.fill_upright(markers[-1].pose, box[:3], box[3])
                ros.fill_vector(markers[-1].scale, 2 * box[4:])
        for position in self._planner.keyframes:
            markers.append(Marker(ns="keyframes", type=Marker.SPHERE, color=_KEYFRAME_COLOUR))
            messages.fill_upright(markers[-1].pose, position, 0.0)
            scale = markers[-1].scale
            scale.x = scale.y = scale.z = _KEYFRAME_SIZE
        for index, marker in enumerate(markers):
            marker.id, marker.header.frame_id = index, self._frames.odom_frame
        return MarkerArray(markers=[Marker(action=Marker.DELETEALL), *markers])
