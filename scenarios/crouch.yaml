# A change of style and height while walking, which lasts into the stance.
duration: 8
delay: 0.02
events:
  - {t: 0, velocity: [0.4, 0, 0]}
  - {t: 1.5, style: crouch, height: 0.62}
  - {t: 4, velocity: [0, 0, 0]}
expect:
  end_height: [0.58, 0.66]
  distance: [1.2, 2]
  stands_still: true
