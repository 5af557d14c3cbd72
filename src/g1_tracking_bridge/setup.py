"""The colcon build of this package. pip uses the pyproject.toml at the root."""

from setuptools import find_packages, setup

NAME = "g1_tracking_bridge"

setup(
    name=NAME,
    version="0.1.0",
    packages=find_packages(),
    package_data={NAME: ["py.typed", "models/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
    ],
    entry_points={
        "console_scripts": [f"bridge = {NAME}.node:main", f"robot_bridge = {NAME}.robot_node:main"]
    },
)
