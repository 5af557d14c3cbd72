"""The objects in the scene: drawing, picking and dragging them."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import viser

from g1_model.arrays import Array
from g1_model.pose import rotate_xy, yaw_rotation
from motionbricks_bringup.web.scene import yaw_quaternion
from motionbricks_bringup.web.telemetry import Box

TURN_PER_SCREEN = 4 * math.pi  # rad for a drag across the whole picture
LINGER = 1.0  # s for which a dropped object is drawn where it was put, until the stack agrees.


def level_hit(origin: Array, direction: Array, height: float = 0.0) -> Array | None:
    """`[2]` where a ray meets the level plane at `height`, m, or None if it never does."""
    if (height - origin[2]) * direction[2] <= 0:
        return None
    return origin[:2] + direction[:2] * (height - origin[2]) / direction[2]


def box_hit(origin: Array, direction: Array, boxes: list[Box]) -> str | None:
    """The name of the first object that a ray meets."""
    hits = []
    for box in boxes:
        start, way = yaw_rotation(-box.yaw).apply([origin - box.centre, direction])
        faces = (np.outer([-0.5, 0.5], box.size) - start) / np.where(way == 0, 1e-12, way)
        enters, leaves = faces.min(axis=0).max(), faces.max(axis=0).min()
        if max(enters, 0) <= leaves:
            hits.append((enters, box.name))
    return min(hits)[1] if hits else None


@dataclass(eq=False)
class Drag:
    """An object in the hand.

    Attributes:
        boxes: Its parts when it was grabbed. The first is its body, about which it turns.
        grip: `[3]` the point that was grabbed, m in the scene.
        screen_x: The same across the picture, 0 to 1.
        shift: `[2]` how far it has been moved, m.
        turn: And turned, rad.
        until: When it is no longer drawn so, s.
    """

    boxes: list[Box]
    grip: Array
    screen_x: float
    shift: Array = field(default_factory=lambda: np.zeros(2))
    turn: float = 0.0
    until: float = math.inf

    def moved(self) -> list[Box]:
        """The parts where they are being put."""
        pivot, parts = np.array(self.boxes[0].centre[:2]), []
        for box in self.boxes:
            xy = pivot + rotate_xy(box.centre[:2] - pivot, self.turn) + self.shift
            parts.append(replace(box, centre=(*xy, box.centre[2]), yaw=box.yaw + self.turn))
        return parts


class Props:
    """Keeps a box in the scene for each part of an object, and a label above each object.

    Args:
        scene: Where they are drawn, under /world.
        on_drag: viser's callback for a drag of any of them.

    Attributes:
        drag: What is being dragged, or has just been dropped.
    """

    def __init__(self, scene: viser.SceneApi, on_drag: Callable[[Any], Any]) -> None:
        self._scene, self._on_drag = scene, on_drag
        self._numbers = itertools.count()  # An object's name may not be fit for a scene node's.
        self._drawn: list[Box] = []
        self._handles: list[viser.BoxHandle] = []
        self._labels: dict[str, viser.LabelHandle] = {}
        self.drag: Drag | None = None

    def draw(self, boxes: list[Box], now: float) -> None:
        """Show `boxes`, or the parts of the dragged object in place of its own."""
        if self.drag and now > self.drag.until:
            self.drag = None
        if self.drag:
            moved, name = iter(self.drag.moved()), self.drag.boxes[0].name
            boxes = [next(moved, box) if box.name == name else box for box in boxes]
        if boxes == self._drawn:
            return
        if [box.name for box in boxes] != [box.name for box in self._drawn]:
            self._rebuild(boxes)
        self._drawn = boxes
        for handle, box in zip(self._handles, boxes, strict=True):
            handle.position, handle.wxyz = np.array(box.centre), yaw_quaternion(box.yaw)
            handle.opacity = box.opacity if box.opacity < 1 else None
            handle.dimensions, handle.color = box.size, box.colour  # type: ignore[assignment]
        for name, label in self._labels.items():
            tops = [
                (box.centre[2] + box.size[2] / 2, box.centre) for box in boxes if box.name == name
            ]
            top, centre = max(tops)
            label.position = centre[0], centre[1], top + 0.08

    def follow_pointer(self, event: viser.SceneNodeDragEvent) -> Drag | None:
        """Grab, slide or, with Shift, turn the object of a drag's `event`."""
        if event.phase == "start" and event.target in self._handles:
            name = self._drawn[self._handles.index(event.target)].name
            boxes = [box for box in self._drawn if box.name == name]
            self.drag = Drag(boxes, np.array(event.start_position), event.start_screen_pos[0])
        if drag := self.drag:
            eye = event.client.camera.position
            if event.modifier:
                drag.turn = (event.end_screen_pos[0] - drag.screen_x) * TURN_PER_SCREEN
            elif (point := level_hit(eye, event.end_position - eye, drag.grip[2])) is not None:
                drag.shift = point - drag.grip[:2]
        return drag

    def _rebuild(self, boxes: list[Box]) -> None:
        for old in (*self._handles, *self._labels.values()):
            old.remove()
        self._handles = [self._scene.add_box(self._node_name(), cast_shadow=False) for _ in boxes]
        for handle in self._handles:
            handle.on_drag("left")(self._on_drag)
            handle.on_drag("left", modifier="shift")(self._on_drag)
        self._labels = {
            name: self._scene.add_label(self._node_name(), name, anchor="bottom-center")
            for name in {box.name for box in boxes}
        }

    def _node_name(self) -> str:
        return f"/world/objects/{next(self._numbers)}"
