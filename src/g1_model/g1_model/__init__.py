"""The Unitree G1: joint table, kinematics, motions and retargeting."""
