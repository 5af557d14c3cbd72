"""Planner, bridge and simulator in one process: scenarios, their runs and their scores."""

from motionbricks_scenarios.expectations import Expectations
from motionbricks_scenarios.joystick import random_joystick
from motionbricks_scenarios.rollout import rollout
from motionbricks_scenarios.run import Run
from motionbricks_scenarios.scenario import Event, Scenario
from motionbricks_scenarios.scores import summary

__all__ = ["Event", "Expectations", "Run", "Scenario", "random_joystick", "rollout", "summary"]
