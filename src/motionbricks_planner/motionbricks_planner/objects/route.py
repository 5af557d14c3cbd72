"""The shortest way round boxes on the floor plan."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from g1_model.arrays import Array
from g1_model.pose import rotate_xy
from g1_model.shapes import plan_distances

CLEARANCE = 0.36  # m from the pelvis, for a robot with empty hands.
_BERTH = 0.2  # m more at a corner, because the robot turns before it gets there.
_NEAREST = 24  # Further boxes count once the robot has come nearer.
_CORNERS = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]])


def route(start: Array, end: Array, boxes: Array, clearance: float = CLEARANCE) -> Array | None:
    """`[N, 2]` the waypoints after `start` `[2]` up to `end` `[2]`, m; None if there is no way.

    An end that is already within `clearance` m of one of the `boxes` `[B, 7]` gets no nearer to it.
    """
    nearness = np.minimum(plan_distances(start, boxes), plan_distances(end, boxes))
    boxes = boxes[np.argsort(nearness)[:_NEAREST]]
    reach = _CORNERS * (boxes[:, None, 4:6] + clearance + _BERTH)
    corners = boxes[:, None, :2] + rotate_xy(reach, boxes[:, 3:4])
    nodes = np.vstack([start, end, corners.reshape(-1, 2)])
    local = rotate_xy(nodes[:, None] - boxes[:, :2], -boxes[:, 3])  # [N, B, 2]
    margins = np.full(local.shape[:2], clearance)
    margins[:2] = ((np.abs(local[:2]) - boxes[:, 4:6]).max(axis=2) - 0.01).clip(max=clearance)
    halves = boxes[:, 4:6] + np.minimum(margins[:, None], margins)[..., None]  # [N, N, B, 2]
    lengths = np.linalg.norm(nodes[:, None] - nodes, axis=2) + 1e-6
    lengths[_crosses(local[:, None], local, halves).any(axis=2)] = np.inf
    before = dijkstra(lengths, indices=1, return_predecessors=True)[1]
    path = [before[0]]
    while path[-1] > 1:
        path.append(before[path[-1]])
    return nodes[path] if path[-1] == 1 else None


def _crosses(first: Array, second: Array, halves: Array) -> Array:
    """Whether segments `[..., 2]` meet rectangles about the origin: no axis separates the two."""
    middle, half = (first + second) / 2, (second - first) / 2
    across = np.abs(middle[..., 0] * half[..., 1] - middle[..., 1] * half[..., 0])
    overlap = (np.abs(middle) < halves + np.abs(half)).all(axis=-1)
    return overlap & (across <= (halves * np.abs(half[..., ::-1])).sum(axis=-1))
