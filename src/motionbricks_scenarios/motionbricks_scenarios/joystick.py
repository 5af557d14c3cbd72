"""A scenario in which somebody plays with the joystick."""

from dataclasses import replace

import numpy as np

from motionbricks_scenarios.scenario import Event, Scenario

LOWEST = (-0.6, -0.4, -1.2)  # forward, left (m/s) and yaw rate (rad/s)
HIGHEST = (1.2, 0.4, 1.2)
HOLD_TIMES = (1.0, 6.0)  # s
STOP_SHARE = 0.2


def random_joystick(duration: float, seed: int = 0, delay: float = 0.0) -> Scenario:
    """Abrupt changes to a uniformly random velocity, every 1 to 6 s. One in five is a stop.

    Args:
        duration: Simulated seconds. A longer scenario begins with the shorter one's events.
        seed: Picks the commands.
        delay: Seconds between the tracker and the motors.
    """
    scenario = Scenario(duration, delay=delay)
    random = np.random.default_rng(seed)
    events, time = [], 1.0
    while time < duration:
        velocity = random.uniform(LOWEST, HIGHEST) * (random.random() >= STOP_SHARE)
        events.append(Event(time, tuple(velocity)))
        time = round(time + random.uniform(*HOLD_TIMES), 1)
    return replace(scenario, events=tuple(events))
