"""Where gamepads and Unitree's remote have their controls. Planner and bridge both read them."""

import struct
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Layout:
    """Where a driver puts the controls. Axes are positive up and to the left.

    Attributes:
        axes: Forward and sideways (the left stick), and turning (the right stick).
        deadman: The left bumper.
        next_style: The right bumper.
        face: The bottom, right, left and top face button.
        select: The left of the two middle buttons, and `start` the right.
        damp: Buttons that together are an emergency stop, besides `select` and `start`.
    """

    axes: tuple[int, int, int]
    deadman: int
    next_style: int
    face: tuple[int, int, int, int]
    select: int
    start: int
    damp: frozenset[int] = frozenset()


LAYOUTS = {
    # From the joy package's joy_node.
    "xbox": Layout((1, 0, 3), deadman=4, next_style=5, face=(0, 1, 2, 3), select=6, start=7),
    "playstation": Layout((1, 0, 3), deadman=4, next_style=5, face=(0, 1, 3, 2), select=8, start=9),
    # From its game_controller_node, which numbers every pad alike.
    "sdl": Layout((1, 0, 2), deadman=9, next_style=10, face=(0, 1, 2, 3), select=4, start=6),
}
# As `read_remote` gives it. L2 + B is the emergency stop of Unitree's own controllers.
REMOTE = replace(LAYOUTS["xbox"], damp=frozenset({8, 1}))

REMOTE_BUTTONS = ("A", "B", "X", "Y", "L1", "R1", "Select", "Start", "L2", "R2")
_REMOTE_BITS = ("R1", "L1", "Start", "Select", "R2", "L2", "F1", "F3", "A", "B", "X", "Y")
_REMOTE = struct.Struct("<2xHfff4xf16x")  # Buttons, left x, right x, right y, left y.


def read_remote(data: bytes) -> tuple[list[float], list[int]]:
    """The axes and buttons of a `Joy`, from the 40 bytes of `LowState.remote`."""
    bits, left_x, right_x, right_y, left_y = _REMOTE.unpack(data)
    buttons = [bits >> _REMOTE_BITS.index(name) & 1 for name in REMOTE_BUTTONS]
    return [-left_x, left_y, 0.0, -right_x, right_y, 0.0], buttons


def write_remote(*held: str, stick: tuple[float, float, float] = (0.0, 0.0, 0.0)) -> bytes:
    """The bytes of a remote with these buttons down and `stick` forward, left and anticlockwise."""
    bits = sum(1 << _REMOTE_BITS.index(name) for name in held)
    return _REMOTE.pack(bits, -stick[1], -stick[2], 0.0, stick[0])
