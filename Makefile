# Each target sets up .venv when it needs to. ARGS goes to the command:
#   make demo ARGS="--tracker none"        make test ARGS="-k goal"
PYTHON ?= python3
VENV ?= .venv
# The release that the tests are run with. Any that the train extra admits will do.
TORCH ?= torch==2.13.0

# How many tests run at once. 0 runs them in pytest's own process.
JOBS ?= 2

SHELL := bash
PYTHON_IN_VENV := $(VENV)/bin/python
INSTALL_INPUTS := pyproject.toml $(shell find ros_wheel src/motionbricks_msgs -type f ! -name '*.pyc')

ifdef ROS_DISTRO
# A sourced ROS 2 brings rclpy, and colcon builds the messages.
VENV_FLAGS := --system-site-packages
MESSAGES = src/motionbricks_msgs $(foreach name,unitree_api unitree_hg,\
	$(shell ros2 pkg prefix $(name) &>/dev/null || echo ros_wheel/$(name)))
BUILD_MESSAGES = colcon --log-base $(VENV)/ros/log build --base-paths $(MESSAGES) \
	--build-base $(VENV)/ros/build --install-base $(VENV)/ros/install
RUN := source $(VENV)/ros/install/local_setup.bash && $(PYTHON_IN_VENV) -m
else
RUN := $(PYTHON_IN_VENV) -m
endif

.PHONY: demo test lint format

demo: $(VENV)/.installed
	@$(RUN) motionbricks_bringup demo $(ARGS)

# ROS 2's own pytest plugins do not load in a current pytest.
test: export PYTEST_DISABLE_PLUGIN_AUTOLOAD := 1
test: $(VENV)/.developer
	$(RUN) pytest -p xdist --numprocesses $(JOBS) --dist loadfile $(ARGS)

lint: $(VENV)/.developer
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy

format: $(VENV)/.developer
	$(RUN) ruff check --fix-only
	$(RUN) ruff format

$(VENV)/.installed: $(INSTALL_INPUTS)
	@echo "Setting up $(VENV). This compiles the ROS 2 messages, and takes a few minutes."
	$(PYTHON) -m venv $(VENV_FLAGS) $(VENV)
	@# The pip that comes with Python 3.10 backtracks for ever over Pinocchio's dependencies.
	$(PYTHON_IN_VENV) -m pip install --quiet --upgrade pip
	$(PYTHON_IN_VENV) -m pip install --quiet --editable .
	$(BUILD_MESSAGES)
	@touch $@

# By name, which pip finds installed: ".[train,dev]" would compile the messages again.
$(VENV)/.developer: $(VENV)/.installed
	$(PYTHON_IN_VENV) -m pip install --quiet "$(TORCH)" "motionbricks-ros[train,dev]"
	@# Type stubs alone, without TensorRT itself.
	$(PYTHON_IN_VENV) -m pip install --quiet --no-deps tensorrt-stubs==10.13.0.35.1
	@touch $@
