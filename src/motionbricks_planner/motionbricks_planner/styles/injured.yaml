# Bent to one side, with the right hand held to the belly.
version: 1
limits: {forward: 0.6, backward: 0.4, sideways: 0.2, yaw_rate: 0.8}
postures:
  - height: 0.735
    roll: 0.05
    pitch: 0.2
    waist_roll: 0.18
    waist_pitch: 0.1
    left_shoulder_roll: 0.5
    right_shoulder_pitch: -0.35
    right_shoulder_roll: -0.3
    right_shoulder_yaw: 0.85
    right_elbow: 0.1
