"""Reads a bag as the scenario that repeats its commands, and as what the robot did then."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from g1_model.arrays import Array
from g1_model.errors import InputError, UnknownNameError
from g1_model.objects import Prop
from g1_model.objects.files import load_types
from g1_model.pose import ground_pose
from g1_model.robot import JOINT_NAMES, QPOS_SIZE
from motionbricks_planner.clip import Clip
from motionbricks_scenarios.scenario import MAX_DURATION, Event, Scenario

TICK = 0.1  # s of the planner
_MAX_TICK_GAP = 0.5  # s; after a longer one the bridge has stopped the robot.
_MAX_STALL = 60.0  # s; a longer gap is a clock that was set.
_COMMANDS = "motionbricks/command"
_STOP = {"velocity": (0.0, 0.0, 0.0)}


@dataclass(frozen=True, eq=False)
class Recording:
    """A bag's content. Times are in seconds from its first command.

    Attributes:
        scenario: The commands, pushes and objects, from where the robot stood.
        tracker: What drove the robot, as `--tracker` names it; empty if the bag does not say.
        path: `[N, 4]` time, x, y (m) and heading (rad) by odometry.
        joints: `[M, 30]` time and the joints' angles, rad.
        notes: What happened that the scenario does not repeat.
    """

    scenario: Scenario
    tracker: str
    path: Array
    joints: Array
    notes: tuple[str, ...]


def read_recording(bag: Path, start: float = 0.0, end: float = np.inf) -> Recording:
    """Read a rosbag2, or one of its files, from `start` to `end` s after its first command."""
    if not 0 <= start < end:
        raise InputError(f"{start:g} to {end:g} s is no stretch of time")
    transcript = _Transcript(start, end)
    handlers = {
        _COMMANDS: transcript.command,
        "motionbricks/clip": transcript.clip,
        "motionbricks/scene": transcript.scene,
        "motionbricks/state": transcript.state,
        "odom": transcript.odometry,
        "joint_states": transcript.joint_states,
    }
    try:
        with AnyReader([bag], default_typestore=get_typestore(Stores.EMPTY)) as reader:
            topics = [topic for topic in reader.topics if topic.endswith(f"/{_COMMANDS}")]
            if len(topics) != 1:
                raise InputError(f"it has {len(topics)} topics called {_COMMANDS}; expected one")
            namespace = topics[0].removesuffix(_COMMANDS)
            handlers = {namespace + name: handler for name, handler in handlers.items()}
            handlers["/sim/push"] = transcript.push
            chosen = [item for item in reader.connections if item.topic in handlers]
            for connection, _, data in reader.messages(chosen):
                handlers[connection.topic](reader.deserialize(data, connection.msgtype))
                if transcript.now > end:
                    break
        return transcript.finished()
    except InputError as error:
        raise InputError(f"{bag}: {error}") from error
    except Exception as error:  # A damaged bag raises errors with no narrower base class.
        raise InputError(f"cannot read {bag} as a rosbag2: {error}") from error


def _seconds(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def _ground_pose(pose: Any) -> Array:
    where, turn = pose.position, pose.orientation
    return ground_pose(np.array([where.x, where.y, where.z, turn.w, turn.x, turn.y, turn.z]))


class _Transcript:
    """Takes a bag's messages in order. Its clock follows the planner's, without its jumps."""

    def __init__(self, start: float, end: float) -> None:
        self.now = 0.0  # s from the first command to the last so far.
        self._start, self._end = start, end
        self._stamp = np.nan  # The last command's.
        self._events: list[Event] = []
        self._notes: list[str] = []
        self._order: dict[str, Any] = _STOP
        self._style: dict[str, Any] = {"style": "walk", "height": None}
        self._clip: Clip | None = None
        self._props: dict[str, Prop] = {}
        self._types = load_types()
        self._tracker, self._state = "", "tracking"
        self._path: list[Array] = []
        self._joints: list[Array] = []
        self._begun = False

    def command(self, message: Any) -> None:
        gap, self._stamp = _seconds(message) - self._stamp, _seconds(message)
        if gap < 0 or gap > _MAX_TICK_GAP:
            stalled = 0 < gap < _MAX_STALL
            self._note(f"the {'planner was silent for' if stalled else 'clock jumped'} {gap:.1f} s")
            self._give(_STOP, self.now + TICK)
            self.now += gap if stalled else _MAX_TICK_GAP
        elif gap > 0:
            self.now += gap
        if not self._start - TICK / 2 <= self.now <= self._end:
            return
        if self.now - self._start > MAX_DURATION:
            raise InputError(f"it lasts over {MAX_DURATION:g} s; choose a part: --start and --end")
        style = {"style": message.style, "height": message.height or None}
        if style != self._style:
            self._style = style
            self._add(self.now, **style)
        order = self._order_in(message)
        if not self._begun and (order != _STOP or message.playing):
            self._note("the robot may have been under way already; the replay begins in a stance")
        self._begun = True
        self._give(order, self.now)

    def _order_in(self, message: Any) -> dict[str, Any]:
        if message.playing:
            clip, self._clip = self._clip, None  # It may be received a tick after the command.
            return {"play": clip} if clip else self._order if "play" in self._order else _STOP
        if message.object:
            return {"release" if message.release else "interact": message.object}
        if len(message.goal):
            return {"goal": tuple(message.goal.tolist())}
        return {"velocity": tuple(message.velocity.tolist())}

    def _give(self, order: dict[str, Any], time: float) -> None:
        if order != self._order:
            self._order = order
            self._add(time, **order)

    def clip(self, message: Any) -> None:
        # The topic is latched, so a bag may begin with a clip that is long over.
        if self.now >= self._start - TICK and _seconds(message) >= self._stamp - _MAX_TICK_GAP:
            self._clip = Clip(message.qpos.reshape(-1, QPOS_SIZE), message.contacts.reshape(-1, 4))

    def scene(self, message: Any) -> None:
        for seen in message.objects:
            if seen.name not in self._props or self.now < self._start:
                if seen.type not in self._types:
                    raise UnknownNameError("object type", seen.type, self._types)
                size, z = (seen.size.x, seen.size.y, seen.size.z), seen.pose.position.z
                kind, pose = self._types[seen.type], _ground_pose(seen.pose)
                self._props[seen.name] = Prop.at(seen.name, kind, pose, size, z)

    def state(self, message: Any) -> None:
        self._tracker = message.tracker_spec
        if message.state != self._state:
            self._state = message.state
            self._note(": ".join(filter(None, (f"the bridge was {message.state}", message.reason))))

    def push(self, message: Any) -> None:
        if self.now >= self._start:
            latest = self._path[-1][0] + self._start if self._path else self.now
            self._add(latest, push=(message.x, message.y))

    def odometry(self, message: Any) -> None:
        self._sample(self._path, message, _ground_pose(message.pose.pose))

    def joint_states(self, message: Any) -> None:
        angles = dict(zip(message.name, message.position, strict=False))
        if angles.keys() >= set(JOINT_NAMES):
            self._sample(self._joints, message, np.array([angles[name] for name in JOINT_NAMES]))

    def _sample(self, rows: list[Array], message: Any, values: Array) -> None:
        lead = _seconds(message) - self._stamp
        # Another computer may have stamped it, by another clock.
        time = self.now - self._start + (lead if abs(lead) < _MAX_STALL else 0)
        if time >= 0 and np.isfinite([lead, *values]).all() and (not rows or time > rows[-1][0]):
            rows.append(np.append(time, values))

    def _add(self, time: float, **fields: Any) -> None:
        # The simulated planner ticks on a grid, and a real one's ticks are a little off theirs.
        t = time - self._start if "push" in fields else round(time - self._start, 1)
        if time >= self._start - TICK / 2:
            self._events.append(Event(round(abs(t), 2), **fields))

    def _note(self, text: str) -> None:
        if self.now >= self._start - TICK / 2:
            self._notes.append(f"{abs(self.now - self._start):.1f} s: {text}")

    def finished(self) -> Recording:
        duration = round(min(self.now, self._end) - self._start, 1)
        if duration < TICK:
            raise InputError(f"its commands last {self.now:.1f} s; there is nothing to replay")
        path, joints = np.reshape(self._path, (-1, 4)), np.reshape(self._joints, (-1, 30))
        scenario = Scenario(
            duration,
            tuple(event for event in self._events if event.t <= duration),
            start=tuple(path[0, 1:]) if len(path) else (0.0, 0.0, 0.0),
            objects=tuple(self._props.values()),
        )
        return Recording(scenario, self._tracker, path, joints, tuple(self._notes))
