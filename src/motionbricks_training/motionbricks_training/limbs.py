"""Differentiable forward kinematics of the legs and arms."""

import torch
from torch import Tensor

from g1_model.arrays import Array

# Points in the order of `Limbs.points`, each left then right.
ANKLES, HANDS, SOLES = slice(0, 2), slice(2, 4), slice(4, 10)
_Axes = list[Tensor]  # A frame's X, Y and Z, each [3, sides, frames].


class Limbs:
    """The G1's chains, from the constants in a data set.

    Batched 3 x 3 products are slow on a CPU, so axes are turned elementwise.
    """

    def __init__(self, robot: dict[str, Array], device: torch.device) -> None:
        self.placements = torch.tensor(robot["placements"], dtype=torch.float32, device=device)
        self.axes = robot["axes"].tolist()
        self.used = abs(robot["placements"]) > 1e-3
        self.turned = self.used[:, :3, :3].sum(axis=(1, 2)) > 3
        self.sole = [*robot["sole_points"][2:].tolist(), robot["sole_points"][:2].mean(0).tolist()]

    def points(self, ground: Tensor, body: Tensor) -> Tensor:
        """`[B, T, 16, 3]` ankles, hands, three points of each sole, knees, elbows and shoulders."""
        x, y, yaw = ground.flatten(0, 1).T[:, None]
        values = body.flatten(0, 1).T.contiguous()[:, None]  # [32, 1, frames]
        sines, cosines = values[3:].sin(), values[3:].cos()
        origin, axes = torch.stack([x, y, values[0]]), _pelvis_axes(yaw, values[1], values[2])

        def follow(
            origin: Tensor, axes: _Axes, joints: list[list[int]]
        ) -> tuple[list[Tensor], _Axes]:
            origins = []
            for pair in joints:
                origin, axes = self._enter(origin, axes, pair)
                one, two = (self.axes[pair[0]] + 1) % 3, (self.axes[pair[0]] + 2) % 3
                sin, cos = sines[pair, 0], cosines[pair, 0]
                axes[one], axes[two] = (
                    torch.addcmul(cos * axes[one], sin, axes[two]),
                    torch.addcmul(cos * axes[two], sin, axes[one], value=-1),
                )
                origins.append(origin)
            return origins, axes

        leg, foot = follow(origin, axes, [[joint, joint + 6] for joint in range(6)])
        waist, torso = follow(origin, axes, [[12], [13], [14]])
        arm, _ = follow(waist[-1], torso, [[joint, joint + 7] for joint in range(15, 22)])
        soles = [leg[5] + x * foot[0] + y * foot[1] + z * foot[2] for x, y, z in self.sole]
        points = torch.cat([leg[5], arm[6], *soles, leg[3], arm[3], arm[1]], dim=1)
        return points.permute(2, 1, 0).reshape(*body.shape[:2], -1, 3)

    def _enter(self, origin: Tensor, axes: _Axes, pair: list[int]) -> tuple[Tensor, _Axes]:
        """Move from a link's frame to that of its joints `pair`, before they turn."""
        placement = self.placements[pair, ..., None]
        for row in range(3):
            if self.used[pair[0], row, 3]:
                origin = torch.addcmul(origin, axes[row], placement[:, row, 3])
        if not self.turned[pair[0]]:
            return origin, list(axes)
        return origin, [
            sum(
                axes[row] * placement[:, row, column]
                for row in range(3)
                if self.used[pair[0], row, column]
            )  # type: ignore[misc]
            for column in range(3)
        ]


def _pelvis_axes(yaw: Tensor, x: Tensor, y: Tensor) -> _Axes:
    """The pelvis's axes from its heading and the rotation vector (x, y, 0) of its tilt."""
    angle = (x * x + y * y + 1e-8).sqrt()
    sin, fall = angle.sin() / angle, 2 * ((angle / 2).sin() / angle).square()
    tilted = [
        (1 - fall * y * y, fall * x * y, -sin * y),
        (fall * x * y, 1 - fall * x * x, sin * x),
        (sin * y, -sin * x, angle.cos()),
    ]
    cos_yaw, sin_yaw = yaw.cos(), yaw.sin()
    return [
        torch.stack([cos_yaw * a - sin_yaw * b, sin_yaw * a + cos_yaw * b, c]) for a, b, c in tilted
    ]
