# Both arms spread wide.
version: 1
limits: {forward: 1.2, backward: 0.6, sideways: 0.4, yaw_rate: 1.2}
postures:
  - height: 0.765
    pitch: 0.08
    left_shoulder_roll: 1.35
    left_elbow: 1.35
    right_shoulder_roll: -1.35
    right_elbow: 1.35
