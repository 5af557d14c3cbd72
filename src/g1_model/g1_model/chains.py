"""The compiled kinematics of a replan: single chains, and the Newton steps of the legs' IK."""

import numpy as np

from g1_model.arrays import Array
from g1_model.compiled import compiled, dense
from g1_model.kinematics import SKELETON
from g1_model.robot import LOWER_LIMITS, UPPER_LIMITS

_PARENTS, _PLACEMENTS, _AXES = SKELETON.parents, SKELETON.placements, SKELETON.axes
_KNEE, _FIRST_ANKLE, _LEG_JOINTS = 3, 4, 6
_MIN_KNEE = 0.08  # rad. A straight knee is singular.
_ANKLE_SLACK = 1.0  # rad past its limits that an ankle may go while solving
_MAX_STEP = 0.5  # rad
_DAMPING = 2e-5


def chain_ends(qpos: Array, links: list[int]) -> Array:
    """`link_transforms(qpos)[:, links]`, in a fraction of its time."""
    ends = np.empty((len(qpos), len(links), 4, 4))
    _find_ends(dense(qpos), np.array(links), ends)
    return ends


@compiled("void(f8[:, ::1], i8, i8, i8, f8[:, :, ::1])")
def _follow(qpos: Array, frame: int, first: int, stop: int, links: Array) -> None:
    """Put the pelvis, and the links that joints `first` to `stop` move, into `[30, 4, 4]`."""
    w, x, y, z = qpos[frame, 3], qpos[frame, 4], qpos[frame, 5], qpos[frame, 6]
    s = 2 / (w * w + x * x + y * y + z * z)
    pelvis = (
        (1 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y), qpos[frame, 0]),
        (s * (x * y + w * z), 1 - s * (x * x + z * z), s * (y * z - w * x), qpos[frame, 1]),
        (s * (x * z - w * y), s * (y * z + w * x), 1 - s * (x * x + y * y), qpos[frame, 2]),
    )
    for row in range(3):
        for column in range(4):
            links[0, row, column] = pelvis[row][column]
    for joint in range(first, stop):
        parent, link = _PARENTS[joint], joint + 1
        one, two = (_AXES[joint] + 1) % 3, (_AXES[joint] + 2) % 3
        sin, cos = np.sin(qpos[frame, 7 + joint]), np.cos(qpos[frame, 7 + joint])
        for row in range(3):
            a, b, c = links[parent, row, 0], links[parent, row, 1], links[parent, row, 2]
            for column in range(4):
                links[link, row, column] = (
                    a * _PLACEMENTS[joint, 0, column]
                    + b * _PLACEMENTS[joint, 1, column]
                    + c * _PLACEMENTS[joint, 2, column]
                )
            links[link, row, 3] += links[parent, row, 3]
            a, b = links[link, row, one], links[link, row, two]
            links[link, row, one], links[link, row, two] = cos * a + sin * b, cos * b - sin * a


@compiled("void(f8[:, ::1], i8[::1], f8[:, :, :, ::1])")
def _find_ends(qpos: Array, wanted: Array, ends: Array) -> None:
    links, last = np.empty((len(_AXES) + 1, 4, 4)), 0
    for link in wanted:
        last = max(last, link)
    for frame in range(len(qpos)):
        _follow(qpos, frame, 0, last, links)
        for end in range(len(wanted)):
            for column in range(4):
                for row in range(3):
                    ends[frame, end, row, column] = links[wanted[end], row, column]
                ends[frame, end, 3, column] = column == 3


@compiled("void(f8[:, ::1], f8[:, ::1])")
def _least_squares(twists: Array, system: Array) -> None:
    """Weigh the first six of `twists` `[7, 6]` to give the last; into `system` `[6, 7]`'s last."""
    for i in range(6):
        for j in range(i, 7):  # It is symmetric and positive definite, so half will do.
            total = _DAMPING * (i == j)
            for k in range(6):
                total += twists[i, k] * twists[j, k]
            system[i, j] = total
    for pivot in range(6):
        for i in range(pivot + 1, 6):
            factor = system[pivot, i] / system[pivot, pivot]
            for j in range(i, 7):
                system[i, j] -= factor * system[pivot, j]
    for i in range(5, -1, -1):
        for j in range(i + 1, 6):
            system[i, 6] -= system[i, j] * system[j, 6]
        system[i, 6] /= system[i, i]


@compiled("void(f8[:, :, ::1], i8, f8[:, ::1], f8[:, ::1])")
def _linearise(links: Array, hip: int, foot: Array, twists: Array) -> None:
    """Fill `[7, 6]` with the twist that each joint gives a foot, and the one to `foot` `[4, 4]`."""
    end = hip + _LEG_JOINTS
    for i in range(3):
        one, two = (i + 1) % 3, (i + 2) % 3
        for j in range(_LEG_JOINTS):
            link, axis = hip + j + 1, _AXES[hip + j]
            arm = links[end, one, 3] - links[link, one, 3], links[end, two, 3] - links[link, two, 3]
            twists[j, i] = links[link, one, axis] * arm[1] - links[link, two, axis] * arm[0]
            twists[j, 3 + i] = links[link, i, axis]
        turn = 0.0
        for k in range(3):
            turn += foot[two, k] * links[end, one, k] - foot[one, k] * links[end, two, k]
        twists[6, i], twists[6, 3 + i] = foot[i, 3] - links[end, i, 3], turn / 2


@compiled("f8(f8, i8, f8)")
def _within_range(angle: float, joint: int, ankle_slack: float) -> float:
    slack = ankle_slack * (joint % _LEG_JOINTS >= _FIRST_ANKLE)
    lower = _MIN_KNEE if joint % _LEG_JOINTS == _KNEE else LOWER_LIMITS[joint] - slack
    upper = UPPER_LIMITS[joint] + slack
    return lower if angle < lower else upper if angle > upper else angle


@compiled("void(f8[:, ::1], f8[:, :, :, ::1], i8)")
def bend_legs(qpos: Array, feet: Array, iterations: int) -> None:
    """`ik.solve_legs`, in place."""
    links, twists, system = (
        np.empty((2 * _LEG_JOINTS + 1, 4, 4)),
        np.empty((7, 6)),
        np.empty((6, 7)),
    )
    for frame in range(len(qpos)):
        for side in range(2):
            hip = side * _LEG_JOINTS
            for _ in range(iterations):
                _follow(qpos, frame, hip, hip + _LEG_JOINTS, links)
                _linearise(links, hip, feet[frame, side], twists)
                _least_squares(twists, system)
                largest = _MAX_STEP
                for j in range(_LEG_JOINTS):
                    largest = max(largest, abs(system[j, 6]))
                for j in range(_LEG_JOINTS):
                    angle = qpos[frame, 7 + hip + j] + system[j, 6] * _MAX_STEP / largest
                    qpos[frame, 7 + hip + j] = _within_range(angle, hip + j, _ANKLE_SLACK)
            for joint in range(hip, hip + _LEG_JOINTS):
                qpos[frame, 7 + joint] = _within_range(qpos[frame, 7 + joint], joint, 0.0)
