# Upright. The arms move out to clear the thighs, and the elbows bend as a walk becomes a jog.
version: 1
limits: {forward: 2.5, backward: 0.8, sideways: 0.5, yaw_rate: 1.5}
postures:
  - {speed: 0}
  - {speed: 0.3, left_shoulder_roll: 0.31, right_shoulder_roll: -0.31}
  - {speed: 1.3, left_shoulder_roll: 0.34, right_shoulder_roll: -0.34}
  - speed: 1.7
    height: 0.735
    pitch: 0.1
    left_shoulder_pitch: 0.3
    left_shoulder_roll: 0.3
    left_elbow: 0.15
    right_shoulder_pitch: 0.3
    right_shoulder_roll: -0.3
    right_elbow: 0.15
