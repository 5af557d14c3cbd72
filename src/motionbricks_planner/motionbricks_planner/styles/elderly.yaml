# Stooped, with the arms held behind.
version: 1
limits: {forward: 0.6, backward: 0.4, sideways: 0.2, yaw_rate: 0.8}
postures:
  - height: 0.73
    pitch: 0.35
    waist_pitch: 0.15
    left_shoulder_pitch: 0.65
    left_shoulder_roll: 0.3
    left_shoulder_yaw: -0.2
    left_elbow: 0.9
    right_shoulder_pitch: 0.65
    right_shoulder_roll: -0.3
    right_shoulder_yaw: 0.2
    right_elbow: 0.9
