#!/usr/bin/env bash
# Runs a command in ROS 2 and the project's environment, as the process that gets Docker's signals.
# shellcheck source=/dev/null
set -e
root="$(dirname "$0")/.."
source "$root/install/setup.bash"
source "$root/.venv/bin/activate"
exec "$@"
