# A solid block to the planner and the simulator, so that feet keep clear of its legs.
version: 1
size: [0.6, 1.0, 0.7]
surface: true
