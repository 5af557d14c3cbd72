# Shoves from each side, standing and walking.
duration: 11
delay: 0.02
events:
  - {t: 1, push: [0, 0.4]}
  - {t: 3, velocity: [0.6, 0, 0]}
  - {t: 4.5, push: [0, -0.4]}
  - {t: 6, push: [-0.4, 0]}
  - {t: 7, velocity: [0, 0, 0]}
expect:
  fall: false
  distance: [1.8, 3]
  stands_still: true
