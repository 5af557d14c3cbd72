# A guard, with the left shoulder leading.
version: 1
limits: {forward: 1.0, backward: 0.6, sideways: 0.4, yaw_rate: 1.2}
postures:
  - height: 0.72
    pitch: 0.14
    waist_yaw: -0.25
    left_shoulder_pitch: -1.0
    left_shoulder_roll: 0.25
    left_elbow: -0.2
    right_shoulder_pitch: -0.55
    right_shoulder_roll: -0.25
    right_elbow: -0.7
