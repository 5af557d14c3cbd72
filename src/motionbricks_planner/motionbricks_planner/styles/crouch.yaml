# Knees bent and the back straight. Give it a height to go lower or higher.
version: 1
limits: {forward: 0.7, backward: 0.5, sideways: 0.3, yaw_rate: 1.0}
postures:
  - height: 0.6
    pitch: 0.25
    left_shoulder_pitch: -0.1
    left_shoulder_roll: 0.35
    left_elbow: 0.8
    right_shoulder_pitch: -0.1
    right_shoulder_roll: -0.35
    right_elbow: 0.8
