"""`motionbricks view`: the browser view of a stack that is already running."""

import argparse
import signal

from motionbricks_bringup import joining, stack


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's options."""
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="the address to listen on; beyond this computer the view needs the key that it "
        "prints; default: %(default)s",
    )
    parser.add_argument("--port", type=int, default=0, help="default: the first free from 8029")
    parser.add_argument("--drive", action="store_true", help="let it move a real robot")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    joining.add_interface(parser)


def run(args: argparse.Namespace) -> int:
    """Serve the view until Ctrl-C."""
    joining.use_interface(args)
    from g1_model import ros
    from motionbricks_bringup.viewer import ViewerNode

    # A closed terminal must end the view's goal too, unless nohup is keeping the view alive.
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    browser = stack.has_display() and not args.no_browser
    ros.run_node(lambda: ViewerNode(args.host, args.port, args.drive, browser))
    return 0
