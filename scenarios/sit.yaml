# The robot turns its back to a chair, sits down, and stays seated.
duration: 16
delay: 0.02
objects:
  seat: {type: chair, pose: [1.5, 0.5, 3.14]}
events:
  - {t: 0.5, interact: seat}
expect:
  interactions_done: true
  end_height: [0.4, 0.55]
  stands_still: true
