# Chest out and both hands raised.
version: 1
limits: {forward: 1.2, backward: 0.6, sideways: 0.4, yaw_rate: 1.2}
postures:
  - pitch: -0.03
    waist_pitch: -0.06
    left_shoulder_pitch: -1.5
    left_shoulder_roll: 0.9
    left_shoulder_yaw: 0.5
    left_elbow: 0.1
    right_shoulder_pitch: -1.5
    right_shoulder_roll: -0.9
    right_shoulder_yaw: -0.5
    right_elbow: 0.1
