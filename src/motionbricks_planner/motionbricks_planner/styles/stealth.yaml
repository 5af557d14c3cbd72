# Low and leaning in, with the hands held out in front.
version: 1
limits: {forward: 0.8, backward: 0.5, sideways: 0.3, yaw_rate: 1.0}
postures:
  - height: 0.67
    pitch: 0.3
    waist_pitch: 0.08
    left_shoulder_pitch: -0.25
    left_shoulder_roll: 0.45
    left_shoulder_yaw: -0.1
    left_elbow: 0.2
    right_shoulder_pitch: -0.25
    right_shoulder_roll: -0.45
    right_shoulder_yaw: 0.1
    right_elbow: 0.2
