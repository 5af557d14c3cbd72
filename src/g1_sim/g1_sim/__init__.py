"""The Unitree G1 in MuJoCo."""

from g1_sim.model import build_model
from g1_sim.simulator import Simulator

__all__ = ["Simulator", "build_model"]
