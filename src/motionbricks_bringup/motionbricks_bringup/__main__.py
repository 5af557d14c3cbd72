"""`python -m motionbricks_bringup` is the `motionbricks` command."""

import sys

from motionbricks_bringup.cli import main

sys.exit(main())
