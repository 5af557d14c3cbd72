"""Finds a side from which an object can be used, by trying its key poses before walking there."""

from collections.abc import Generator, Sequence

from g1_model.arrays import Array
from g1_model.kinematics import standing_pose
from g1_model.objects import KeyframeSet
from g1_model.objects.prop import all_boxes
from g1_model.pose import ground_pose
from g1_model.whole_body import intrusion
from motionbricks_planner.goal import GoalState
from motionbricks_planner.objects.interaction import Interaction, InteractionError
from motionbricks_planner.objects.key_poses import TOLERANCE, key_pose
from motionbricks_planner.objects.route import route
from motionbricks_planner.objects.site import Site

_MAX_REHEARSALS = 6


def choose(
    job: Interaction, sites: list[Site], release: bool, tracker: str | None, robot: Array
) -> Generator[None, None, Site]:
    """The first of `sites` that will do. It yields after each key pose, to keep ticks short.

    Args:
        job: Gets the keyframes as its `preview`.
        sites: The best first.
        release: Whether to put the object down there, and not to engage with it.
        tracker: What the use must have been validated under, if anything.
        robot: `[3]` its ground pose.

    Raises:
        InteractionError: With the reason against the best site.
    """
    if not sites:
        raise InteractionError(GoalState.OUT_OF_REACH, f"there is no room to put {job.name} down")
    fitting = [site for site in sites if not site.outside(site.use.fits)]
    if not fitting:
        raise InteractionError(GoalState.OUT_OF_REACH, sites[0].outside(sites[0].use.fits))
    allowed = [site for site in fitting if not _unvalidated(site, tracker)]
    if not allowed:
        raise InteractionError(GoalState.NOT_VALIDATED, _unvalidated(fitting[0], tracker))
    reasons: list[str] = []
    for site in allowed:
        if job.ending:
            raise job.ending
        first, *rest = site.use.release if release else site.use.engage
        poses, boxes = site.approach(first), all_boxes(site.others + [site.prop] * (not release))
        if poses is None or route(robot[:2], poses[0][:2], boxes) is None:
            continue
        job.preview = []
        reasons.append((yield from _rehearse(job, site, rest, poses[1], release)))
        if not reasons[-1]:
            return site
        if len(reasons) == _MAX_REHEARSALS:
            break
    raise InteractionError(GoalState.OUT_OF_REACH, [*reasons, "there is no room to stand"][0])


def _unvalidated(site: Site, tracker: str | None) -> str:
    if tracker is None:
        return ""
    what = f"this use of a {site.prop.type.name} under {tracker}"
    if tracker not in site.use.validated:
        return what
    why = site.outside(site.use.validated[tracker])
    return why and f"{what}, as {why}"


def _rehearse(
    job: Interaction, site: Site, sets: Sequence[KeyframeSet], stand: Array, holding: bool
) -> Generator[None, None, str]:
    """Why `sets` cannot be done from the ground pose `stand` `[3]`; empty if they can."""
    qpos, floor = standing_pose(stand), 0.0
    for key in sets:
        if key.stand is not None:
            qpos = standing_pose(site.stand(key, ground_pose(qpos)))
            qpos[2] += floor
            if intrusion(qpos[None], site.obstacles)[0] > 0:
                return f"there is no room for {key.name}"
            continue
        pose = key_pose(site, key, qpos, holding)
        if pose.miss > TOLERANCE / 2 and not key.drop_frames:
            return f"{key.name} would be missed by {100 * pose.miss:.1f} cm"
        qpos, holding = pose.qpos, holding if key.grasp is None else key.grasp
        floor = next((z for name, (*_, z) in pose.targets.items() if "foot" in name), floor)
        job.preview += pose.targets.values()
        yield None
    return ""
