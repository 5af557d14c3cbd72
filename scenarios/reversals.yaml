# The stick is thrown from end to end, past the limits, with a slow link to the motors.
duration: 10
delay: 0.04
events:
  - {t: 0.5, velocity: [9, 0, 0]}
  - {t: 2.5, velocity: [-9, 0, 0]}
  - {t: 4.5, velocity: [9, 9, -9]}
  - {t: 6, velocity: [0, 0, 0]}
expect:
  fall: false
  faults: 0
  stands_still: true
