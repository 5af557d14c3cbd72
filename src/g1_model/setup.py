"""The colcon build of this package. pip uses the pyproject.toml at the root."""

from setuptools import find_packages, setup

NAME = "g1_model"

setup(
    name=NAME,
    version="0.1.0",
    packages=find_packages(),
    package_data={NAME: ["py.typed", "objects/shipped/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
    ],
)
