# Its pose is the middle of the seat, and the way a sitter faces.
version: 1
size: [0.4, 0.45, 0.32]
parts:
  - [back - 0.02, 0, top + 0.17, 0.04, width, 0.34] # The backrest.
uses:
  - fits: {top: [0.25, 0.42], length: [0.3, 1.0]}
    validated: {builtin: {top: [0.29, 0.38]}}
    engage:
      - {name: back up, stand: [front + 0.11, 0, 0]}
      - &perch
        name: perch
        pelvis: [front - 0.02, 0, top + 0.17]
        posture: &leaning # So far that the weight is over the feet before the seat is left.
          {pitch: 0.7, waist_pitch: 0.4, left_shoulder_pitch: -1.6, right_shoulder_pitch: -1.6}
        seconds: 1.7
      - &touch
        name: touch down
        pelvis: [front - 0.06, 0, top + 0.14]
        posture: *leaning
        balanced: false
        seconds: 0.7
      - name: sit up
        pelvis: [front - 0.11, 0, top + 0.146]
        posture:
          {pitch: 0.1, left_shoulder_pitch: -0.2, left_elbow: 0.5, right_shoulder_pitch: -0.2, right_elbow: 0.5}
        balanced: false
    release:
      - *touch
      - *perch
      - {name: stand up, seconds: 1.6}
      - {name: step away, frame: robot, stand: [0.35, 0, 0]}
