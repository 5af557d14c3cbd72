"""What the planner believes about the objects around it."""

from collections import OrderedDict, deque
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from g1_model.errors import UnknownNameError
from g1_model.objects import Prop
from g1_model.objects.prop import MAX_OBJECTS
from g1_model.pose import wrap_angle
from motionbricks_planner.goal import GoalState
from motionbricks_planner.objects.interaction import InteractionError

MAX_AGE = 3.0  # s for which an object may go unseen.
_SAMPLES = 15
_WINDOW = 1.5  # s before an object's last sighting, over which its pose is filtered.
_MOVED = 0.08  # m or rad. Three sightings this far off are a move, and not noise.


class Scene:
    """Remembers objects through dropouts, and takes the median of noisy sightings."""

    def __init__(self) -> None:
        self._sightings: OrderedDict[str, deque[tuple[float, Prop]]] = OrderedDict()
        self._beliefs: dict[str, Prop] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._sightings

    def __getitem__(self, name: str) -> Prop:
        if name not in self._beliefs:
            self._beliefs[name] = _filtered([prop for _, prop in self._sightings[name]])
        return self._beliefs[name]

    @property
    def names(self) -> list[str]:
        """Every object's, the longest unseen first."""
        return list(self._sightings)

    def observe(self, props: Iterable[Prop], now: float) -> None:
        """Take in sightings. Past `MAX_OBJECTS`, the longest unseen object is forgotten."""
        for prop in props:
            seen = self._sightings.setdefault(prop.name, deque(maxlen=_SAMPLES))
            while seen and not (0 <= now - seen[0][0] <= _WINDOW and seen[0][1].type is prop.type):
                seen.popleft()
            seen.append((now, prop))
            self._sightings.move_to_end(prop.name)
            self._beliefs.pop(prop.name, None)
            if len(self._sightings) > MAX_OBJECTS:
                self._beliefs.pop(self._sightings.popitem(last=False)[0], None)

    def put(self, prop: Prop, now: float) -> None:
        """Note where the robot itself has put an object."""
        self._sightings.pop(prop.name, None)
        self.observe([prop], now)

    def age(self, name: str, now: float) -> float:
        """Seconds since an object was last seen."""
        return abs(now - self._sightings[name][-1][0])

    def check_usable(self, name: str, now: float) -> None:
        """Raise `InteractionError` unless the object is known, has a use and is still seen."""
        if name not in self:
            known = str(UnknownNameError("object", name, self.names))
            raise InteractionError(GoalState.UNKNOWN_OBJECT, known if self.names else name)
        if not self[name].type.uses:
            why = f"{name} is a {self[name].type.name}, which has no use"
            raise InteractionError(GoalState.UNKNOWN_OBJECT, why)
        if (age := self.age(name, now)) > MAX_AGE:
            raise InteractionError(GoalState.STALE_OBJECT, f"{name} was last seen {age:.1f} s ago")

    def others(self, name: str) -> list[Prop]:
        """Every object but one."""
        return [self[other] for other in self._sightings if other != name]


def _filtered(sightings: list[Prop]) -> Prop:
    last = sightings[-1]
    values = np.array([[*prop.pose, prop.top, *prop.size] for prop in sightings])
    values[:, 2] = last.pose[2] + wrap_angle(values[:, 2] - last.pose[2])
    median = np.median(values, axis=0)
    if (np.abs(values[-3:] - median).max(axis=1) > _MOVED).all():
        median = np.median(values[-3:], axis=0)
    return replace(last, pose=median[:3], top=float(median[3]), size=median[4:])
