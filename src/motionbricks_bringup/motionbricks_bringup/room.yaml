# The objects of `make demo`. They stand clear of its tour, which goes ahead and to the left.
objects:
  table: {type: table, pose: [2.8, -1.5, 0]}
  crate: {type: box, pose: [2.7, -1.25, 0]}
  chair: {type: chair, pose: [0.8, -2.2, 1.57]}
  step: {type: step, pose: [4.6, 0.4, 0]}
