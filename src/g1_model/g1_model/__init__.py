"""The Unitree G1: joint table, kinematics, motions and retargeting."""

import os

# ONNX Runtime would report to Microsoft from every node. It reads this as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
