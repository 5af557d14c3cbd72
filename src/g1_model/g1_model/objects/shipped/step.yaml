# Crossed along its middle: a ledge is stepped onto and off again, and a bar is stepped over.
version: 1
size: [0.5, 0.9, 0.1]
uses:
  - fits: {top: [0.02, 0.2], length: [0.3, 20], width: [0.5, 20]}
    validated: {builtin: {top: [0.04, 0.15], length: [0.35, 20]}}
    sides: 4
    engage:
      - {name: walk up, stand: [back - 0.19, 0, 0]}
      - {name: left foot up, left_foot: [back + 0.1, 0.11, top], seconds: 1.4}
      - {name: right foot up, right_foot: [back + 0.1, -0.11, top], seconds: 1.4}
      - {name: cross, stand: [front - 0.17, 0, 0]}
      - {name: left foot down, left_foot: [front + 0.13, 0.11, 0], seconds: 1.4}
      - {name: right foot down, right_foot: [front + 0.13, -0.11, 0], seconds: 1.4}
      - &away {name: step away, frame: robot, stand: [0.35, 0, 0]}
  - fits: {top: [0.02, 0.2], length: [0.01, 0.12], width: [0.5, 20]}
    validated: {builtin: {top: [0.04, 0.12], length: [0.02, 0.1]}}
    sides: 4
    engage:
      - {name: walk up, stand: [back - 0.17, 0, 0]}
      - {name: left foot over, left_foot: [front + 0.1, 0.11, 0], seconds: 1.7}
      - {name: right foot over, right_foot: [front + 0.1, -0.11, 0], seconds: 1.7}
      - *away
