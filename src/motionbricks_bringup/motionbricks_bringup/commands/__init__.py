"""One module for each command, with `add_arguments(parser)` and `run(args) -> int`.

Only the module of the command in use is imported.
"""

COMMANDS = {
    "demo": "drive the simulated G1 from a browser, or film a tour",
    "sim": "run planner, bridge and MuJoCo as ROS 2 nodes, until Ctrl-C",
    "robot": "run planner, bridge and watchdog for a real G1",
    "view": "watch or drive a running stack from a browser",
    "rollout": "run a scenario without ROS, as fast as it can",
    "test": "run a folder of scenarios, and check what each expects",
    "soak": "inject faults into the running stack, and check that the robot stays safe",
    "record": "record a running stack as a rosbag",
    "replay": "reproduce a recording's commands in simulation",
    "play": "send a clip to the tracker, with generated transitions",
    "convert": "turn any supported motion file into ours; human motion is retargeted",
    "style": "list the styles, or make one from a clip",
    "object": "list the object types, or preview or validate one",
    "train": "train or fine-tune a backbone on a folder of clips",
    "train tracker": "train or fine-tune the built-in tracker in MuJoCo",
    "export": "write trained weights as the graph that the planner runs",
    "optimise": "write a faster copy of a model, and check it against the original",
    "evaluate": "measure a backbone's motion quality, or validate a tracker",
    "bench": "measure speed",
    "doctor": "check this installation",
}
