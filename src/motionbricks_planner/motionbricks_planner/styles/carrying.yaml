# Forearms level and a box's width apart.
version: 1
limits: {forward: 1.0, backward: 0.5, sideways: 0.3, yaw_rate: 1.0}
postures:
  - height: 0.765
    pitch: -0.03
    left_shoulder_pitch: -0.25
    left_shoulder_roll: 0.2
    left_elbow: 0.2
    right_shoulder_pitch: -0.25
    right_shoulder_roll: -0.2
    right_elbow: 0.2
