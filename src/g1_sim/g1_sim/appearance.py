"""How the scene looks. It is kept cheap, because a machine with no display draws it in software."""

from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np

from g1_model.arrays import Array
from g1_model.robot import PACKAGE_DIR, URDF_PATH

_MESH_GRID = 0.007  # m; mesh vertices within one cell of this size are merged.
_STL_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("flags", "<u2")])
_COLOURS = {"dark": [0.2, 0.2, 0.22, 1], "white": [0.8, 0.8, 0.82, 1]}


def add_appearance(spec: mujoco.MjSpec) -> None:
    """Give the G1 its meshes, and the scene a sky and a floor of half-metre squares."""
    for link in ElementTree.parse(URDF_PATH).iter("link"):
        mesh, material = link.find("visual/geometry/mesh"), link.find("visual/material")
        if mesh is None or material is None:
            continue
        name = link.attrib["name"]
        vertices, faces = _coarse_mesh(PACKAGE_DIR / mesh.attrib["filename"].split("://")[1])
        spec.add_mesh(
            name=name,
            uservert=vertices.ravel(),
            userface=faces.ravel(),
            inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
        )
        spec.body(name).add_geom(
            type=mujoco.mjtGeom.mjGEOM_MESH,
            meshname=name,
            rgba=_COLOURS[material.attrib["name"]],
            contype=0,
            conaffinity=0,
        )

    spec.add_texture(
        name="floor",
        type=mujoco.mjtTexture.mjTEXTURE_2D,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_CHECKER,
        rgb1=[0.62, 0.74, 0.88],
        rgb2=[0.5, 0.62, 0.78],
        width=256,
        height=256,
    )
    spec.add_texture(
        name="sky",
        type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_GRADIENT,
        rgb1=[0.15, 0.25, 0.4],
        rgb2=[0.5, 0.6, 0.7],
        width=32,
        height=192,
    )
    floor = spec.add_material(name="floor", texuniform=True, texrepeat=[2, 2], specular=0)
    floor.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "floor"
    spec.geom("floor").material = "floor"
    spec.visual.headlight.ambient = [0.45] * 3
    spec.visual.headlight.diffuse = [0.6] * 3
    spec.visual.rgba.haze = [0.33, 0.42, 0.55, 1]
    spec.visual.quality.offsamples = 0


def _coarse_mesh(path: Path) -> tuple[Array, Array]:
    """Vertices `[V, 3]` m and faces `[F, 3]` of a binary STL file, by vertex clustering."""
    corners = np.fromfile(path, _STL_TRIANGLE, offset=84)["corners"].reshape(-1, 3)
    cells = ((corners - corners.min(axis=0)) / _MESH_GRID).astype(int)
    _, vertex = np.unique(np.ravel_multi_index(cells.T, cells.max(axis=0) + 1), return_inverse=True)
    sums = np.stack([np.bincount(vertex, axis) for axis in corners.T], axis=1)
    faces = vertex.reshape(-1, 3)
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    return sums / np.bincount(vertex)[:, None], np.unique(faces, axis=0)
