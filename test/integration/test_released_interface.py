"""The interface that the user docs described at commit cc7a225 still works.

`released/` holds verbatim copies of their examples. Do not edit those to follow a change in the package.
"""

import glob
import inspect
import json
import math
import runpy
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import jaql_nav
from jaql_nav import InputError, JaqlError, ModelError, Navigator, ProfileError, Scan, SceneError
from jaql_nav.cli import main
from jaql_nav.gazebo.world import world_sdf
from jaql_nav.profile import load_profile
from jaql_nav.sim.hardware import Dynamics, Lidar
from jaql_nav.sim.play import play
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.tasks import make_scene
from jaql_nav.sim.teacher import ScriptedTeacher
from jaql_nav.sim.world import draw_scene
from jaql_nav.storage.episode_store import EpisodeStore
from test.support.bags import generate_random_log, write_bag
from test.support.cli import run_cli

EXAMPLE_DIRECTORY = Path(__file__).with_name("released")
FORMAT_1_MODEL = Path(__file__).parents[1] / "models" / "format-1.jaql"

METRIC_KEYS = {"runs", "outcomes", "goal", "contact", "seconds", "drove_into_walkers", "barn_score", "results"}
RESULT_KEYS = {"scene", "outcome", "seconds"}
SUMMARY_KEYS = {"number", "recorded", "mode", "outcome", "steps", "seconds", "metres", "source", "ignored", "remark"}
COMMAND_OPTIONS = {
    "demo": "--seed",
    "teach": "--robot --task --learner --seed",
    "train": "--robot --task --teach --practise --learner --seed",
    "import": "--robot --odom --cmd-vel",
    "evaluate": "--task --scenes --runs --no-lookahead --seed --json",
    "runs": "--drop --json",
    "report": "--output",
    "check": "--robot --gamepad --namespace --scan --odom --cmd-vel --joy --seconds --use-sim-time --output",
}
ROBOT_NODES = ("obstacle_extractor", "goal_memory", "joystick_teacher", "learner", "guard", "keyboard")
SIMULATION_NODES = ("simulator", "gazebo_simulator", "classic_simulator", "gazebo_bridge", "trainer", "frames")


@pytest.fixture(autouse=True)
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_python_example(name):
    """Returns the example's global variables."""
    return runpy.run_path(str(EXAMPLE_DIRECTORY / name))


def run_jaql_commands(name):
    """Run the `jaql` lines of a shell example, with wildcards expanded. Returns the output of each."""
    lines = [shlex.split(line, comments=True) for line in (EXAMPLE_DIRECTORY / name).read_text().splitlines()]
    return [
        run_cli(*(expanded for argument in arguments for expanded in glob.glob(argument) or [argument]))
        for program, *arguments in lines
        if program == "jaql"
    ]


def run_json_command(*arguments):
    return json.loads(run_cli(*arguments, "--json"))


def test_the_navigator_example_runs(capsys):
    run_python_example("navigator_example.py")
    assert capsys.readouterr().out.splitlines() == ["teach goal", "teach goal", "drive goal"]


def test_the_gazebo_world_example_runs(capsys):
    run_python_example("world_example.py")
    assert capsys.readouterr().out.strip().endswith("</sdf>")


def test_the_gymnasium_example_runs():
    variables = run_python_example("gymnasium_example.py")
    assert variables["observation"] in variables["env"].observation_space
    assert (variables["reward"], variables["terminated"], variables["truncated"]) == (0, False, False)


def test_the_profile_example_loads():
    profile = load_profile(EXAMPLE_DIRECTORY / "profile.yaml")
    assert (profile.radius, profile.control_period, profile.laser.min_range) == (0.125, 0.2, 0.12)


def test_the_command_line_example_runs_and_json_output_has_the_documented_keys():
    shutil.copy(EXAMPLE_DIRECTORY / "hall.yaml", ".")
    outputs = run_jaql_commands("cli_commands.txt")
    assert len(outputs) == 5
    assert "1 of 1 reached the goal" in outputs[3]

    summaries = run_json_command("runs", "robot.jaql")
    assert [set(summary) for summary in summaries] == [SUMMARY_KEYS | {"origin", "unused"}] * 2
    assert [(summary["number"], summary["mode"]) for summary in summaries] == [(1, "teach"), (2, "teach")]

    metrics = run_json_command("evaluate", "robot.jaql", "--scenes", "hall.yaml")
    assert set(metrics) == METRIC_KEYS
    assert (metrics["runs"], metrics["outcomes"], metrics["goal"], metrics["contact"]) == (1, {"goal": 1}, 1, 0)
    assert metrics["drove_into_walkers"] == 0
    assert 0 < metrics["barn_score"] <= 0.5
    (result,) = metrics["results"]
    assert set(result) == RESULT_KEYS
    assert (result["scene"], result["outcome"]) == ("hall", "goal")
    assert result["seconds"] == pytest.approx(metrics["seconds"], abs=1e-3)


def test_the_bag_example_imports_and_writes_a_report():
    odometry, commands = generate_random_log()
    write_bag(Path("rosbag2_drive"), {"/odom": odometry, "/cmd_vel": commands})
    assert len(run_jaql_commands("bag_commands.txt")) == 2
    assert [summary["outcome"] for summary in run_json_command("runs", "robot.jaql")] == ["imported"]
    report = Path("robot.html").read_text(encoding="utf-8")
    assert "Delay and response" in report
    assert "<script" not in report


@pytest.mark.parametrize("command", COMMAND_OPTIONS)
def test_every_command_has_its_released_options(command):
    options = {option for parameter in main.commands[command].params for option in parameter.opts}
    assert set(COMMAND_OPTIONS[command].split()) <= options


@pytest.mark.parametrize("module", [*(f"ros/{node}" for node in ROBOT_NODES + SIMULATION_NODES), "bringup/__main__"])
def test_every_executable_module_exists(module):
    assert Path(jaql_nav.__file__).parent.joinpath(f"{module}.py").is_file()  # importing it would need rclpy


@pytest.mark.parametrize(
    ("function", "expected_names"),
    [
        (Navigator, "robot model learner seed lookahead"),
        (Navigator.begin, "self mode goal"),
        (Navigator.step, "self t pose scan stick bumped"),
        (Scan, "ranges angle_min angle_increment range_min range_max"),
        (Dynamics, "delay lag speed_gain turn_gain bias odometry_error"),
        (Lidar, "beams extra_beams first view reach limits missing noise drop_out"),
        (load_profile, "robot"),
        (make_scene, "task profile rng"),
        (SimulatedRobot, "profile scene rng"),
        (ScriptedTeacher, "profile rng"),
    ],
)
def test_the_leading_parameters_have_their_released_names(function, expected_names):
    expected = expected_names.split()
    assert list(inspect.signature(function).parameters)[: len(expected)] == expected


def test_the_simulation_functions_accept_the_documented_arguments():
    assert {"dynamics", "lidar"} <= set(inspect.signature(play).parameters)
    profile = load_profile("burger")
    assert "</sdf>" in world_sdf(profile, draw_scene("room", profile, seed=[0]), "classic")


def test_every_error_is_a_jaql_error():
    assert all(issubclass(error, JaqlError) for error in (ProfileError, ModelError, SceneError, InputError))


def test_a_step_has_the_documented_fields():
    scan = Scan(ranges=[math.inf] * 360, angle_min=0.0, angle_increment=math.tau / 360, range_min=0.1, range_max=8.0)
    navigator = Navigator(robot="burger", model="robot.jaql", learner="hedger", seed=0, lookahead=True)
    navigator.begin(mode="drive", goal=(2.0, 0.0))
    step = navigator.step(t=0.0, pose=(0.0, 0.0, 0.0), scan=scan, stick=None, bumped=False)
    navigator.end()
    navigator.close()
    assert (step.speed, step.turn, step.outcome, step.reason) == (0, 0, "untaught", None)


def test_a_format_1_model_loads_completely_and_drives_without_being_changed():
    path = shutil.copyfile(FORMAT_1_MODEL, "robot.jaql")
    with closing(sqlite3.connect(path)) as connection:
        ((profile_json, learner_name),) = connection.execute("SELECT profile, learner FROM robot")
        run_rows = connection.execute("SELECT number, mode, outcome, goal_x, goal_y, source FROM runs").fetchall()
        step_rows = np.array(connection.execute("SELECT * FROM steps ORDER BY run, step").fetchall())
    assert (len(run_rows), len(step_rows)) == (2, 223)

    Path("stored.json").write_text(profile_json)
    with EpisodeStore(path) as store:
        assert (store.profile, store.learner_name, len(store)) == (load_profile("stored.json"), learner_name, 2)
        for number, *expected in run_rows:
            episode = store.load_episode(number)
            assert [episode.mode, episode.outcome, *episode.goal, episode.source] == expected
            assert np.array_equal(episode.steps.tolist(), step_rows[step_rows[:, 0] == number, 2:])

    assert run_json_command("evaluate", path, "--runs", 2)["goal"] == 1
    assert Path(path).read_bytes() == FORMAT_1_MODEL.read_bytes()
