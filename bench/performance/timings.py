"""Time each command with 2 and 1,000 stored episodes, and a step and scan-to-cmd_vel latency with 360 and 4,000 beams.

    python -m bench.performance.timings [commands] [teaching] [check] [steps] [ros]

It needs the environment of `make test`. On a loaded machine, only the CPU times are reliable.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from bisect import bisect
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np

from bench.instrumentation import TimedPipeline
from bench.tables import print_header, print_row
from jaql_nav import Navigator
from jaql_nav.common.enums import EpisodeState, Mode
from jaql_nav.common.messages import CommandRequest
from jaql_nav.evaluation.schedule import build_evaluation_schedule
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.messages import decode_key_values
from jaql_nav.sim.hardware import Lidar
from jaql_nav.sim.play import play
from jaql_nav.sim.scene import Scene
from jaql_nav.storage.episode_store import EpisodeStore
from test.support.bags import generate_random_log, write_bag
from test.support.robot_harness import RobotHarness, train_model

ROBOT, EPISODE_COUNTS, BEAM_COUNTS = "burger", (2, 1000), (360, 4000)
LATENCY_SAMPLE_COUNT = 150  # control periods
COMMANDS = [
    "--help",
    "runs MODEL",
    "runs MODEL --drop 1",
    "evaluate MODEL --runs 1",
    "train MODEL --teach 1 --practise 0",
    "import MODEL ../minute",
    "report MODEL --output report.html",
]
FIRST_FRAME_PROGRAM = "import os, pygame, jaql_nav.cli; pygame.display.flip = lambda: os._exit(0); jaql_nav.cli.main()"
# Every beam has a return, and the robot drives for 30 s without arriving.
CORRIDOR_SCENE = Scene(
    (0.0, 0.0, 0.0),
    (9.0, 0.0),
    np.array([(x, 0.45 * (-1) ** x, 0.038) for x in range(1, 8)]),
    np.array([(-1, -2, 10, -2), (10, -2, 10, 2), (10, 2, -1, 2), (-1, 2, -1, -2)], float),
)


def measure_commands(directory):
    write_bag(directory / "minute", dict(zip(("/odom", "/cmd_vel"), generate_random_log(60), strict=True)))
    model_paths = [_get_or_create_model(directory, count) for count in EPISODE_COUNTS]
    print_header(["CPU s, wall s: best of two", *(f"{count:,} episodes" for count in EPISODE_COUNTS)])
    for command in COMMANDS:
        best_times = [np.min([_time_command(command, path) for _ in range(2)], axis=0) for path in model_paths]
        print_row([f"`jaql {command}`", *(f"{cpu:.2f}, {wall:.2f}" for cpu, wall in best_times)])
    print_row(["`jaql demo`", "{:.2f}, {:.2f}".format(*_time_command("demo", model_paths[0])), ""])


def measure_window_startup(directory):
    for episode_count in EPISODE_COUNTS:
        model_path = shutil.copy(_get_or_create_model(directory, episode_count), directory / "window.jaql")
        command, start_time = [sys.executable, "-c", FIRST_FRAME_PROGRAM, "teach", model_path], time.monotonic()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | {"SDL_VIDEODRIVER": "dummy"})
        elapsed_time = time.monotonic() - start_time
        print(f"With {episode_count:,} episodes, `jaql teach` draws its first frame after {elapsed_time:.1f} s")


def measure_check(directory):
    with RobotHarness(directory, ROBOT) as harness:
        start_time = time.monotonic()
        harness.start_process("check", [sys.executable, "-m", "jaql_nav", "check", "--robot", ROBOT])
        harness.wait_for_exit("check")
        print(f"`jaql check` samples for 5 s, and exits after {time.monotonic() - start_time:.1f} s")


def measure_steps(directory):
    print_header(["Episodes", "Beams", "Opening, CPU s", "`Navigator.step`, CPU ms: median, 99th percentile"])
    for episode_count, beam_count in product(EPISODE_COUNTS, BEAM_COUNTS):
        model_path, start_time = _get_or_create_model(directory, episode_count), time.process_time()
        with Navigator(ROBOT, model_path) as navigator:
            open_time, timed_pipeline = time.process_time() - start_time, TimedPipeline(navigator)
            play(timed_pipeline, build_evaluation_schedule(1)[0], CORRIDOR_SCENE, lidar=Lidar(beam_count))
        percentiles = _format_percentiles(timed_pipeline.step_timer.durations_ms)
        print_row([f"{episode_count:,}", f"{beam_count:,}", f"{open_time:.2f}", percentiles])


def measure_ros_latency(directory):
    """The guard node acts on a scan immediately. The learner node uses it in its next control period."""
    titles = ["Scan to filtered `cmd_vel`", "To obstacles", "To planned `cmd_vel`", "CPU per period"]
    print_header(["Episodes", "Beams", *titles])
    for episode_count, beam_count in product(EPISODE_COUNTS, BEAM_COUNTS):
        with (
            tempfile.TemporaryDirectory() as working_directory,
            RobotHarness(Path(working_directory), ROBOT, patience=2.0) as harness,
        ):
            shutil.copy(_get_or_create_model(directory, episode_count), harness.model_path)
            print_row([f"{episode_count:,}", f"{beam_count:,}", *_sample_latencies(harness, beam_count)])


def _get_or_create_model(directory, episode_count):
    """The path of a model that has two taught episodes, repeated up to `episode_count`."""
    path = directory / f"{episode_count}.jaql"
    if not path.exists():
        train_model(ROBOT, path)
        with EpisodeStore(path) as store:
            store.add_episodes(*islice(cycle(list(store.iterate_newest_first())), episode_count - len(store)))
    return path


def _time_command(command, model_path):
    """CPU and wall-clock seconds, on a copy of the model."""
    with tempfile.TemporaryDirectory(dir=model_path.parent) as working_directory:
        shutil.copy(model_path, Path(working_directory, "MODEL"))
        start_cpu, start_time = _get_children_cpu_time(), time.monotonic()
        arguments = [sys.executable, "-m", "jaql_nav", *command.split()]
        subprocess.run(arguments, cwd=working_directory, check=True, stdout=subprocess.DEVNULL)
        return _get_children_cpu_time() - start_cpu, time.monotonic() - start_time


def _sample_latencies(harness, beam_count):
    """Table cells in milliseconds: the percentiles of three latencies, and the five nodes' CPU time per period."""
    robot, clock_offset = harness.prepare_nodes().robot, time.time() - time.monotonic()
    scan_and_obstacle_times, request_times = [], []
    robot.set_scene(lidar=Lidar(beam_count))
    robot.simulation.scene = CORRIDOR_SCENE
    harness.start_episode(Mode.DRIVE, CORRIDOR_SCENE.goal)
    harness.create_subscription(
        topics.OBSTACLES, lambda _: scan_and_obstacle_times.append((robot.publish_times["scan"], time.monotonic()))
    )
    harness.create_subscription(
        topics.COMMAND_REQUEST,
        lambda message: request_times.append(decode_key_values(CommandRequest, message).t - clock_offset),
    )
    start_cpu = _read_node_cpu_time(harness)
    harness.wait_until(lambda: len(request_times) >= LATENCY_SAMPLE_COUNT, f"{LATENCY_SAMPLE_COUNT} control periods")
    cpu_per_period = (_read_node_cpu_time(harness) - start_cpu) / len(request_times)
    assert harness.status.state == EpisodeState.RUNNING, harness.status

    command_times, latencies = [t for t, _ in robot.received_commands], []
    for scan_time, obstacle_time in scan_and_obstacle_times[:-5]:  # the last scans may have no command yet
        request_time = request_times[bisect(request_times, obstacle_time)]
        filtered_time, planned_time = (command_times[bisect(command_times, t)] for t in (scan_time, request_time))
        latencies.append(np.subtract((filtered_time, obstacle_time, planned_time), scan_time))
    return [*map(_format_percentiles, 1000 * np.transpose(latencies)), f"{1000 * cpu_per_period:.0f}"]


def _get_children_cpu_time():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _read_node_cpu_time(harness):
    """The total of utime and stime over the harness's processes, in seconds."""
    clock_ticks = 0
    for process in harness.processes.values():
        fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
        clock_ticks += int(fields[11]) + int(fields[12])
    return clock_ticks / os.sysconf("SC_CLK_TCK")


def _format_percentiles(values):
    """The median and the 99th percentile."""
    return "{:.1f}, {:.1f}".format(*np.percentile(values, [50, 99]))


MEASUREMENTS = {
    "commands": measure_commands,
    "teaching": measure_window_startup,
    "check": measure_check,
    "steps": measure_steps,
    "ros": measure_ros_latency,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(MEASUREMENTS), help=", ".join(MEASUREMENTS))
    with tempfile.TemporaryDirectory() as directory:
        for name in parser.parse_args().parts:
            MEASUREMENTS[name](Path(directory))
            print()


if __name__ == "__main__":
    main()
