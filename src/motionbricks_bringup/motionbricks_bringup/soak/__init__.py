"""Faults, injected into real planner and bridge processes that drive a robot under physics."""
