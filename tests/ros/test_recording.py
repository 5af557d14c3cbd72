"""`record`, `play --send` and `replay`, on one simulated robot under physics."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import PoseStamped, Twist, Vector3
from motionbricks_msgs.action import Play
from motionbricks_msgs.srv import SetStyle
from rclpy.action import ActionClient
from rosbags.highlevel import AnyReader
from std_msgs.msg import String

from g1_model import ros
from g1_model.kinematics import standing_pose
from g1_model.motion import Motion
from g1_model.pose import ground_pose
from g1_model.robot import JOINT_NAMES
from motionbricks_bringup.cli import main
from motionbricks_scenarios import Scenario
from motionbricks_scenarios.recording import read_recording

SHOULDER = JOINT_NAMES.index("right_shoulder_pitch_joint")


def waving(seconds):
    qpos = np.tile(standing_pose(), (round(30 * seconds), 1))
    qpos[:, 7 + SHOULDER] = -1.2 + 0.3 * np.sin(np.arange(len(qpos)) / 5)
    return Motion(qpos)


@pytest.fixture(scope="module")
def stack(shared_domain):
    shared_domain.simulate("-p", "planner:max_forward:=0.6")
    return shared_domain


def on_disk(bag: Path):
    """How many messages of each topic the bag lists."""
    if not (bag / "metadata.yaml").exists():
        return {}
    (content,) = yaml.load((bag / "metadata.yaml").read_text(), yaml.CSafeLoader).values()
    topics = content["topics_with_message_count"]
    return {topic["topic_metadata"]["name"]: topic["message_count"] for topic in topics}


@pytest.fixture
def play(stack, tmp_path, monkeypatch):
    """Runs the command in this process, which saves its start-up, and returns its status."""
    monkeypatch.setenv("ROS_DOMAIN_ID", stack.environment["ROS_DOMAIN_ID"])

    def run(seconds, kind):
        waving(seconds).save(tmp_path / "wave.npz")
        return main(["play", str(tmp_path / "wave.npz"), "--send", kind])

    return run


def test_a_killed_recorders_bag_replays_what_the_robot_did(stack, play, tmp_path, capsys):
    """A clip, a style, a clamped velocity that times out, a push and a goal."""
    bag = tmp_path / "bag"
    notes = stack.node.create_publisher(String, "notes", ros.LATEST)
    notes.publish(String(data="take 1"))
    cmd_vel, goals = stack.publisher(Twist, "cmd_vel"), stack.publisher(PoseStamped, "goal_pose")
    pushes = stack.publisher(Vector3, ros.SIM_PUSH_TOPIC)
    styles = stack.node.create_client(SetStyle, ros.STYLE_SERVICE)
    recorder = stack.command("record", bag, "--topic", "notes")
    wanted = {"/motionbricks/command", "/motionbricks/state", "/odom", "/notes"}
    stack.until(lambda: wanted <= on_disk(bag).keys(), stack.alive(recorder))

    assert play(0.5, "sim") == 0, stack.output
    assert stack.result(styles.call_async(SetStyle.Request(name="crouch", height=0.68))).success
    stack.run(1.5, lambda: cmd_vel.publish(ros.to_twist((5, 0, 0.3))))
    stack.run(1.0)
    pushes.publish(Vector3(y=0.2))
    goal = PoseStamped()
    goal.header.frame_id, goal.pose.position.x, goal.pose.position.y = "odom", 1.5, 0.5
    goals.publish(goal)
    stack.until(lambda: "goal_pose: reached" in stack.output)
    notes.publish(String(data="take 2"))
    stack.until(lambda: on_disk(bag)["/notes"] == 2)
    recorder.kill()
    assert recorder.wait() == -signal.SIGKILL

    with AnyReader([bag]) as reader:
        found = {}
        for connection, _, data in reader.messages():
            found[connection.topic] = connection, data
        last = {name: reader.deserialize(data, c.msgtype) for name, (c, data) in found.items()}
    assert last["/notes"].data == "take 2" and last["/cmd_vel"].linear.x == 5
    assert len(last["/sim/lowstate"].motor_state) == 35

    recording = read_recording(bag)
    assert recording.joints[:, 1 + SHOULDER].min() < -1.2
    out, scenario = tmp_path / "run.npz", tmp_path / "again.yaml"
    assert main(["replay", str(bag), "--out", str(out), "--scenario", str(scenario)]) == 0
    print(said := capsys.readouterr().out)  # For -rP, which shows the figures.
    assert "from the recorded one" in said
    qpos = np.load(out)["qpos"]
    replayed = ground_pose(qpos[np.rint(recording.path[:-10, 0] * 50).astype(int)])
    apart = np.hypot(*(replayed - recording.path[:-10, 1:])[:, :2].T)
    assert apart.mean() < 0.06 and apart.max() < 0.3  # The last steps to a goal may differ.
    assert qpos[:, 7 + SHOULDER].min() < -1.2 and qpos[-1, 2] == pytest.approx(0.68, abs=0.03)
    events = Scenario.load(scenario).events
    assert max(event.velocity[0] for event in events if event.velocity) <= 0.6
    assert [event.push for event in events if event.push] == [(0, 0.2)]
    assert [event.goal for event in events if event.goal] == [(1.5, 0.5, 0)]


def test_an_interrupted_clip_ends_in_a_stance(stack, play):
    def interrupt():
        stack.until(lambda: stack.status["control"] == "play")
        os.kill(os.getpid(), signal.SIGINT)

    stack.until(lambda: stack.status["control"] == "cmd_vel")
    with ThreadPoolExecutor() as other:
        other.submit(interrupt)
        assert play(8, "sim") == 130
    stack.until(lambda: "play: cancelled" in stack.output)
    stack.assert_stands_still(2.5)
    assert stack.status["state"] == "tracking"


def test_the_planner_refuses_what_it_must_not_play(stack):
    client = ActionClient(stack.node, Play, "motionbricks/play")
    stack.until(client.server_is_ready)

    def refusal(qpos, each=lambda: None):
        goal = Play.Goal(qpos=ros.to_doubles(qpos), contacts=b"\1" * 4 * len(qpos))
        sent = client.send_goal_async(goal)
        stack.until(sent.done, each)
        return stack.result(sent.result().get_result_async()).result

    hurrying = waving(1).qpos
    hurrying[:, 0] = np.arange(30) / 30
    assert "the planner's limit is 0.6" in refusal(hurrying).error_msg
    assert refusal(hurrying[:, 1:]).error_code == Play.Result.INVALID_GOAL
    assert refusal(hurrying * np.nan).error_code == Play.Result.INVALID_GOAL
    cmd_vel = stack.publisher(Twist, "cmd_vel")

    def walk():
        cmd_vel.publish(ros.to_twist((0.3, 0, 0)))

    stack.run(0.5, walk)
    assert refusal(waving(1).qpos, walk).error_code == Play.Result.WRONG_STATE


def test_a_simulation_is_not_taken_for_the_robot(play, capsys):
    assert play(1, "robot") == 2
    assert "the running stack is a simulation" in capsys.readouterr().err
