"""The `jaql import` command: what it stores, and what it refuses."""

import json
import math
import os
import re
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from jaql_nav.common.enums import LearnerName
from jaql_nav.profile import load_profile, serialize_profile
from jaql_nav.sim.hardware import Dynamics
from jaql_nav.storage.episode_store import EpisodeStore
from test.support.bag_import import BURGER, COMMANDS, ODOMETRY, SHORT_LOG, import_log
from test.support.bags import FORMATS, generate_random_log, get_storage_file, write_bag, write_split_bag
from test.support.cli import run_cli
from test.support.profiles import load_constant_speed_profile

IDEAL_DYNAMICS = Dynamics(delay=0, lag=0, speed_gain=1, turn_gain=1, odometry_error=0)


def run_import(model, *arguments, exit_code=0):
    return run_cli("import", model, *arguments, "--robot", "burger", exit_code=exit_code)


def test_one_minute_of_random_driving_trains_the_robot_to_pass_a_post():
    odometry, commands = generate_random_log()
    output = run_import("m.jaql", write_bag(Path("bag"), {"/odom": odometry, "/cmd_vel": commands}))
    assert "Used 60.0 s" in output or "Used 59.9 s" in output
    assert "Teaching: no fast driving or reversing yet" in output
    assert json.loads(run_cli("evaluate", "m.jaql", "--task", "post", "--runs", 8, "--json"))["goal"] == 1


def test_forward_driving_is_enough_for_readiness_at_constant_speed():
    odometry, commands = generate_random_log()
    Path("robot.yaml").write_text(json.dumps(serialize_profile(load_constant_speed_profile("burger"))))
    bag = write_bag(Path("bag"), {"/odom": odometry, "/cmd_vel": commands})
    assert "Teaching: ready to practise" in run_cli("import", "m.jaql", bag, "--robot", "robot.yaml")
    assert "Teaching: ready to practise" in run_cli("runs", "m.jaql")


def test_repeated_import_adds_nothing_despite_another_name_format_or_topic():
    topics = {**SHORT_LOG, "/wheels": SHORT_LOG["/odom"] + (0, 0, 1, 0, 0)}
    bag = write_bag(Path("bag"), topics, "sqlite3")
    assert "already imported" in run_import("m.jaql", bag, bag)
    original_bytes = Path("m.jaql").read_bytes()
    renamed = bag.rename("drive #3? 100%41")
    for path in (renamed, renamed / "bag.db3", renamed / "metadata.yaml", write_bag(Path("old"), topics, "ros1")):
        assert "already imported" in run_import("m.jaql", path, "--odom", "wheels")
    assert Path("m.jaql").read_bytes() == original_bytes
    run_cli("runs", "m.jaql", "--drop", 1)
    assert "Episodes in m.jaql: 1" in run_import("m.jaql", renamed)


def write_truncated_bag(bag_format, fraction):
    bag = write_bag(Path("invalid"), SHORT_LOG, bag_format)
    storage_file = get_storage_file(bag)
    os.truncate(storage_file, int(fraction * storage_file.stat().st_size))
    return bag


def write_bag_without_storage_file():
    bag = write_bag(Path("invalid"), SHORT_LOG)
    get_storage_file(bag).unlink()
    return bag


def write_modified_bag(**replacements):
    topics = {**SHORT_LOG, **{f"/{name}": rows for name, rows in replacements.items()}}
    topics = {name: rows for name, rows in topics.items() if rows is not None}
    return write_bag(Path("invalid"), topics, vendor_message_count=3)


INVALID_BAGS = [
    *((partial(write_truncated_bag, name, fraction), "truncated") for name in FORMATS for fraction in (0, 0.5, 0.99)),
    (write_bag_without_storage_file, "no .mcap or .db3 file"),
    (lambda: "absent", "no such file"),
    (lambda: __file__, "not a ROS 1 bag"),
    (lambda: write_modified_bag(cmd_vel=None), "no commands"),
    (lambda: write_modified_bag(cmd_vel=COMMANDS[:0]), "no commands"),
    (lambda: write_modified_bag(odom=None), "no odometry"),
    (lambda: write_modified_bag(odom=None, cmd_vel=None), "and no odometry"),
    (lambda: write_modified_bag(odom=ODOMETRY[:1]), "no driving"),
    (lambda: write_modified_bag(odom=ODOMETRY[::20]), "a gap of over"),
    (lambda: write_modified_bag(odom=ODOMETRY[:400] * (1, 1, 0, 0, 0)), "constant odometry pose"),
    (lambda: write_modified_bag(odom=ODOMETRY[:400] * (1, 1, math.nan, 1, 1)), "no valid pose"),
    (lambda: write_modified_bag(cmd_vel=COMMANDS * (1, math.nan, 1)), "no valid command"),
    (lambda: write_modified_bag(cmd_vel=COMMANDS * (1, 0, 0)), "with zero commands"),
    (lambda: write_modified_bag(cmd_vel=COMMANDS + (0, 1, 0)), "over 2 times the profile's limits"),
    (lambda: write_modified_bag(odom=ODOMETRY, cmd_vel=generate_random_log(seed=1)[1]), "does not follow the commands"),
]


@pytest.mark.parametrize(("create_bag", "cause"), INVALID_BAGS, ids=[cause for _, cause in INVALID_BAGS])
def test_invalid_bag_is_reported_with_its_cause_and_no_model_is_created_or_changed(create_bag, cause):
    valid_bag = write_bag(Path("valid"), {"/odom": ODOMETRY[600:800], "/cmd_vel": COMMANDS[300:400]})
    invalid_bag = create_bag()
    EpisodeStore.open_for_robot("old.jaql", BURGER, LearnerName.JAQL).close()
    original_bytes = Path("old.jaql").read_bytes()
    for model in ("new.jaql", "old.jaql"):
        (line,) = run_import(model, valid_bag, invalid_bag, exit_code=1).splitlines()
        assert cause in line and str(invalid_bag) in line
    assert not Path("new.jaql").exists() and Path("old.jaql").read_bytes() == original_bytes


IDLE_LOGS = {
    "no commands": {"/odom": ODOMETRY[:400]},
    "zero commands": {"/odom": ODOMETRY[:400], "/cmd_vel": COMMANDS[:200] * (1, 0, 0)},
    "no messages": {},
}


def write_split_bag_with_idle_file(idle_log, bag_format="sqlite3"):
    driving_logs = [{"/odom": ODOMETRY[i : i + 400], "/cmd_vel": COMMANDS[i // 2 : i // 2 + 200]} for i in (400, 800)]
    return write_split_bag(Path("split"), [idle_log, *driving_logs], bag_format)


def parse_used_duration(output):
    return sum(map(float, re.findall(r"Used ([\d.]+) s", output)))


@pytest.mark.parametrize("bag_format", ["sqlite3", "mcap"])
@pytest.mark.parametrize("idle_log", IDLE_LOGS)
def test_idle_file_does_not_abort_a_split_bag(idle_log, bag_format):
    paths = write_split_bag_with_idle_file(IDLE_LOGS[idle_log], bag_format)
    assert 39.5 < parse_used_duration(run_import("directory.jaql", "split")) < 42.5
    output = run_import("files.jaql", *paths)
    assert parse_used_duration(output) == pytest.approx(40, abs=0.5) and f"{paths[0]}: skipped" in output
    assert run_import("files.jaql", *paths).count("already imported") == 2


def test_idle_file_is_refused_without_driving_in_the_same_recording():
    paths = write_split_bag_with_idle_file(IDLE_LOGS["no commands"])
    other_file = paths[1].rename("split/other_1.db3")
    for arguments in ([paths[0]], [other_file, paths[0]]):
        assert f"bag {paths[0]}: it has no commands" in run_import("m.jaql", *arguments, exit_code=1)
    assert not Path("m.jaql").exists()


def test_truncated_file_aborts_a_split_bag():
    paths = write_split_bag_with_idle_file(IDLE_LOGS["no commands"])
    os.truncate(paths[2], paths[2].stat().st_size - 1)
    for arguments in (["split"], paths):
        assert "it is truncated: split_2.db3" in run_import("m.jaql", *arguments, exit_code=1)


def test_file_that_only_the_metadata_lists_is_reported():
    bag = write_bag(Path("bag"), SHORT_LOG)
    metadata_path = bag / "metadata.yaml"
    metadata_path.write_text(metadata_path.read_text().replace("- bag.mcap", "- bag.mcap\n  - bag_1.mcap"))
    assert "Missing bag_1.mcap" in run_import("m.jaql", bag)


def test_all_files_of_a_bag_as_arguments_import_it_once():
    paths = write_split_bag_with_idle_file(IDLE_LOGS["no commands"])
    Path("split/metadata.yaml").touch()
    assert "Episodes in m.jaql: 1" in run_import("m.jaql", *paths, "split/metadata.yaml")


@pytest.mark.parametrize("has_empty_file", [False, True])
def test_new_model_requires_the_robot_option(has_empty_file):
    bag, model = write_bag(Path("bag"), SHORT_LOG), Path("m.jaql")
    if has_empty_file:
        model.touch()
    original_sizes = {path: path.stat().st_size for path in Path().iterdir()}
    (line,) = run_cli("import", model, bag, exit_code=2).splitlines()
    assert "a new model needs --robot" in line and "turtlebot4" in line
    assert {path: path.stat().st_size for path in Path().iterdir()} == original_sizes
    run_cli("import", model, bag, "--robot", "turtlebot4")
    with EpisodeStore(model) as store:
        assert store.profile == load_profile("turtlebot4")


def test_help_states_that_a_new_model_requires_the_robot_option():
    text = " ".join(run_cli("import", "--help").split())
    assert "Required for a new model" in text and "burger" not in text


def test_existing_model_keeps_its_profile_and_learner():
    bag = write_bag(Path("bag"), SHORT_LOG)
    EpisodeStore.open_for_robot("m.jaql", load_profile("waffle"), LearnerName.HEDGER).close()
    assert "another robot's" in run_cli("import", "m.jaql", bag, "--robot", "burger", exit_code=1)
    assert "needs a goal" in run_cli("import", "m.jaql", bag)
    with EpisodeStore("m.jaql") as store:
        assert (store.profile, store.learner_name, len(store)) == (load_profile("waffle"), "hedger", 1)


def test_missing_rosbags_is_reported_in_one_line_with_the_install_command():
    code = "import sys; sys.modules['rosbags'] = None; from jaql_nav.cli import main; main()"
    command = [sys.executable, "-c", code, "import", "m.jaql", "bag", "--robot", "burger"]
    result = subprocess.run(command, capture_output=True, text=True)
    (line,) = result.stderr.splitlines()
    assert "pip install rosbags" in line and result.returncode == 1 and not Path("m.jaql").exists()


def test_open_loop_odometry_is_marked_and_never_displaces_measured_episodes():
    odometry, commands = generate_random_log(20, dynamics=IDEAL_DYNAMICS)
    open_loop_bag = write_bag(Path("open_loop"), {"/odom": odometry, "/cmd_vel": commands})
    output = run_import("open_loop.jaql", open_loop_bag)
    assert "only repeats the command for speed and turn" in output and "Learned" not in output
    assert "not measured" not in run_import("m.jaql", write_bag(Path("closed_loop"), SHORT_LOG))
    assert "only repeats the commands" in run_import("m.jaql", open_loop_bag, exit_code=1)
    assert not import_log(*generate_random_log(20, dynamics=replace(IDEAL_DYNAMICS, lag=0.03))).open_loop_axes
