"""The objects topic, the interact action and the markers."""

import pytest
from action_msgs.msg import GoalStatus
from motionbricks_msgs.action import Interact
from motionbricks_msgs.msg import Object, ObjectArray
from rclpy.action import ActionClient
from visualization_msgs.msg import MarkerArray

from g1_model import ros
from g1_model import ros_objects as names

ROOM = """
objects:
  desk: {type: table, pose: [1.1, 0, 0]}
  crate: {type: box, pose: [1.0, 0, 0]}
  bell: {type: button, pose: [0, 9, 0]}
"""


@pytest.fixture(scope="module")
def room(shared_domain, tmp_path_factory):
    """A kinematic robot with poor perception. `room.send` starts an interaction."""
    path = tmp_path_factory.mktemp("room") / "room.yaml"
    path.write_text(ROOM)
    poor = "-p", "simulator:object_noise:=0.005", "-p", "simulator:object_dropout:=0.3"
    shared_domain.simulate("--tracker", "none", "--objects", path, *poor, pace=8.0)
    client = ActionClient(shared_domain.node, Interact, names.INTERACT_ACTION)
    shared_domain.until(client.server_is_ready)
    shared_domain.run(1.5)
    shared_domain.send = lambda name, feedback=None, **more: shared_domain.result(
        client.send_goal_async(Interact.Goal(object=name, **more), feedback)
    )
    yield shared_domain
    client.destroy()


def ended(room, handle):
    return room.result(handle.get_result_async())


def test_a_box_is_picked_up_and_put_down(room):
    """The markers show the room and the keyframes, and the box really rises with the hands."""
    markers, heights, phases = [], [], []
    room.node.create_subscription(MarkerArray, names.MARKERS_TOPIC, markers.append, 1)
    room.node.create_subscription(
        ObjectArray,
        names.OBJECTS_TOPIC,
        lambda seen: heights.extend(x.pose.position.z for x in seen.objects if x.name == "crate"),
        1,
    )
    result = ended(room, room.send("crate", lambda message: phases.append(message.feedback.phase)))
    assert result.status == GoalStatus.STATUS_SUCCEEDED, result.result.error_msg
    assert {"approaching", "grasp", "step back"} <= set(phases) and max(heights) > 0.9
    shown = {(marker.ns, marker.text) for message in markers for marker in message.markers}
    assert {("objects", "desk"), ("objects", "crate"), ("keyframes", "")} <= shown
    assert ended(room, room.send("bell")).result.error_code == Interact.Result.WRONG_STATE
    assert ended(room, room.send("crate", release=True)).status == GoalStatus.STATUS_SUCCEEDED
    assert heights[-1] == pytest.approx(0.81, abs=0.03)


def test_a_cancelled_approach_ends_in_a_stance(room):
    """The result says that it was cancelled."""
    handle = room.send("bell")
    assert room.run(2.5) > 0.05
    room.result(handle.cancel_goal_async())
    result = ended(room, handle)
    assert (result.status, result.result.error_code) == (
        GoalStatus.STATUS_CANCELED,
        Interact.Result.CANCELLED,
    )
    room.assert_stands_still()


def test_failures_have_names(room):
    """A bad entry is dropped with a warning, and the good one beside it is kept until stale."""
    high = Object(name="high", type="button")
    high.pose.position.z = 2.5
    message = ObjectArray(objects=[Object(name="odd", type="sofa"), high])
    message.header.frame_id = "odom"
    publisher = room.publisher(ObjectArray, names.OBJECTS_TOPIC, ros.best_effort(1))
    room.until(
        lambda: "unknown object type 'sofa'" in room.output, lambda: publisher.publish(message)
    )
    handle = room.send("high")
    result = handle.get_result_async()
    room.until(result.done, lambda: publisher.publish(message))
    assert result.result().result.error_code == Interact.Result.OUT_OF_REACH
    assert ended(room, room.send("odd")).result.error_code == Interact.Result.UNKNOWN_OBJECT
    room.run(3.5)
    assert ended(room, room.send("high")).result.error_code == Interact.Result.STALE_OBJECT
