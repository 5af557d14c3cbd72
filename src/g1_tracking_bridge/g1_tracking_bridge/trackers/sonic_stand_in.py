"""A stand-in for `gear_sonic_deploy`, to try a stream without a robot or NVIDIA's weights.

It keeps SONIC's rules for starting, merging and playing rows. The policy that follows those rows
is the built-in one, so it says nothing about how SONIC's own would walk.
"""

import math
import weakref

import msgpack
import numpy as np
import zmq

from g1_model.arrays import Array
from g1_model.isaaclab import FROM_ISAACLAB
from g1_model.kinematics import sole_points, standing_pose
from g1_model.pose import heading
from g1_model.reference import Reference
from g1_model.robot import JOINT_COUNT
from g1_model.unitree import LowCmd, LowState
from g1_tracking_bridge.locator import heading_of
from g1_tracking_bridge.trackers import sonic_wire
from g1_tracking_bridge.trackers.base import Tracker
from g1_tracking_bridge.trackers.builtin import MODEL_DIR, Builtin
from g1_tracking_bridge.trackers.sonic_link import IN_PROCESS, Sockets, SonicLink
from g1_tracking_bridge.trackers.sonic_rows import ENVELOPE
from g1_tracking_bridge.trackers.sonic_stream import SonicStream
from g1_tracking_bridge.trackers.sonic_wire import COMMAND, CONFIG, POSE, ROW_TIME, STATE, WINDOW

_HISTORY = 5  # rows kept behind the cursor
_MAX_GAP = 205  # rows from there to a new chunk
_CONFIG_TICKS = 100
_STOP_DAMPING = 8.0  # N m s/rad
_CONTACT_SCALE = 0.002  # m above the lowest sole point at which another bears 1/e as much


class Window:
    """SONIC's buffer of rows.

    Attributes:
        rows: `[N, ...]` what it holds.
        start: The number of the first.
        cursor: The number of the one to play.
        resets: How often a chunk has replaced it all. The first one always does.
    """

    def __init__(self) -> None:
        self.rows: Array = np.empty(0)
        self.start = self.cursor = self.resets = 0

    def merge(self, first: int, rows: Array) -> bool:
        """Take a chunk that is numbered from `first`, and return whether that was a reset."""
        stop, kept = self.start + len(self.rows), max(self.start, self.cursor - _HISTORY)
        continues = self.start < first <= stop < first + len(rows) and first - kept <= _MAX_GAP
        if continues:
            start = min(kept, first)
            self.rows = np.concatenate([self.rows[start - self.start : first - self.start], rows])
            self.start = start
        else:
            self.rows, self.start, self.cursor = rows, first, first
            self.resets += 1
        return not continues

    def advance(self) -> None:
        """End a tick. The cursor stays where the encoder would run out of rows."""
        if self.cursor + 1 + WINDOW < self.start + len(self.rows):
            self.cursor += 1


class StandIn:
    """The receiving end. Until it has rows to play it keeps the robot in a stance.

    Args:
        link: The same as the sender's.
        context: As for `Sockets`.

    Attributes:
        started: Its policy has been started.
        stopped: It has been told to stop, and only damps. SONIC's process would have ended.
        window: Its rows: a wxyz quaternion and 29 joints in Unitree's order.
        temperatures: `[29, 2]` what it reports, degrees Celsius. It models no heat.
    """

    def __init__(self, link: SonicLink, context: zmq.Context | None = None) -> None:
        self.started = self.stopped = False
        self.window = Window()
        self.temperatures = np.zeros((JOINT_COUNT, 2))
        self._policy = Builtin(MODEL_DIR)
        self._sockets = Sockets(link.feedback, link.stream, (POSE, COMMAND), context)
        self._streaming = False
        self._stance = standing_pose()[None, 3:]
        self._anchor: tuple[float, ...] = ()
        self._turn = 0.0  # rad from the rows' frame to the IMU's
        self._ticks = 0

    def close(self) -> None:
        """Free its port."""
        self._sockets.close()

    def step(self, state: LowState) -> LowCmd:
        """One 50 Hz tick."""
        realign = self._receive() or not self._anchor
        if self.stopped:
            return LowCmd(state.mode_machine, kd=_STOP_DAMPING)
        window = self.window
        playing = self.started and len(window.rows) > 0
        rows, at = (window.rows, window.cursor - window.start) if playing else (self._stance, 0)
        past = min(at, 1)  # One row more, for the speeds.
        reference = _rebuilt(rows[at - past : at + WINDOW], -past * ROW_TIME)
        error = float(heading(reference.qpos[past])) - heading_of(state.quaternion)
        if realign:
            self._anchor, self._turn = tuple(state.quaternion.tolist()), -error
        if self._ticks % _CONFIG_TICKS == 0:
            self._sockets.send(CONFIG, msgpack.packb({"control_frequency": 1 / ROW_TIME}))
        self._ticks += 1
        if self.started:
            report = sonic_wire.Report(rows[at, 4:], self.temperatures, self._anchor)
            self._sockets.send(STATE, report.to_bytes())
            window.advance()
        self._policy.follow(reference)
        errors = np.array([0, 0, math.remainder(error + self._turn, math.tau)])
        return self._policy.command(state, errors, 0.0)

    def _receive(self) -> bool:
        """Poll as SONIC does: orders are merged, and only the newest rows count. True: realign."""
        messages = [(topic, sonic_wire.unpack(data)) for topic, data in self._sockets.receive()]
        if orders := [fields for topic, fields in messages if topic == COMMAND]:
            streaming = not orders[-1]["planner"][0]
            self.stopped |= any(order["stop"][0] for order in orders)
            self.started |= not streaming and any(order["start"][0] for order in orders)
            if streaming != self._streaming:
                self._streaming, self.window.rows = streaming, np.empty(0)
                return True
        if self._streaming and (pose := dict(messages).get(POSE)):
            rows = np.hstack([pose["body_quat"], pose["joint_pos"][:, FROM_ISAACLAB]], dtype=float)
            return self.window.merge(int(pose["frame_index"][0]), rows)
        return False


class Rehearsal(Tracker):
    """What `sonic` means in a simulation: the stream and a stand-in, with no port between them.

    Attributes:
        sender: The tracker that a real robot would get.
        receiver: What drives the simulated motors.
    """

    label = "SONIC's stream into a stand-in (built-in policy)"
    envelope = ENVELOPE

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Launch both ends anew, as an operator would after a fall."""
        context = zmq.Context(io_threads=0)
        self.sender = SonicStream(IN_PROCESS, context)
        self.sender.open()
        self.receiver = StandIn(IN_PROCESS, context)
        self._started = False
        weakref.finalize(self.sender, self.receiver.close)  # That ends the context.

    def follow(self, reference: Reference) -> None:
        """Hand it to the stream."""
        self.sender.follow(reference)

    def command(self, state: LowState, error: Array, now: float) -> LowCmd:
        """One tick at each end."""
        if not self._started:
            self.sender.start(now)
            self._started = True
        self.sender.command(state, error, now)
        return self.receiver.step(state)


def _rebuilt(rows: Array, start: float) -> Reference:
    """Give rows `[N, 33]` the pelvis's position that keeps their lowest sole points planted."""
    qpos = np.pad(rows, ((0, 1), (3, 0)))
    qpos[-1] = qpos[-2]
    points = sole_points(qpos).reshape(len(qpos), -1, 3)
    qpos[:, 2] = -points[..., 2].min(axis=1)
    heights = points[..., 2] + qpos[:, 2:3]
    load = np.exp(-(heights[1:] + heights[:-1]) / (2 * _CONTACT_SCALE))[..., None]
    slip = (load * np.diff(points[..., :2], axis=0)).sum(axis=1) / load.sum(axis=1)
    qpos[1:, :2] = -slip.cumsum(axis=0)
    contacts = heights.reshape(-1, 4, 2).min(axis=2) < 5 * _CONTACT_SCALE
    return Reference(start, qpos, contacts, 1 / ROW_TIME)
