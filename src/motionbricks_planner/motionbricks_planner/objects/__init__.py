"""Smart objects: an object type's keyframes become a walk up to it and a series of moves."""

from motionbricks_planner.objects.interaction import Interaction, InteractionError, Moment
from motionbricks_planner.objects.interactor import Interactor
from motionbricks_planner.objects.moves import Move

__all__ = ["Interaction", "InteractionError", "Interactor", "Moment", "Move"]
