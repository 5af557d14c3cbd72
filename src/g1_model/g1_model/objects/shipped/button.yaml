# Pressed with the right hand, from whichever side the robot comes.
version: 1
mount: fixed
size: [0.1, 0.1, 0.1]
z: 0.95
uses:
  - fits: {middle: [0.4, 1.35], length: [0.02, 0.45]}
    validated: {builtin: {middle: [0.7, 1.2], length: [0.06, 0.14]}}
    sides: 4
    engage:
      - {name: walk up, stand: [back - 0.42, 0.14, 0]}
      - {name: aim, right_tip: [back - 0.13, 0, middle], seconds: 1.3, drop_frames: 6}
      - {name: press, right_tip: [back - 0.015, 0, middle], seconds: 0.7}
      - {name: hold, right_tip: [back - 0.015, 0, middle], seconds: 0.4}
      - {name: let go, right_tip: [back - 0.13, 0, middle], seconds: 0.6, drop_frames: 6}
      - {name: lower the arm, seconds: 1.2}
