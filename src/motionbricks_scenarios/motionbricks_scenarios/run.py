"""What happened in a rollout."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from g1_model.arrays import Array
from g1_model.motion import Motion
from g1_sim.props import Scenery
from g1_sim.video import write_video
from g1_tracking_bridge.trips import MAX_TILT, tilt
from motionbricks_planner.objects import Interaction

FALL_DROP = 0.3  # m below the reference's pelvis


@dataclass(frozen=True, eq=False)
class Run:
    """The robot and what it was asked to do, from t = 0 to the scenario's end or to a fall.

    Attributes:
        qpos: `[T, 36]` the simulated robot.
        reference: `[T, 36]` what the tracker was following.
        command: `[T, 3]` the velocity in force, within the planner's limits: forward, left (m/s)
            and yaw rate (rad/s). NaN while a goal is in force.
        fps: Frames a second.
        tracker: The tracker's label, which says whether there was physics.
        faults: Each reference that the bridge refused and each stop that it made, and each goal or
            interaction that failed, with its time.
        scenery: The objects at each frame, if there are any.
        interactions: Each that was begun.
    """

    qpos: Array
    reference: Array
    command: Array
    fps: float
    tracker: str
    faults: tuple[str, ...] = ()
    scenery: Scenery | None = None
    interactions: tuple[Interaction, ...] = ()

    @property
    def motion(self) -> Motion:
        """The robot's motion."""
        return Motion(self.qpos, self.fps)

    @property
    def duration(self) -> float:
        """Seconds from the first frame to the last."""
        return (len(self.qpos) - 1) / self.fps

    @property
    def fell(self) -> bool:
        """Whether the run ended in a fall."""
        return has_fallen(self.qpos[-1], self.reference[-1])

    def save(self, path: str | Path) -> None:
        """Write a motion file that also holds `reference`, `command`, `tracker` and objects."""
        arrays = {"reference": self.reference, "command": self.command}
        if self.scenery:
            arrays["object_names"] = np.array([prop.name for prop in self.scenery.props])
            arrays["object_poses"] = self.scenery.poses
        self.motion.save(path, tracker=np.array(self.tracker), **arrays)

    def write_video(self, path: str | Path) -> None:
        """Write an `.mp4` file of the robot, captioned with the tracker."""
        write_video(self.motion, path, self.tracker, self.scenery)


def has_fallen(qpos: Array, reference: Array) -> bool:
    """Whether the robot `[36]` is tilted or has sunk too far beyond its reference `[36]`."""
    return bool(
        tilt(qpos[3:7]) - tilt(reference[3:7]) > MAX_TILT or reference[2] - qpos[2] > FALL_DROP
    )
