"""Time and memory at the typical size of each input, at ten times that size, at its limit, and over its limit.

    python -m bench.performance.limits

Each case runs in its own process, with resource limits on memory and CPU time. Memory is that process's peak, with a
trained model open. A case fails if it reaches a resource limit, if a valid input is rejected, or if an invalid input
is accepted.
"""

import json
import math
import multiprocessing
import re
import resource
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import yaml

from bench.tables import print_header, print_row
from jaql_nav import JaqlError, Navigator, Scan
from jaql_nav.common.config_loader import MAX_BYTES, MAX_DEPTH, MAX_VALUES
from jaql_nav.common.enums import Mode
from jaql_nav.perception.scan import MAX_BEAMS
from jaql_nav.sim.hardware import Lidar
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.scene import MAX_ROWS, load_scene
from test.support.training import train_navigator

# After a plain fork, a case could reuse memory that this process has freed, and its peak would be understated.
FORKSERVER_CONTEXT = multiprocessing.get_context("forkserver")
FORKSERVER_CONTEXT.set_forkserver_preload(["jaql_nav.navigator"])
MEMORY_LIMIT_MB, CPU_LIMIT_SECONDS = 500, 30
STEP_COUNT = 30
TYPICAL_COUNTS = {"beams": 720, "posts": 300, "walls": 20, "walkers": 3}  # a BARN world has up to 365 posts


def generate_scene_content(**counts):
    """Random obstacles in a 14 m square, the extent of the point map, except in a corridor to the goal."""
    rng, content = np.random.default_rng(0), {"start": [0, 0, 0], "goal": [6, 0]}
    for key, count in counts.items():
        x, y = rng.uniform(-7, 7, count), rng.uniform(1, 7, count) * rng.choice([-1, 1], count)
        columns = [x, y, np.full(count, 0.04)] if key == "posts" else [x, y, x + 1, y]
        content[key] = np.column_stack(columns).round(4).tolist()
    return content


def dump_yaml(content):
    return yaml.dump(content, Dumper=yaml.CSafeDumper, default_flow_style=None)


def drive_in_scene(path, beam_count, navigator):
    """Load a scene and drive in it. The step time excludes the simulator."""
    start_time = time.thread_time()
    scene = load_scene(path)
    load_time, step_times = time.thread_time() - start_time, []
    robot = SimulatedRobot(navigator.profile, scene, np.random.default_rng(0), lidar=Lidar(beams=beam_count))
    navigator.begin(Mode.DRIVE, robot.goal)
    for _ in range(STEP_COUNT):
        scan, start_time = robot.scan(), time.thread_time()
        step = navigator.step(robot.t, robot.odometry, scan)
        step_times.append(time.thread_time() - start_time)
        assert step.outcome is None, step.outcome
        robot.advance((step.speed, step.turn), navigator.profile.control_period)
    return f"loaded in {load_time:.2f} s; median step {1000 * np.median(step_times):.1f} ms"


def load_scene_file(path, navigator):
    load_scene(path)


def process_scan(ranges, navigator):
    navigator.begin(Mode.DRIVE, (6, 0))
    navigator.step(0.0, (0, 0, 0), Scan(ranges, 0.0, math.tau / len(ranges), 0.1, 8.0))


def iterate_valid_cases(directory):
    """Yields each case's name, and a function of a navigator. Each iteration overwrites the previous case's file."""
    limits, path = {"beams": MAX_BEAMS, **MAX_ROWS}, directory / "scene.yaml"
    sizes = {
        "typical": TYPICAL_COUNTS,
        "all at ten times": {key: 10 * count for key, count in TYPICAL_COUNTS.items()},
        **{f"{limit:,} {key}": TYPICAL_COUNTS | {key: limit} for key, limit in limits.items()},
        "all at the limit": limits,
    }
    for name, counts in sizes.items():
        path.write_text(dump_yaml(generate_scene_content(**{key: counts[key] for key in MAX_ROWS})))
        yield name, partial(drive_in_scene, path, counts["beams"])


def iterate_invalid_cases(directory):
    for beam_count in (MAX_BEAMS + 1, 100 * MAX_BEAMS):
        yield f"{beam_count:,} beams", partial(process_scan, [1.0] * beam_count)
    pair_count = MAX_BYTES // 2 - 1  # two-byte items that fit in a file
    for extension, dump in (("yaml", dump_yaml), ("json", json.dumps)):
        texts = {
            f"{limit + 1:,} {key}": dump(generate_scene_content(**{key: limit + 1})) for key, limit in MAX_ROWS.items()
        }
        texts |= {
            "1 MB of posts": dump(generate_scene_content(posts=40_000)),
            f"{MAX_DEPTH + 1} levels": "[" * (MAX_DEPTH + 1) + "]" * (MAX_DEPTH + 1),
            f"{pair_count:,} levels": "[" * pair_count + "]" * pair_count,
            "a maximum-size file of numbers": "[" + ",".join(["0"] * pair_count) + "]",
            "a maximum-size file of mappings": "[" + ",".join(["{}"] * (MAX_BYTES // 3 - 1)) + "]",
            "a maximum-size file of one string": '"' + "x" * (MAX_BYTES - 2) + '"',
            "the maximum value count, but no scene": str([0.5] * (MAX_VALUES - 1)),
        }
        path = directory / f"scene.{extension}"
        for name, text in texts.items():
            path.write_text(text)
            yield f"{name}, {extension}", partial(load_scene_file, path)
    with path.open("wb") as file:
        file.truncate(10**10)  # sparse
    yield "a file of 10 GB", partial(load_scene_file, path)


def _read_memory_mb(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def _run_with_resource_limits(model_path, case, sender):
    navigator = Navigator("burger", model_path)
    resource.setrlimit(resource.RLIMIT_AS, (int(_read_memory_mb("VmSize") + MEMORY_LIMIT_MB) * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_LIMIT_SECONDS,) * 2)
    start_time = time.thread_time()
    try:
        is_rejected, message = False, case(navigator)
    except JaqlError as error:
        is_rejected, message = True, re.sub(r"^scene \S+ ", "", str(error))
    sender.send((is_rejected, [f"{time.thread_time() - start_time:.2f}", f"{_read_memory_mb('VmHWM'):.0f}", message]))


def measure_cases(model_path, cases, expects_rejection):
    """Print a table. Returns the names of the cases that failed."""
    print_header(["Input", "CPU s", "Peak MB", "Result"])
    failed_names = []
    for name, case in cases:
        receiver, sender = FORKSERVER_CONTEXT.Pipe(duplex=False)
        process = FORKSERVER_CONTEXT.Process(target=_run_with_resource_limits, args=(model_path, case, sender))
        process.start()
        process.join()
        is_rejected, cells = None, ["", "", "crashed, or reached a resource limit"]
        if process.exitcode == 0:
            is_rejected, cells = receiver.recv()
        print_row([name, *cells])
        if is_rejected is not expects_rejection:
            failed_names.append(name)
    return failed_names


def main():
    with tempfile.TemporaryDirectory() as directory:
        model_path = Path(directory, "robot.jaql")
        with Navigator("burger", model_path) as navigator:
            train_navigator(navigator)
        print(f"Loading a YAML scene and driving {STEP_COUNT} steps in it. The typical size is {TYPICAL_COUNTS}.\n")
        failed_names = measure_cases(model_path, iterate_valid_cases(Path(directory)), expects_rejection=False)
        print("\nOver the limits.\n")
        failed_names += measure_cases(model_path, iterate_invalid_cases(Path(directory)), expects_rejection=True)
    sys.exit(f"failed: {'; '.join(failed_names)}" if failed_names else None)


if __name__ == "__main__":
    main()
