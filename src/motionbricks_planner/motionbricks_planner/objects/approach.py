"""The walk to an object: round what is in the way, to a run-up, and straight in from there."""

from collections.abc import Callable, Generator
from dataclasses import replace

import numpy as np

from g1_model.arrays import Array
from g1_model.objects.prop import all_boxes
from g1_model.pose import seen_from, wrap_angle
from motionbricks_planner.goal import Goal, GoalState
from motionbricks_planner.objects.interaction import Interaction, InteractionError, Moment
from motionbricks_planner.objects.route import CLEARANCE, route
from motionbricks_planner.objects.scene import Scene
from motionbricks_planner.objects.site import Site

_NEAR = 1.2  # m of approach, within which the object may be out of the camera's view.
_MOVED = np.array([0.15, 0.15, 0.3])  # m and rad, past which the side is chosen anew.
_LINED_UP = np.array([0.14, 0.14, 0.25])  # m and rad from the run-up.


def approach(
    job: Interaction, site: Site, laden: bool, scene: Scene, moment: Callable[[], Moment]
) -> Generator[Goal, None, Site | None]:
    """Yield the goal at each tick. Return the site as it is on arrival.

    Args:
        job: Gets the phase and the distance.
        site: Where to.
        laden: Whether the robot carries the object, and the site is where it is to go.
        scene: Where the object and the others are now.
        moment: Gives the present tick.

    Returns:
        None if the object has moved so far that another side may be better.
    """
    job.phase, chosen, lined_up = "approaching", site.prop.pose, False
    goal, key = Goal(chosen[None]), (site.use.release if laden else site.use.engage)[0]
    while goal.state is GoalState.ACTIVE:
        robot, near = moment().robot_for(job), job.distance < _NEAR
        if not laden:
            if not near or job.name not in scene:
                scene.check_usable(job.name, moment().now)
            site = replace(site, prop=scene[job.name], others=scene.others(job.name))
        poses = site.approach(key)
        if poses is None or (near and (_gap(chosen, site.prop.pose) > _MOVED).any()):
            goal.state = GoalState.CANCELLED
            return None
        run_up, stand = poses
        if not lined_up and (_gap(np.linspace(run_up, stand, 4), robot) < _LINED_UP).all(1).any():
            lined_up, goal = True, Goal(stand[None])
        goal.waypoints = stand[None] if lined_up else _way(site, laden, scene, robot, run_up)
        goal.index = 0
        yield goal
        job.distance = goal.distance + float(np.linalg.norm(goal.waypoints[-1, :2] - stand[:2]))
    if goal.state is not GoalState.REACHED:
        raise job.ending or InteractionError(goal.state)
    job.distance = 0.0
    return site


def _way(site: Site, laden: bool, scene: Scene, robot: Array, end: Array) -> Array:
    boxes = all_boxes(scene.others(site.prop.name if laden else ""))
    points = route(robot[:2], end[:2], boxes, CLEARANCE + laden * site.size[0] / 2)
    if points is None:
        raise InteractionError(GoalState.OUT_OF_REACH, "the way is blocked")
    return np.column_stack([points, np.full(len(points), end[2])])


def _gap(first: Array, second: Array) -> Array:
    """`[..., 3]` how far apart ground poses are: along and across the first (m), and in yaw."""
    gap = seen_from(first, second + np.zeros_like(first))
    gap[..., 2] = wrap_angle(gap[..., 2])
    return np.abs(gap)
