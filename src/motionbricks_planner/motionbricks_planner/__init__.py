"""Turns commands into keyframes, and keyframes into G1 motion."""

from motionbricks_planner.backbone import Backbone
from motionbricks_planner.config import PlannerCfg
from motionbricks_planner.goal import Goal, GoalState
from motionbricks_planner.keyframe import Keyframe
from motionbricks_planner.limits import VelocityLimits
from motionbricks_planner.planner import Planner
from motionbricks_planner.style import Style

__all__ = [
    "Backbone",
    "Goal",
    "GoalState",
    "Keyframe",
    "Planner",
    "PlannerCfg",
    "Style",
    "VelocityLimits",
]
