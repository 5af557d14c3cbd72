"""A simulator that waits for planner and bridge, and stands between them.

Its time is simulated, so what it finds does not depend on the computer's speed.
"""

import signal
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist
from motionbricks_msgs.msg import BridgeState, ReferenceMotion
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Joy
from std_srvs.srv import Trigger
from unitree_hg.msg import LowCmd, LowState

from g1_model import ros, unitree
from g1_model.arrays import Array
from g1_model.pose import placed
from g1_sim import Simulator
from g1_sim.harness import set_on_feet
from g1_tracking_bridge import PERIOD, State, load_tracker
from motionbricks_bringup import stack
from motionbricks_bringup.soak import trial

START = (400.0, -300.0, 2.5)  # 500 m from the origin
DELAY = 0.02  # s from a LowCmd to the motors
_PLANNED_TOPIC = "/soak/planned"
_TICKS_A_PLAN = round(ros.PLANNER_TICK / PERIOD)


class Lockstep(ros.LoopNode):
    """The rig. A fault sets its attributes, and `walk` puts them back.

    Attributes:
        drive: Sends the commands. It is called at every tick.
        relay: What the bridge gets for each reference of the planner's.
        plans: Whether the planner is to make its tick now. If not, it is frozen or dead.
        frame: `[3]` where the odometry frame has the world's origin; None sends no odometry.
        clock_shift: s by which the stack's clock is ahead of the simulator's.
        velocity: `[3]` the command of the walk, m/s and rad/s, and `stick` its share of the limits.
        bridge: What the bridge last said.
    """

    def __init__(self, tracker: str, model: Path | None, log: IO[str]) -> None:
        super().__init__("soak")
        remap = {"planner": ["-r", f"{ros.REFERENCE_TOPIC}:={_PLANNED_TOPIC}"]}
        self.processes = trial.Processes(stack.simulation(tracker, model), remap, log)
        self._envelope = load_tracker(tracker).envelope
        self.simulator, self.bridge = Simulator(START, DELAY), BridgeState()
        self.drive: Callable[[], object] = lambda: None
        self.relay: Callable[[ReferenceMotion], list[ReferenceMotion]] = lambda message: [message]
        self.plans: Callable[[], bool] = lambda: True
        self.frame: Array | None = np.zeros(3)
        self.clock_shift, self.ticks = 1e4, 0  # Room for the clock to jump back.
        self.velocity, self.stick = np.zeros(3), np.zeros(3)
        self._asked: float | None = None
        self._planned_at, self._frozen, self._frame = 0.0, False, self.frame

        self.cmd_vel = self.create_publisher(Twist, "cmd_vel", 10)
        self.joy = self.create_publisher(Joy, "joy", 10)
        self.goal = self.create_publisher(PoseStamped, "goal_pose", 1)
        self._odom = self.create_publisher(Odometry, "odom", 10)
        self._odometry = Odometry()
        self._odometry.header.frame_id = "odom"
        self._clock_out = self.create_publisher(Clock, "/clock", 10)
        self._states = self.create_publisher(LowState, ros.SIM_STATE_TOPIC, ros.LOCKSTEP)
        self._references = self.create_publisher(ReferenceMotion, ros.REFERENCE_TOPIC, 10)
        self._planned = ros.Inbox(self, ReferenceMotion, _PLANNED_TOPIC, ros.LATCHED)
        self._commands = ros.Inbox(self, LowCmd, ros.SIM_COMMAND_TOPIC, ros.LOCKSTEP, raw=True)
        self._bridge_states = ros.Inbox(self, BridgeState, ros.STATE_TOPIC, ros.LATEST)
        self._reset = self.create_client(Trigger, ros.RESET_SERVICE)

    @property
    def now(self) -> float:
        """The stack's time, s."""
        return self.simulator.time + self.clock_shift

    @property
    def tracking(self) -> bool:
        """Whether the bridge follows the planner."""
        return self.bridge.state == State.TRACKING.value

    def walk(self, rng: np.random.Generator) -> None:
        """Mend whatever is broken, and walk to a random moment of a random gait."""
        self.relay, self.plans = lambda message: [message], lambda: True
        self._frame = self.frame = self._frame if self.frame is None else self.frame
        self.processes.revive()
        forward, backward, sideways, yaw_rate = self._envelope
        self.stick = trial.random_stick(rng)
        self.velocity = self.stick * [
            forward if self.stick[0] > 0 else backward,
            sideways,
            yaw_rate,
        ]
        self.drive = lambda: self.send(self.velocity)
        history: list[Array] = []
        deadline = self.simulator.time + 30
        ticks = round(rng.uniform(1.5, 2.5) / PERIOD)
        while len(history) < ticks or not trial.is_walking(np.array(history)):
            if self.simulator.time > deadline:
                raise trial.SoakError(f"the robot does not walk: {self.bridge.reason}")
            if self.bridge.state in (State.DAMPING.value, State.PASSIVE.value):
                self._reset.call_async(Trigger.Request())
                set_on_feet(self.simulator)
            history.append(self.tick())
            if not self.tracking:
                history.clear()

    def send(self, velocity: Array) -> None:
        """Publish a cmd_vel, if the planner is about to tick."""
        if self.ticks % _TICKS_A_PLAN == _TICKS_A_PLAN - 1:
            self.cmd_vel.publish(ros.to_twist(velocity))

    def tick(self) -> Array:
        """Advance by one period, and return the robot's pose `[36]`."""
        self.drive()
        if self.frame is not None:
            qpos, pose = placed(self.simulator.qpos, self.frame), self._odometry.pose.pose
            ros.fill_pose(pose.position, pose.orientation, qpos[:3], qpos[3:7])
            self._odom.publish(self._odometry)
        self._serve_planner()
        sensed = unitree.LowState.from_bytes(self.simulator.low_state())
        self._states.publish(replace(sensed, tick=round(self.now * 1000)).to_bytes())
        deadline = time.monotonic() + trial.PATIENCE
        while not (command := self._commands.latest()):
            self._wait("bridge", self._commands, deadline)
        self.simulator.command(command)
        self.simulator.step(PERIOD)
        self.ticks += 1
        self.bridge = self._bridge_states.latest() or self.bridge
        return self.simulator.qpos

    def _serve_planner(self) -> None:
        """Give the planner its tick, and a period later pass on what it has made."""
        asked, self._asked = self._asked, None
        deadline = time.monotonic() + trial.PATIENCE
        while True:
            for message in self._planned:
                self._planned_at = ros.from_stamp(message.planned_at)
                for relayed in self.relay(message):
                    self._references.publish(relayed)
            # A timer does not fire when its clock has gone back.
            if asked is None or asked < self._planned_at + 1e-6:
                break
            if self.processes["planner"].poll() == -signal.SIGKILL:
                break
            self._wait("planner", self._planned, deadline)
            self._clock_out.publish(Clock(clock=ros.to_stamp(asked)))  # For a new planner.
        if self.ticks % _TICKS_A_PLAN == 0:
            plans = self.plans()
            if plans == self._frozen:
                self.processes["planner"].send_signal(signal.SIGCONT if plans else signal.SIGSTOP)
                self._frozen = not plans
            if plans:
                self._asked = self.now
                self._clock_out.publish(Clock(clock=ros.to_stamp(self.now)))

    def _wait(self, name: str, inbox: ros.Inbox, deadline: float) -> None:
        self.processes.check(name)
        if time.monotonic() > deadline:
            raise trial.SoakError(f"the {name} does not answer")
        self.wait_for(inbox)
