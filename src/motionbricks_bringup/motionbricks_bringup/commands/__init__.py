"""One module for each command, with `add_arguments(parser)` and `run(args) -> int`.

Only the module of the command in use is imported.
"""

COMMANDS = {
    "demo": "drive the simulated G1 from the keyboard, or film it where there is no display",
    "sim": "run planner, bridge and MuJoCo as ROS 2 nodes, until Ctrl-C",
    "rollout": "run a scenario without ROS, as fast as it can",
    "convert": "turn any supported motion file into ours; human motion is retargeted",
    "style": "list the styles, or make one from a clip",
    "train": "train or fine-tune a backbone on a folder of clips",
    "train tracker": "train or fine-tune the built-in tracker in MuJoCo",
    "export": "write trained weights as the graph that the planner runs",
    "evaluate": "measure a backbone's motion quality, or validate a tracker",
    "bench": "measure speed",
    "doctor": "check this installation",
}
