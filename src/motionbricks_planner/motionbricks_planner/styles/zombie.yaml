# Both arms stretched out ahead, and the trunk askew.
version: 1
limits: {forward: 0.7, backward: 0.4, sideways: 0.3, yaw_rate: 1.0}
postures:
  - height: 0.755
    pitch: 0.03
    waist_roll: 0.12
    left_shoulder_pitch: -1.4
    left_shoulder_roll: 0.15
    left_elbow: 1.3
    right_shoulder_pitch: -1.4
    right_shoulder_roll: -0.15
    right_elbow: 1.3
