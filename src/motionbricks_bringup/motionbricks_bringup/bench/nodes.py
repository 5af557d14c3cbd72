"""The nodes as real processes on loopback: latency, start-up, CPU, memory and the link."""

import math
import os
import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from subprocess import TimeoutExpired
from tempfile import TemporaryFile

import numpy as np
import rclpy
from geometry_msgs.msg import Twist
from motionbricks_msgs.msg import BridgeState, ReferenceMotion
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_srvs.srv import Trigger
from unitree_hg.msg import LowCmd

from g1_model import ros
from g1_model.errors import InputError, MotionBricksError
from g1_model.pose import heading, wrap_angle
from g1_tracking_bridge import State
from motionbricks_bringup import stack, supervisor
from motionbricks_bringup.bench.figures import Figure
from motionbricks_bringup.bench.usage import cpu_seconds, resident_mb

_PATIENCE = 600.0  # s. The first start may build a TensorRT engine.
_WARM_UP = 1.0  # s
_ALONE = "the planner alone, on the wall clock"


def through_ros(
    model: Path | None, tracker: str, samples: int, seconds: float, pace: float
) -> dict[str, Figure]:
    """Time `samples` commands through the planner, then watch the whole stack.

    It is watched for `seconds` of simulated time, which runs at most `pace` times as fast as ours.
    """
    os.environ.update(stack.loopback_environment())
    supervisor.refuse_company()
    nodes = stack.simulation(tracker, model)
    # No bridge runs with it, so there is no robot for a deadman to guard.
    alone = _with(nodes, "planner", use_sim_time=False, require_deadman=False)
    with _running([node for node in alone if node.name == "planner"]) as rig:
        figures = _latency(rig, samples)
    with _running(_with(nodes, "simulator", real_time_factor=pace)) as rig:
        return figures | _usage(rig, seconds)


def link(model: Path | None, tracker: str, seconds: float) -> dict[str, Figure]:
    """The process that writes LowCmd at 500 Hz, while the stand-in robot stands for `seconds`."""
    if tracker in ("none", "sonic"):
        raise InputError(f"under the tracker {tracker} the bridge writes no LowCmd")
    os.environ.update(stack.rehearsal_environment())
    supervisor.refuse_company()
    nodes = _with(stack.robot(tracker, model, stand_in=True), "stand_in", steady=True)
    # A busy machine is to show in the gaps, and not to end the measurement.
    nodes = _with(nodes, "bridge", state_timeout=10.0, watchdog_timeout=10.0, let_go_after=0.0)
    with _running(nodes) as rig:
        rig.arm()
        (watchdog,) = supervisor.children(rig.pids["bridge"])
        topic, queue = ros.STAND_IN_PREFIX + ros.LOW_CMD_TOPIC, ros.best_effort(2000)
        inbox = ros.Inbox(rig.node, LowCmd, topic, queue, raw=True)
        rig.until(inbox.latest)
        sent, cores = [], []
        for _ in range(math.ceil(seconds)):
            used, began = cpu_seconds(watchdog), time.monotonic()
            rig.wait(1)
            cores.append((cpu_seconds(watchdog) - used) / (time.monotonic() - began))
            while taken := inbox.subscription.handle.take_message(LowCmd, True):
                sent.append(taken[1]["source_timestamp"] / 1e6)
        return {
            "link_gap_ms": Figure.of(np.diff(sent), "between LowCmds, by DDS's stamps"),
            "link_cores": Figure.of(cores, "the watchdog, which writes them"),
            "link_mb": Figure.of([resident_mb(watchdog)], "resident"),
        }


def _with(nodes: Sequence[stack.NodeSpec], name: str, **parameters: object) -> list[stack.NodeSpec]:
    return [
        replace(node, parameters=node.parameters | parameters) if node.name == name else node
        for node in nodes
    ]


class _Rig:
    """Sends commands to running nodes, and keeps what they have said.

    Attributes:
        state: The bridge's.
        heard: For each new reference, its tick and its receipt (s), and how it turns at its end.
    """

    def __init__(self, node: Node, check: Callable[[], None], pids: dict[str, int]) -> None:
        self.node, self.pids, self.state, self._check = node, pids, "", check
        self._last_tick = 0.0
        self.heard: list[tuple[float, float, float]] = []
        self._commands = node.create_publisher(Twist, "cmd_vel", 1)
        node.create_subscription(ReferenceMotion, ros.REFERENCE_TOPIC, self._on_reference, 10)
        node.create_subscription(BridgeState, ros.STATE_TOPIC, self._on_state, ros.LATEST)
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)

    def _on_reference(self, message: ReferenceMotion) -> None:
        received, qpos = time.time(), ros.from_reference_message(message).qpos
        turn = wrap_angle(heading(qpos[-1]) - heading(qpos[-20]))
        self.heard.append((ros.from_stamp(message.planned_at), received, float(turn)))

    def _on_state(self, message: BridgeState) -> None:
        self.state = message.state

    def send(self, velocity: Sequence[float]) -> None:
        self._commands.publish(ros.to_twist(velocity))

    def until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + _PATIENCE
        while not condition():
            self._check()
            if time.monotonic() > deadline:
                raise MotionBricksError(f"the nodes have not answered for {_PATIENCE:g} s")
            self._executor.spin_once(timeout_sec=0.1)

    def arm(self) -> None:
        client = self.node.create_client(Trigger, ros.ARM_SERVICE)
        asking = self.node.create_timer(0.5, lambda: client.call_async(Trigger.Request()))
        self.until(lambda: self.state == State.TRACKING.value)
        asking.cancel()

    def wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def next_reference(self) -> tuple[float, float, float]:
        self.until(lambda: self.heard)
        self._last_tick = self.heard[0][0]
        return self.heard.pop(0)

    def drive(self, seconds: float) -> float:
        """Move the stick at every tick, so that each replans. Return the planner's seconds."""
        began = now = self._last_tick or self.next_reference()[0]
        while now < began + seconds:
            self.send((0.4 + 0.15 * math.sin(2 * now), 0.1 * math.cos(2 * now), 0.3))
            now = self.next_reference()[0]
        return now - began


@contextmanager
def _running(nodes: Sequence[stack.NodeSpec]) -> Iterator[_Rig]:
    # In a namespace of its own, nothing else takes the commands for its own.
    namespace = f"/bench_{secrets.token_hex(4)}"
    with ExitStack() as cleanup:
        log = cleanup.enter_context(TemporaryFile("w+"))
        context = rclpy.Context()
        context.init(args=[])
        cleanup.callback(context.shutdown)
        own = Node("bench", context=context, namespace=namespace)
        cleanup.callback(own.destroy_node)
        processes: dict[str, supervisor.Process] = {}
        cleanup.callback(_end, processes.values())
        for node in nodes:
            processes[node.name] = supervisor.start(node, ["-r", f"__ns:={namespace}"], log)

        def check() -> None:
            for name, process in processes.items():
                if process.poll() is not None:
                    log.seek(0)
                    raise MotionBricksError(f"the {name} ended:\n{log.read()}")

        yield _Rig(own, check, {name: process.pid for name, process in processes.items()})


def _end(processes: Iterable[supervisor.Process]) -> None:
    """One by one, since a bridge needs its robot to the last. Killing leaves files in /dev/shm."""
    for process in processes:
        process.terminate()
        with suppress(TimeoutExpired):
            process.wait(supervisor.GRACE)
        process.kill()
        process.wait()


def _latency(rig: _Rig, samples: int) -> dict[str, Figure]:
    """Reverse a turn at a random moment, and wait for a reference that turns the other way."""
    rng, totals, extras = np.random.default_rng(0), [], []
    rig.drive(_WARM_UP)
    for sample in range(samples):
        side = 1 if sample % 2 else -1
        time.sleep(rng.uniform(0, 0.8 * ros.PLANNER_TICK))
        sent, first_tick, turn, tick = time.time(), math.inf, 0.0, 0.0
        while tick < sent or side * turn < 0.15:
            rig.send((0.3, 0, 0.6 * side))
            tick, received, turn = rig.next_reference()
            first_tick = min(first_tick, tick) if tick >= sent else first_tick
            if tick > sent + 5:
                raise MotionBricksError("the reference does not turn as cmd_vel asks")
        totals.append(1e3 * (received - sent))
        extras.append(1e3 * (received - first_tick))
    return {
        "cmd_vel_ms": Figure.of(totals, f"to the changed reference; {_ALONE}"),
        "cmd_vel_added_ms": Figure.of(extras, "the same without the wait for the next tick"),
    }


def _usage(rig: _Rig, seconds: float) -> dict[str, Figure]:
    started = time.monotonic()
    rig.until(lambda: rig.state == State.TRACKING.value)
    figures = {"startup_s": Figure.of([time.monotonic() - started], "until the bridge tracks")}
    groups = {name: [pid] for name, pid in rig.pids.items()}
    groups["planner_and_bridge"] = groups["planner"] + groups["bridge"]
    cores: dict[str, list[float]] = {name: [] for name in groups}
    memory: dict[str, list[float]] = {name: [] for name in groups}
    rig.drive(_WARM_UP)
    used = {name: sum(map(cpu_seconds, pids)) for name, pids in groups.items()}
    for _ in range(10):
        passed = rig.drive(seconds / 10)
        for name, pids in groups.items():
            before, used[name] = used[name], sum(map(cpu_seconds, pids))
            cores[name].append((used[name] - before) / passed)
        for name, pids in groups.items():
            memory[name].append(resident_mb(*pids))
    for name, pids in groups.items():
        once = "resident" if len(pids) == 1 else "resident, with shared libraries counted once"
        figures[f"{name}_cores"] = Figure.of(cores[name], "CPU seconds in a simulated second")
        figures[f"{name}_mb"] = Figure.of(memory[name], once)
    growth = memory["planner_and_bridge"][-1] - memory["planner_and_bridge"][0]
    return figures | {"growth_mb": Figure.of([growth], f"of both, in {0.9 * seconds:g} s")}
