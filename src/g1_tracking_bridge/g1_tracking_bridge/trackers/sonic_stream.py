"""The `sonic` tracker: streams the reference to NVIDIA's `gear_sonic_deploy`.

When a stream stops, SONIC freezes on its last rows, even in mid-stride. So every message ends in a
stop and a still stance, which the next one puts off. Silence is then always safe, and it is the
answer to anything unexpected. If the bridge dies, the watchdog brings that stop forward.
"""

import math
import struct
from enum import Enum, auto

import numpy as np
import zmq

from g1_model.arrays import Array
from g1_model.errors import InputError
from g1_model.pose import heading, placed
from g1_model.reference import Reference
from g1_model.robot import JOINT_NAMES, QPOS_SIZE
from g1_model.unitree import LowState
from g1_tracking_bridge.locator import heading_of
from g1_tracking_bridge.trackers import sonic_rows, sonic_wire
from g1_tracking_bridge.trackers.base import Feedback, StreamingTracker
from g1_tracking_bridge.trackers.sonic_link import Sockets, SonicLink
from g1_tracking_bridge.trackers.sonic_wire import COMMAND, CONFIG, POSE, ROW_TIME, STATE, WINDOW
from g1_tracking_bridge.transitions import BRAKE_TIME, stopping

PLAN_TIME = 1.04  # s of the reference in a message: the encoder's 0.92, and the time to a refresh
MIN_ROWS = 64
START_TIMEOUT = 10.0  # s. SONIC allows its own planner 5 s to start.
FEEDBACK_TIMEOUT = 0.5  # s
MAX_LAG = 0.5  # s
_CONFIG_TIMEOUT = 5.0  # s
_REFRESH_TIME = 0.1  # s before the stop is put off, and between repeats of an order
_USUAL_GAP = (-0.03, 0.07)  # s between two calls; any other is a stall, or a jump of the clock
_MAX_STALL = 0.5  # s
_USUAL_LAG = (0, 3)  # rows, with the feedback's own delay
_MAX_LEAD = 15  # rows. Further ahead, SONIC is playing a stop that the bridge knows nothing of.
_PROOF_ROWS = 5  # that SONIC must play before it counts as following
_HOLE = 1000  # rows left out before a new stream, so that SONIC drops the old one
_TURN_RATE = 0.2  # rad/s at which a walking robot is brought to the reference's heading
# A row's number, the plan's start after that row (s) and its fps. Its poses follow, as FP32.
_HANDOVER = struct.Struct("<qdd")
_HANDOVER_FRAMES = 150
_FINAL_ROWS = 300  # More than any other message has, so that SONIC takes these for a continuation.


class _Phase(Enum):
    IDLE = auto()
    STARTING = auto()  # Its policy is being started, which works only in its planner's mode.
    JOINING = auto()  # It has rows, and has not yet shown that it plays them.
    FOLLOWING = auto()
    LOST = auto()  # It is left to play the last message to its stance, until the next start.


class SonicStream(StreamingTracker):
    """Keeps SONIC's buffer filled, and reads from its feedback which row it is playing.

    Args:
        link: Where SONIC is.
        context: As for `Sockets`.
    """

    label = "SONIC, streamed"
    envelope = sonic_rows.ENVELOPE

    def __init__(self, link: SonicLink, context: zmq.Context | None = None) -> None:
        self._link, self._context = link, context
        self._phase, self._why = _Phase.IDLE, ""
        self._now: float | None = None
        self._clock = 0.0  # s that have passed, whatever jumps `now` has made
        # On that clock: the phase's beginning, the last order, and the last message of each kind.
        self._since = self._ordered = self._heard = self._reported = -math.inf
        self._mark: int | None = None  # That of the row in its last report.
        self._playing = False  # Whether it is moving on through a stream's rows, ours or older.
        self._report: sonic_wire.Report | None = None
        self._anchor: tuple[float, ...] = ()
        self._lag: int | None = None  # rows
        self._resets = 0
        self._origin = 0.0  # The time of row 0, s.
        self._opening = self._first = self._last = 0  # The stream's first row; the last message's.
        self._bias = 0.0  # rad by which the stream's heading is off the reference's
        self._facing = 0.0  # rad: the stream's heading at the last tick
        self._turned = 0.0  # rad from the reference's frame to that of the last message

    def open(self) -> None:
        """Bind the stream's port, and subscribe to the feedback."""
        link = self._link
        self._sockets = Sockets(link.stream, link.feedback, (CONFIG, STATE), self._context)

    def close(self) -> None:
        """Leave SONIC to play the last message to its stance, and to hold that."""
        self._sockets.close()

    def start(self, now: float) -> None:
        """Have SONIC start its policy. Nothing else ever does."""
        self._listen(now)
        if self._phase is not _Phase.FOLLOWING:
            self._enter(_Phase.STARTING, "waiting for SONIC to start its policy")

    def damp(self) -> None:
        """Send `stop`: SONIC damps the motors once, and its process ends."""
        # Not with `planner`: that change of mode would first wait 5 s for its planner.
        self._sockets.send(COMMAND, sonic_wire.command_message(stop=True))
        self._enter(_Phase.IDLE, "")
        self._heard = self._reported = -math.inf

    def follow(self, reference: Reference) -> None:
        """Take a new future."""
        self._plan, self._still_from = reference, sonic_rows.still_from(reference)
        self._refresh = -math.inf

    def command(self, state: LowState, error: Array, now: float) -> None:
        """Carry on the start sequence, or send the rows from `now` on."""
        self._listen(now)
        if self._phase is _Phase.STARTING and not self._link_problem():
            if self._heard - self._reported > FEEDBACK_TIMEOUT:  # It is there, and not running.
                self._order(start=True, planner=True)
            elif self._clock - self._reported <= FEEDBACK_TIMEOUT and not self._playing:
                self._join(now)
        if self._phase is _Phase.JOINING:
            self._order(start=False, planner=False)
        if self._phase in (_Phase.JOINING, _Phase.FOLLOWING):
            self._send_rows(now, self._turn(heading_of(state.quaternion), float(error[2]), now))

    def feedback(self, now: float) -> Feedback:
        """Why SONIC cannot start or is not following; its lag, resets and hottest motor."""
        self._listen(now)
        problem = self._why
        values: dict[str, object] = {"sonic_resets": self._resets}
        if self._phase in (_Phase.IDLE, _Phase.STARTING):
            problem = self._link_problem() or problem
        if self._lag is not None:
            values["sonic_lag_s"] = lag = round(self._lag * ROW_TIME, 2)
            if lag > MAX_LAG:
                problem = f"SONIC is {lag:.1f} s behind the stream; is its computer overloaded?"
        if self._report and self._clock - self._reported <= FEEDBACK_TIMEOUT:
            heat = self._report.temperatures.max(axis=1)
            values["sonic_hottest_motor"] = JOINT_NAMES[heat.argmax()]
            values["sonic_temperature_c"] = float(heat.max())
        return Feedback(problem, values)

    def handover(self) -> bytes:
        """The plan as the last message had it. Empty if that is only a stance."""
        now = self._origin + self._first * ROW_TIME
        if self._phase is not _Phase.FOLLOWING or now >= self._still_from:
            return b""
        plan = self._plan
        past = max(0, int((now - plan.start) * plan.fps))
        qpos = placed(plan.qpos[past : past + _HANDOVER_FRAMES], (0, 0, self._turned))
        qpos[:, :2] -= qpos[:1, :2].copy()
        header = _HANDOVER.pack(self._first, plan.start + past / plan.fps - now, plan.fps)
        return header + qpos.astype("<f4").tobytes()

    def take_over(self, handover: bytes, age: float) -> bool:
        """Replace the rest of a dead bridge's rows by a stop, once SONIC has connected again."""
        if not handover:
            return True
        first, start, fps = _HANDOVER.unpack_from(handover)
        qpos = np.frombuffer(handover, "<f4", offset=_HANDOVER.size).reshape(-1, QPOS_SIZE)
        plan = Reference(start, qpos.astype(float), np.ones((len(qpos), 4), bool), fps)
        if age > min(PLAN_TIME - 2 * _REFRESH_TIME, plan.end - BRAKE_TIME):
            return True  # The stop in the last message is as near, and may have left the plan.
        if not self._sockets.is_wanted(POSE):
            return False
        passed = 1 + round(age / ROW_TIME)
        times = (passed + np.arange(_FINAL_ROWS)) * ROW_TIME
        self._send(first + passed, sonic_rows.sampled(stopping(plan, times[0]), times, 0.0))
        return True

    def _listen(self, now: float) -> None:
        """Bring the clock, the feedback and the phase up to date."""
        messages = list(self._sockets.receive())
        states = [message for topic, message in messages if topic == STATE]
        gap = elapsed = 0.0 if self._now is None else now - self._now
        # SONIC's own ticks tell a jump of our clock, which moves no row, from time that has passed.
        if not _USUAL_GAP[0] <= gap <= max(_USUAL_GAP[1], 2 * len(states) * ROW_TIME):
            elapsed = max(1, len(states)) * ROW_TIME
            self._origin += gap - elapsed
        self._now, self._clock = now, self._clock + elapsed
        if self._phase is _Phase.FOLLOWING and elapsed > _MAX_STALL:
            self._enter(_Phase.LOST, f"the stream stalled for {elapsed:.1f} s")
        if messages:
            self._heard = self._clock
        if states:
            self._read(states[-1], now)
        late = self._clock - self._since > START_TIMEOUT
        if self._phase is _Phase.FOLLOWING and self._clock - self._reported > FEEDBACK_TIMEOUT:
            self._enter(_Phase.LOST, "SONIC's feedback has stopped")
        elif self._phase is _Phase.STARTING and late:
            why = self._link_problem() or f"SONIC did not start within {START_TIMEOUT:g} s"
            self._enter(_Phase.LOST, why)
        elif self._phase is _Phase.JOINING and late:
            self._enter(_Phase.LOST, "SONIC runs, but does not play the stream")

    def _read(self, state: bytes, now: float) -> None:
        try:
            self._report = report = sonic_wire.Report.from_bytes(state)
        except InputError:
            return  # It counts as silence.
        self._reported, row = self._clock, self._row(now)
        cursor, mark = (sonic_rows.row_number(report.target, near) for near in (row, 0))
        self._playing, self._mark = mark not in (None, self._mark), mark
        if self._phase is _Phase.JOINING:
            if cursor is not None and self._opening + _PROOF_ROWS <= cursor <= row + 1:
                self._anchor = report.anchor
                self._enter(_Phase.FOLLOWING, "")
        elif self._phase is _Phase.FOLLOWING:
            self._anchor = self._anchor or report.anchor
            if cursor is None:
                self._enter(_Phase.LOST, "SONIC has left the stream for another motion")
            elif report.anchor != self._anchor:
                self._resets += 1
                self._enter(_Phase.LOST, "SONIC has reset the stream, and realigned its heading")
            elif cursor - row > _MAX_LEAD:
                self._enter(_Phase.LOST, f"SONIC is {(cursor - row) * ROW_TIME:.1f} s ahead")
            else:
                self._keep_step(row - cursor, now)

    def _keep_step(self, lag: int, now: float) -> None:
        """SONIC never makes up a missed tick. In a stance, the numbering can slip to meet it."""
        self._lag = lag
        if now - max(lag, 0) * ROW_TIME >= self._still_from:
            self._origin += ROW_TIME * ((lag > _USUAL_LAG[1]) - (lag < _USUAL_LAG[0]))

    def _join(self, now: float) -> None:
        self._opening = self._last + _HOLE
        self._origin = now - self._opening * ROW_TIME
        self._enter(_Phase.JOINING, "waiting for SONIC to play the stream")

    def _turn(self, robot: float, error: float, now: float) -> float:
        """The turn from the reference's frame to the IMU's, rad, which cancels odometry's jumps.

        SONIC takes a stream's first heading to be the robot's. Any difference from the
        reference's is made up while walking, since a stance would have to twist on its feet.
        """
        if self._phase is _Phase.JOINING:
            self._bias = -error
        elif now >= self._still_from:
            self._bias = math.remainder(self._facing - robot - error, math.tau)
        else:
            self._bias -= math.copysign(min(abs(self._bias), _TURN_RATE * ROW_TIME), self._bias)
        self._facing = robot + error + self._bias
        return self._facing - float(heading(self._plan.sample(now)))

    def _send_rows(self, now: float, turn: float) -> None:
        """Both ends of each message must rise, or SONIC resets."""
        first = self._row(now)
        if first <= self._first:
            return
        if now >= self._refresh:
            self._ending = sonic_rows.ending(self._plan, now + PLAN_TIME)
            self._refresh = now + _REFRESH_TIME
        stance = max(first, self._row(self._ending.end) + 1)
        last = max(stance + WINDOW + 1, first + MIN_ROWS - 1, self._last + 1)
        times = self._origin + np.arange(first, last + 1) * ROW_TIME
        self._send(first, sonic_rows.sampled(self._ending, times, turn))
        self._first, self._last, self._turned = first, last, turn

    def _send(self, first: int, rows: sonic_wire.Rows) -> None:
        self._sockets.send(POSE, sonic_wire.pose_message(first, sonic_rows.numbered(rows, first)))

    def _order(self, start: bool, planner: bool) -> None:
        """Repeat an order, which may have been lost, but not within one of SONIC's polls."""
        if self._clock - self._ordered >= _REFRESH_TIME:
            self._sockets.send(COMMAND, sonic_wire.command_message(start=start, planner=planner))
            self._ordered = self._clock

    def _link_problem(self) -> str:
        if not self._sockets.is_wanted(POSE):
            return f"SONIC is not connected to {self._link.stream}; is it running?"
        if not self._sockets.is_wanted(COMMAND):
            return "SONIC would ignore an emergency stop: launch it with --input-type zmq_manager"
        if self._clock - self._heard > _CONFIG_TIMEOUT:
            return f"SONIC is not heard at {self._link.feedback}; is its --output-type zmq or all?"
        return ""

    def _row(self, time: float) -> int:
        return round((time - self._origin) / ROW_TIME)

    def _enter(self, phase: _Phase, why: str) -> None:
        self._phase, self._why, self._since, self._lag = phase, why, self._clock, None
