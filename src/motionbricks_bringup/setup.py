"""The colcon build of this package. pip uses the pyproject.toml at the root."""

from pathlib import Path

from setuptools import find_packages, setup

NAME = "motionbricks_bringup"

setup(
    name=NAME,
    version="0.1.0",
    packages=find_packages(),
    package_data={NAME: ["py.typed", "*.xml", "*.yaml", "web/*.html"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", [str(path) for path in Path("launch").glob("*.*")]),
    ],
    entry_points={"console_scripts": [f"motionbricks = {NAME}.cli:main"]},
)
