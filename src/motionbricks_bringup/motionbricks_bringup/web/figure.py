"""The G1's meshes in a viser scene."""

from functools import cache

import numpy as np
import viser
from scipy.spatial.transform import Rotation

from g1_model.arrays import Array
from g1_model.kinematics import SKELETON, link_transforms
from g1_model.robot import LINK_NAMES
from g1_sim import build_model

Colour = tuple[int, int, int]


@cache
def _meshes() -> list[tuple[int, Array, Array, Array]]:
    """The simulator's light meshes: link, vertices `[V, 3]` m in it, faces `[F, 3]` and RGB."""
    model, meshes = build_model(visual=True), []
    for geom in np.flatnonzero(model.geom_dataid >= 0):
        mesh = model.geom_dataid[geom]
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
        rotation = Rotation.from_quat(model.geom_quat[geom], scalar_first=True)
        link = LINK_NAMES.index(model.body(model.geom_bodyid[geom]).name)
        vertices = rotation.apply(vertices) + model.geom_pos[geom]
        meshes.append((link, vertices, faces.copy(), model.geom_rgba[geom, :3].copy()))
    return meshes


class Figure:
    """One robot, under the scene node `name`. With a `tint` it is a ghost.

    Its links are nested as in the robot, so that a pose is one rotation for each joint.
    """

    def __init__(self, scene: viser.SceneApi, name: str, tint: Colour | None = None) -> None:
        self._links = [scene.add_frame(name, show_axes=False, visible=False)]
        for joint, parent in enumerate(SKELETON.parents):
            self._links.append(
                scene.add_frame(
                    f"{self._links[parent].name}/{LINK_NAMES[joint + 1]}",
                    show_axes=False,
                    position=SKELETON.placements[joint, :3, 3],
                )
            )
        for index, (link, vertices, faces, colour) in enumerate(_meshes()):
            scene.add_mesh_simple(
                f"{self._links[link].name}/mesh{index}",
                vertices,
                faces,
                color=tint or colour,
                opacity=0.3 if tint else None,
                cast_shadow=False,
                receive_shadow=False,
            )

    def show(self, qpos: Array | None) -> None:
        """Take the pose `[36]`. None hides the figure."""
        self._links[0].visible = qpos is not None
        if qpos is None:
            return
        world = link_transforms(qpos[None])[0, :, :3, :3]
        local = np.concatenate([world[:1], world[SKELETON.parents].swapaxes(1, 2) @ world[1:]])
        # Rounded, so that a joint that only trembles sends nothing.
        rotations = Rotation.from_matrix(local).as_quat(scalar_first=True).round(3)
        for link, rotation in zip(self._links, rotations, strict=True):
            if (link.wxyz != rotation).any():
                link.wxyz = rotation
        self._links[0].position = qpos[:3].round(4)
