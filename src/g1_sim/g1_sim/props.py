"""Objects in the simulation. This G1 has no fingers, so a weld stands for a grasp."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import mujoco
import numpy as np

from g1_model.arrays import Array
from g1_model.errors import UnknownNameError
from g1_model.objects import Mount, Prop, resting
from g1_model.objects.prop import COLOURS
from g1_model.pose import heading, rotate_xy, yaw_rotation
from g1_model.robot import HAND_LINKS, LINK_NAMES, QPOS_SIZE
from g1_model.shapes import palms

GRASP_RANGE = 0.04  # m that each palm may be from its socket when the weld closes.
_HANDS = [LINK_NAMES[link] for link in HAND_LINKS]


@dataclass(frozen=True, eq=False)
class Scenery:
    """N objects through T frames: `poses` `[T, N, 7]` holds their centres (m) and quaternions."""

    props: Sequence[Prop]
    poses: Array

    @classmethod
    def empty(cls, frames: int) -> "Scenery":
        """No objects."""
        return cls((), np.zeros((frames, 0, 7)))

    def __getitem__(self, frames: Array | slice) -> "Scenery":
        return Scenery(self.props, self.poses[frames])


def add_props(spec: mujoco.MjSpec, props: Sequence[Prop]) -> None:
    """Add a body for each object. Only loose ones are moved by the physics."""
    for index, prop in enumerate(props):
        loose = prop.type.mount is Mount.LOOSE
        position, quaternion = np.split(_pose(prop), [3])
        body = spec.worldbody.add_body(
            name=f"prop{index}", pos=position, quat=quaternion, mocap=not loose
        )
        for box in replace(prop, pose=np.zeros(3)).boxes:
            geom = body.add_geom(
                type=mujoco.mjtGeom.mjGEOM_BOX,
                pos=box[:3] - [0, 0, prop.centre[2]],
                size=box[4:],
                rgba=(*COLOURS[prop.type.mount], 1),
            )
            geom.mass = prop.type.mass / len(prop.boxes)
        if loose:
            body.add_freejoint()
            for hand in _HANDS:
                spec.add_equality(
                    name=f"{body.name} {hand}",
                    type=mujoco.mjtEq.mjEQ_WELD,
                    objtype=mujoco.mjtObj.mjOBJ_BODY,
                    name1=hand,
                    name2=body.name,
                    active=False,
                )


class Props:
    """The objects of a model that `add_props` has furnished.

    Attributes:
        wanted: The name of the object to take hold of once the hands are at its sockets, or "".
        held: The one that is in the hands, or "".
    """

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, props: Sequence[Prop]) -> None:
        self._model, self._data = model, data
        self._props = {prop.name: prop for prop in props}
        self._bodies = {prop.name: model.body(f"prop{i}") for i, prop in enumerate(props)}
        self.wanted = self.held = ""

    @property
    def poses(self) -> Array:
        """`[N, 7]` each object's centre (m) and quaternion."""
        return np.reshape([np.concatenate(self._state(name)) for name in self._props], (-1, 7))

    @poses.setter
    def poses(self, poses: Array) -> None:
        for name, pose in zip(self._props, poses, strict=True):
            self._put(name, pose)

    def seen(self) -> list[Prop]:
        """The objects where they truly are, taken to be upright."""
        return [
            replace(prop, pose=np.append(pose[:2], heading(pose)), top=pose[2] + prop.size[2] / 2)
            for prop, pose in zip(self._props.values(), self.poses, strict=True)
        ]

    def move(self, name: str, pose: Array) -> None:
        """Put an object at x, y (m) and yaw (rad) `[3]`. A loose one rests on what is there."""
        if name not in self._props:
            raise UnknownNameError("object", name, self._props)
        old = self._props[name]
        prop = Prop.at(name, old.type, pose, old.size, old.z)
        self._put(
            name, _pose(resting(prop, self.seen()) if prop.type.mount is Mount.LOOSE else prop)
        )

    def update(self, physical: bool) -> None:
        """Close or open the weld. Without physics, also move what is held, and drop what is not."""
        if not (self.wanted or self.held):
            return
        mujoco.mj_kinematics(self._model, self._data)
        if self.held and not physical:
            self._carry()
        if self.held and self.held != self.wanted:
            name, self.held = self.held, ""
            self._data.eq_active[:] = False
            if not physical:
                prop = next(prop for prop in self.seen() if prop.name == name)
                self._put(name, _pose(resting(prop, self.seen(), prop.z)))
        elif not self.held and self._is_in_hands(self.wanted):
            self._weld(self.wanted)

    def _state(self, name: str) -> tuple[Array, Array]:
        """Views of an object's position and quaternion."""
        body, data = self._bodies[name], self._data
        if body.mocapid[0] >= 0:
            return data.mocap_pos[body.mocapid[0]], data.mocap_quat[body.mocapid[0]]
        qpos = data.joint(body.jntadr[0]).qpos
        return qpos[:3], qpos[3:]

    def _put(self, name: str, pose: Array) -> None:
        position, quaternion = self._state(name)
        position[:], quaternion[:] = pose[:3], pose[3:]

    def _is_in_hands(self, name: str) -> bool:
        prop = next((prop for prop in self.seen() if prop.name == name), None)
        if prop is None or prop.type.mount is not Mount.LOOSE:
            return False
        qpos = self._data.qpos[:QPOS_SIZE]
        turn = np.pi / 2 * np.rint((heading(qpos) - prop.pose[2]) / (np.pi / 2))
        sockets = prop.sockets(prop.size_from(turn))
        sockets[:, :2] = rotate_xy(sockets[:, :2], prop.pose[2] + turn)
        gaps = np.linalg.norm(palms(qpos[None])[0] - prop.centre - sockets, axis=1)
        return bool(gaps.max() <= GRASP_RANGE)

    def _weld(self, name: str) -> None:
        for hand in _HANDS:
            weld, wrist = self._model.eq(f"{self._bodies[name].name} {hand}"), self._data.body(hand)
            position, quaternion = np.zeros(3), np.zeros(4)
            mujoco.mju_negPose(position, quaternion, wrist.xpos, wrist.xquat)
            weld.data[:3] = 0
            mujoco.mju_mulPose(
                weld.data[3:6], weld.data[6:10], position, quaternion, *self._state(name)
            )
            self._data.eq_active[weld.id] = True
        self.held = name

    def _carry(self) -> None:
        weld = self._model.eq(f"{self._bodies[self.held].name} {_HANDS[0]}")
        wrist = self._data.body(_HANDS[0])
        mujoco.mju_mulPose(
            *self._state(self.held), wrist.xpos, wrist.xquat, weld.data[3:6], weld.data[6:10]
        )


def _pose(prop: Prop) -> Array:
    return np.concatenate([prop.centre, yaw_rotation(prop.pose[2]).as_quat(scalar_first=True)])
