# A goal replaces a velocity in mid-stride, far from the origin.
duration: 12
start: [100, -3, 0]
delay: 0.02
events:
  - {t: 0, velocity: [0.5, 0, 0]}
  - {t: 2, goal: [102, -1.5, 1.57]}
expect:
  goal_reached: true
  stands_still: true
