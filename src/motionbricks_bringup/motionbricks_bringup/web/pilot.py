"""What a browser may ask of the robot, and for how long it holds."""

from collections.abc import Collection
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from g1_model.arrays import Array, finite_array
from g1_model.errors import InputError
from g1_model.pose import heading, rotate_xy
from motionbricks_bringup.web.telemetry import Telemetry

WALK = np.array([0.7, 0.3, 0.8])  # m/s, m/s, rad/s
RUN = np.array([2.0, 0.5, 1.2])  # The planner clamps these to what the tracker has passed.
# Held keys count for this long, s, from when the status that they answer was made. So a page
# that is frozen, cut off or far behind cannot drive.
HOLD_TIME = 0.5
FARTHEST_GOAL = 15.0  # m. A click near the horizon is a slip.
STOPS = ("stop", "emergency_stop")
STARTS = ("arm", "reset")


class Stack(Protocol):
    """The commands that the view sends. Positions are in the odometry frame."""

    def drive(self, velocity: Array) -> None:
        """Send one cmd_vel: forward, left (m/s) and yaw rate (rad/s)."""

    def go_to(self, pose: Array) -> None:
        """Start for x, y (m) and yaw (rad)."""

    def interact(self, name: str, release: bool) -> None:
        """Start to use an object, or to let go of it."""

    def cancel(self) -> None:
        """End our last goal or interaction, if it is still going on."""

    def set_style(self, name: str) -> None:
        """Change the style."""

    def trigger(self, name: str) -> None:
        """Call one of the bridge's services, of `STOPS` and `STARTS`."""

    def push(self, velocity: Array) -> None:
        """Change the simulated pelvis's velocity by `[2]` m/s."""

    def move_object(self, name: str, pose: Array) -> None:
        """Put a simulated object at x, y (m) and yaw (rad)."""


class Pilot:
    """Passes on what is allowed, and raises `InputError` with the reason for what is not.

    Args:
        stack: Where commands go.
        telemetry: What says whether the robot is real.
        drive_real: Whether a real robot may be moved.

    Attributes:
        now: Real time on a steady clock, s, which the owner sets.
    """

    def __init__(self, stack: Stack, telemetry: Telemetry, drive_real: bool) -> None:
        self._stack, self._telemetry, self._drive_real = stack, telemetry, drive_real
        self.now = 0.0
        self._holds: dict[object, tuple[float, Array]] = {}  # Each page's time and velocity.
        self._stopped: set[object] = set()  # Pages that have to let go before they drive again.
        self._driving = False
        self._errand_tab: int | None = None

    def refusal(self) -> str:
        """Why the robot may not be moved. Empty if it may."""
        if self._telemetry.real and not self._drive_real:
            return (
                "This is a real robot, so the view only watches and stops. Start it with --drive."
            )
        return "" if self._telemetry.bridge(self.now) else "No bridge is heard."

    def may_disturb(self) -> bool:
        """Whether there is a simulated robot to push, and simulated objects to move."""
        return not (self._telemetry.real or self.refusal())

    def on_controls(self, page: object, message: Any) -> None:
        """Take a message of a page's keys and buttons. None says that the page has closed."""
        match message:
            case {"press": name} if name in STOPS:
                self._stack.trigger(name)
                self.halt()
            case {"press": name} if name in STARTS:
                self._permit()
                self.halt()
                self._stack.trigger(name)
            case {"press": "next_style"}:
                if styles := self._telemetry.styles:
                    following = dict(pairwise(styles))
                    self.set_style(following.get(self._telemetry.style, styles[0]))
            case {"direction": direction, "fast": fast, "seen": seen}:
                direction = finite_array(direction, (3,), "direction").clip(-1, 1)
                seen = float(finite_array(seen, (), "seen"))
                self._hold(page, direction * (RUN if fast else WALK), seen)
            case _:
                self._hold(page, np.zeros(3), self.now)

    def go_to(self, tab: int, point: Array) -> None:
        """Walk to `[2]` x, y (m), and end facing the way that led there."""
        self._permit()
        way = point - self._telemetry.qpos[:2]
        if not np.linalg.norm(way) <= FARTHEST_GOAL:
            raise InputError(f"Click within {FARTHEST_GOAL:g} m of the robot.")
        self._begin_errand(tab)
        self._stack.go_to(np.append(point, np.arctan2(way[1], way[0])))

    def interact(self, tab: int, name: str, release: bool) -> None:
        """Use an object, or let go of it."""
        self._permit()
        self._begin_errand(tab)
        self._stack.interact(name, release)

    def set_style(self, name: str) -> None:
        """Change the style."""
        self._permit()
        self._stack.set_style(name)

    def push(self, velocity: Array) -> None:
        """Push the simulated robot by `[2]` forward and left, m/s."""
        self._permit_disturbing()
        self._stack.push(rotate_xy(velocity, heading(self._telemetry.qpos)))

    def move_object(self, name: str, pose: Array) -> None:
        """Put a simulated object at x, y (m) and yaw (rad)."""
        self._permit_disturbing()
        self._stack.move_object(name, pose)

    def halt(self) -> None:
        """End all that the view has commanded. A key that is held has to be pressed again."""
        self._stopped |= self._holds.keys()
        self._holds.clear()
        self._end_errand()
        self._drive(None)

    def tick(self, tabs: Collection[int]) -> None:
        """Repeat the held velocity, and end whatever none of the open `tabs` stands behind."""
        if self.refusal():
            self.halt()
        fresh = (held for seen, held in self._holds.values() if 0 <= self.now - seen < HOLD_TIME)
        velocity = next(fresh, None)  # Of two pages, the first to press keeps the robot.
        if velocity is not None or self._errand_tab not in tabs:
            self._end_errand()
        self._drive(velocity)

    def _hold(self, page: object, velocity: Array, seen: float) -> None:
        if not velocity.any():
            self._holds.pop(page, None)
            self._stopped.discard(page)
        elif page not in self._stopped:
            self._holds[page] = seen, velocity
            self._permit()

    def _drive(self, velocity: Array | None) -> None:
        # One zero at the end, and then silence, which leaves cmd_vel to others.
        if velocity is not None or self._driving:
            self._stack.drive(np.zeros(3) if velocity is None else velocity)
        self._driving = velocity is not None

    def _begin_errand(self, tab: int) -> None:
        self.halt()
        self._errand_tab = tab

    def _end_errand(self) -> None:
        if self._errand_tab is not None:
            self._stack.cancel()
        self._errand_tab = None

    def _permit(self) -> None:
        if refusal := self.refusal():
            raise InputError(refusal)

    def _permit_disturbing(self) -> None:
        if not self.may_disturb():
            raise InputError("That works only in a simulation.")
