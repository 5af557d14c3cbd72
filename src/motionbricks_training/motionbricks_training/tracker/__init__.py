"""Reinforcement learning for the built-in tracker."""
