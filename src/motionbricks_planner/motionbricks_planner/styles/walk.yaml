# Upright, with the elbows bending as a walk becomes a jog.
version: 1
postures:
  - {speed: 0}
  - {speed: 1.3}
  - speed: 1.7
    height: 0.735
    pitch: 0.1
    left_shoulder_pitch: 0.3
    right_shoulder_pitch: 0.3
    left_elbow: 0.15
    right_elbow: 0.15
