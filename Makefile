# Each target installs what it needs into $(VENV). For Jazzy's wheels: make test ROS=jazzy VENV=.venv-jazzy
VENV ?= .venv
ROS ?= kilted
# The interpreter that creates $(VENV). By default scripts/find-python selects one, and prefers .python-version.
SYSTEM_PYTHON ?=
# A command to run the tests under, such as .ci/loopback-only.
SANDBOX ?=

# The newest Python that has rclpy wheels, and the Python of ROS 2 Humble.
PYTHON_VERSION := $(shell cat .python-version)
MIN_PYTHON_VERSION = 3.10

# An install compiles the kernels, so it is repeated when one changes.
KERNEL_DECLARATIONS = $(wildcard jaql_nav/*/*.pxd)
BUILD_INPUTS = setup.py $(KERNEL_DECLARATIONS) $(KERNEL_DECLARATIONS:.pxd=.py)

PYTHON = $(VENV)/bin/python
PIP_INSTALL = -m pip install --quiet --disable-pip-version-check --editable
INSTALL = $(PYTHON) $(PIP_INSTALL)
FIND_PYTHON = scripts/find-python $(PYTHON_VERSION) $(MIN_PYTHON_VERSION) $(FIND_PYTHON_OPTION)
SELECT_PYTHON = $(if $(SYSTEM_PYTHON),echo "$(SYSTEM_PYTHON)",$(FIND_PYTHON))
# $(call create_venv,DIRECTORY,COMMAND), where COMMAND prints the path of the interpreter.
create_venv = @python=$$($(2)) && echo "$$python -m venv $(1)" && "$$python" -m venv $(1)

# A sourced ROS installation must not shadow the environment's own packages.
unexport PYTHONPATH
# On matrices this small, BLAS threads only add waiting.
export OMP_NUM_THREADS = 1
export OPENBLAS_NUM_THREADS = 1

.PHONY: demo animation lint gazebo bench bench-quick bench-gazebo
.PHONY: test test-tf test-gazebo test-public-data test-py315 test-py310 test-py310-core test-py310-ros

demo: $(VENV)/.installed
	$(VENV)/bin/jaql demo

test: $(VENV)/.installed-$(ROS)
	$(SANDBOX) $(PYTHON) -m pytest $(PYTEST_ARGS)

# The wheels have no tf2_msgs, so its one message is generated. That needs a C++ compiler and Python's headers.
test-tf: $(VENV)/.installed-$(ROS)-tf
	$(SANDBOX) $(PYTHON) -m pytest test/ros/test_tf.py $(PYTEST_ARGS)

# Public recordings and worlds, which are not part of this repository.
test-public-data: $(VENV)/.installed-$(ROS)
	PUBLIC_DATA="$(SHARED)/data" $(PYTHON) -m pytest test/integration/test_public_data.py $(PYTEST_ARGS)

# The tests that need no ROS, on the latest Python, with bounds checks in the kernels.
# lz4, which rosbags needs, has no wheel for it and is compiled.
test-py315: .venv-py315/.installed-test
	$(SANDBOX) .venv-py315/bin/python -m pytest --ignore=test/ros $(PYTEST_ARGS)

# The code that runs on a robot, with Humble's Python and libraries. Humble always checks the types of message fields,
# and later releases do so only with ROS_PYTHON_CHECK_FIELDS=1.
ROBOT_CORE_TESTS = $(addprefix test/,common perception mapping learning planning safety control storage \
	test_navigator.py test_profile.py)
PYTEST_PY310 = ROS_PYTHON_CHECK_FIELDS=1 $(SANDBOX) .venv-py310/bin/python -m pytest

test-py310: test-py310-core test-py310-ros

test-py310-core: .venv-py310/.installed-humble
	$(PYTEST_PY310) $(ROBOT_CORE_TESTS) $(PYTEST_ARGS)

test-py310-ros: .venv-py310/.installed-humble
	$(PYTEST_PY310) test/ros $(PYTEST_ARGS)

animation: $(VENV)/.installed-dev
	$(PYTHON) -m bench.animation docs/images/teaching.gif

lint: $(VENV)/.installed-dev
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	$(VENV)/bin/lint-imports --no-cache --no-logo

$(VENV)/bin/pip:
	$(call create_venv,$(VENV),$(SELECT_PYTHON))

# These environments need no rclpy, so any later Python will do.
$(VENV)/.installed $(VENV)/.installed-dev .venv-bench/.installed-bench: FIND_PYTHON_OPTION = --allow-newer

$(VENV)/.installed: $(BUILD_INPUTS) | $(VENV)/bin/pip
	$(INSTALL) .
	touch $@

$(VENV)/.installed-dev: $(BUILD_INPUTS) | $(VENV)/bin/pip
	$(INSTALL) '.[dev]'
	touch $@

$(VENV)/.installed-$(ROS): $(BUILD_INPUTS) | $(VENV)/bin/pip
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info.minor > $(PYTHON_VERSION:3.%=%))' || { \
		echo "rclpy needs Python $(MIN_PYTHON_VERSION) to $(PYTHON_VERSION), but $(VENV) has $$($(PYTHON) -V):" \
			"delete $(VENV), or set VENV to another directory." >&2; exit 1; }
	$(INSTALL) '.[test,$(ROS)]'
	touch $@

$(VENV)/.installed-$(ROS)-tf: $(VENV)/.installed-$(ROS)
	$(INSTALL) '.[$(ROS),$(ROS)-tf]'
	export PATH="$(abspath $(VENV))/bin:$$PATH" AMENT_PREFIX_PATH="$(abspath $(VENV))" \
	&& cmake -S test/support/tf_message -B $(VENV)/tf_message -Wno-dev --log-level=WARNING -DBUILD_TESTING=OFF \
		-DCMAKE_INSTALL_PREFIX="$$AMENT_PREFIX_PATH" -DPython3_EXECUTABLE="$$AMENT_PREFIX_PATH/bin/python" \
	&& cmake --build $(VENV)/tf_message --target install >$(VENV)/tf_message/build.log
	touch $@

.venv-py315/.installed-test: $(BUILD_INPUTS)
	$(call create_venv,$(@D),scripts/find-python 3.15)
	JAQL_CHECK_BOUNDS=1 $(@D)/bin/python $(PIP_INSTALL) '.[test]'
	touch $@

# There are no wheels of Humble's rclpy, so Kilted's are used. Humble's Cython compiles the kernels.
.venv-py310/.installed-humble: $(BUILD_INPUTS) .ci/humble-constraints.txt
	$(call create_venv,$(@D),scripts/find-python 3.10)
	$(@D)/bin/python -m pip install --quiet --upgrade pip setuptools Cython --constraint .ci/humble-constraints.txt
	$(@D)/bin/python $(PIP_INSTALL) '.[test,kilted]' --constraint .ci/humble-constraints.txt --no-build-isolation
	touch $@

# The baselines need PyTorch, so they have an environment of their own. Both targets measure afresh, unless RESUME=1.
# ARGS goes to every sweep: make bench ARGS="--jobs 2", or ARGS="--dask tcp://127.0.0.1:8786"
SHARED ?= ../shared
BENCH = .venv-bench/bin/python

bench-quick: .venv-bench/.installed-bench
	$(if $(RESUME),,rm -rf bench/.cache)
	$(BENCH) -m pytest --quiet bench/test_bench.py
	$(BENCH) -m bench.compare --quick $(ARGS)

# Every figure in the docs, which takes hours. The referee and the recordings are not part of this repository.
bench: .venv-bench/.installed-bench $(VENV)/.installed-$(ROS)
	$(if $(RESUME),,rm -rf bench/.cache)
	mkdir -p bench/.cache && rm -f bench/.cache/people.jaql
	$(PYTHON) -m bench.ablation --runs 10
	$(PYTHON) -m jaql_nav train bench/.cache/people.jaql --robot turtlebot4 --teach 2 --practise 0
	$(PYTHON) -m jaql_nav evaluate bench/.cache/people.jaql --task people --runs 100 --seed 1
	$(PYTHON) -m bench.reliability.collision_monitor
	$(PYTHON) -m bench.reliability.stop_latency
	$(PYTHON) -m bench.reliability.stop_latency --learning
	$(PYTHON) -m bench.reliability.gamepad_episodes
	$(PYTHON) -m bench.performance.timings
	$(PYTHON) -m bench.performance.bag_import taught 5 20
	$(PYTHON) -m bench.performance.bag_import scaling
	$(PYTHON) -m bench.performance.frame_rate clutter 20
	$(PYTHON) -m bench.reliability.crash_recovery
	$(PYTHON) -m bench.performance.limits
	$(PYTHON) -m bench.reliability.fault_injection --runs 4
	$(PYTHON) -m bench.reliability.soak runs
	$(PYTHON) -m bench.reliability.soak nodes
	-$(MAKE) bench-gazebo ARGS="post --runs 192"
	-$(MAKE) bench-gazebo ARGS="post --seed 1"
	-$(MAKE) bench-gazebo ARGS="post --seed 2"
	-$(MAKE) bench-gazebo ARGS="transfer clutter room --runs 20"
	-$(MAKE) bench-gazebo ARGS="post --runs 10" GAZEBO=harmonic
ifeq ($(wildcard $(SHARED)),)
	@echo "Skipped the referee, the recordings and BARN: there is no $(SHARED)"
else
	$(PYTHON) -m bench.reliability.recordings $(SHARED)/data/recordings
	$(PYTHON) -m bench.performance.bag_import real $(SHARED)/data/recordings/tb3-lds02-drive
	-$(BENCH) -m bench.acceptance --shared $(SHARED)
	-$(BENCH) -m bench.acceptance --shared $(SHARED) --distance-score --only tug car
	-$(PYTHON) -m bench.referee --shared $(SHARED)
	-$(MAKE) bench-gazebo ARGS="scenes --scenes '$(SHARED)/data/barn/*.json'"
endif
	$(BENCH) -m bench.classic.problems
	$(BENCH) -m bench.sweep --scenes 10 $(ARGS)
	$(BENCH) -m bench.paper_replication $(ARGS)
	$(BENCH) -m bench.compare $(ARGS)

.venv-bench/bin/pip:
	$(call create_venv,.venv-bench,$(SELECT_PYTHON))

.venv-bench/.installed-bench: $(BUILD_INPUTS) | .venv-bench/bin/pip
	$(BENCH) $(PIP_INSTALL) '.[bench]' pytest
	touch $@

# Gazebo comes from conda-forge, in an environment of about 4 GB. For the older release: make gazebo GAZEBO=harmonic
GAZEBO ?= ionic
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
GAZEBO_ENV = $(CURDIR)/.gazebo/$(GAZEBO)
SERVER_ionic = gz-sim9=9.5
SERVER_harmonic = gz-sim8
# Ionic's Python bindings drive either server. An older sqlite leaves Gazebo with no physics or sensors.
# libgz-sim links to Python. Both servers resolve with Python 3.11, and neither with 3.14.
GAZEBO_PACKAGES = $(SERVER_$(GAZEBO)) gz-transport14-python gz-msgs11-python mesalib 'sqlite>=3.51' python=3.11 pip
# The name includes a checksum of the package list, so an environment created from another list is replaced.
GAZEBO_CREATED := .gazebo/$(GAZEBO)/.created-$(firstword $(shell echo $(GAZEBO_PACKAGES) | cksum))
# All that activating the environment would do for Gazebo.
GAZEBO_PYTHON = env PATH="$(GAZEBO_ENV)/bin:$$PATH" OGRE2_RESOURCE_PATH="$(GAZEBO_ENV)/lib/OGRE-Next" \
	PYTHONNOUSERSITE=1 "$(GAZEBO_ENV)/bin/python"

# ARGS takes the arguments of gazebo.launch.py: make gazebo ARGS="world:=room evaluate:=10"
gazebo: .gazebo/$(GAZEBO)/.installed
	@echo "Starting Gazebo and the nodes. The first run begins in about ten seconds."
	@ROS_DOMAIN_ID=$${ROS_DOMAIN_ID:-17} $(GAZEBO_PYTHON) -m jaql_nav.bringup gazebo real_time_factor:=25 picture:=gazebo.png $(ARGS)

test-gazebo: .gazebo/$(GAZEBO)/.installed
	$(SANDBOX) $(GAZEBO_PYTHON) -m pytest test/integration/gazebo $(PYTEST_ARGS)

bench-gazebo: .gazebo/$(GAZEBO)/.installed
	$(GAZEBO_PYTHON) -m bench.gazebo $(ARGS)

$(GAZEBO_CREATED):
	$(if $(SERVER_$(GAZEBO)),,$(error GAZEBO must be ionic or harmonic))
	$(if $(CONDA),,$(error Gazebo is installed by micromamba, mamba or conda: put one on the PATH, or set CONDA to it))
	rm -rf "$(GAZEBO_ENV)"
	"$(CONDA)" create --yes --quiet --prefix "$(GAZEBO_ENV)" --override-channels --channel conda-forge $(GAZEBO_PACKAGES)
	touch $@

.gazebo/$(GAZEBO)/.installed: $(BUILD_INPUTS) $(GAZEBO_CREATED)
	$(GAZEBO_PYTHON) $(PIP_INSTALL) '.[test,kilted]'
	touch $@
