#!/usr/bin/env bash
# Installs the project on Ubuntu 22.04 with ROS 2's apt source. Arguments are more pip packages.
set -eo pipefail
cd "$(dirname "$0")/.."

apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
  g++ iproute2 libosmesa6 make python3-colcon-common-extensions python3-dev python3-venv \
  ros-humble-joy ros-humble-rmw-cyclonedds-cpp ros-humble-ros-base
rm -rf /var/lib/apt/lists/*

# shellcheck source=/dev/null
source /opt/ros/humble/setup.bash
colcon --log-base /dev/null build --base-paths src ros_wheel/unitree_api ros_wheel/unitree_hg
rm -rf build

python3 -m venv --system-site-packages .venv
.venv/bin/pip install --no-cache-dir --upgrade pip
# Humble's messages are compiled for NumPy 1. onnx is for `motionbricks optimise`.
.venv/bin/pip install --no-cache-dir --editable . "numpy<2" onnx "$@"

# Numba compiles at the first import, which would otherwise be at each start of a container.
docker/entrypoint.sh python -c "import motionbricks_planner.node"
