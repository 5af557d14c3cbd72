# The crate is lifted from the table, carried a little way back, and put down.
duration: 38
delay: 0.02
objects:
  desk: {type: table, pose: [1.6, 0, 0]}
  crate: {type: box, pose: [1.5, 0.1, 0]}
events:
  - {t: 0.5, interact: crate}
  - {t: 16, velocity: [-0.2, 0, 0.3]}
  - {t: 18, release: crate}
expect:
  interactions_done: true
  stands_still: true
