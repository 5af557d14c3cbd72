# Leaning back, with the elbows out and the hands by the hips.
version: 1
limits: {forward: 1.2, backward: 0.6, sideways: 0.4, yaw_rate: 1.2}
postures:
  - pitch: -0.06
    waist_pitch: -0.08
    left_shoulder_pitch: 0.45
    left_shoulder_roll: 1.0
    left_shoulder_yaw: -0.7
    left_elbow: 0.15
    right_shoulder_pitch: 0.45
    right_shoulder_roll: -1.0
    right_shoulder_yaw: 0.7
    right_elbow: 0.15
