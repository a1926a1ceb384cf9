"""Check that memory, step time and success rate stay constant during long use.

    python -m bench.reliability.soak runs [10000]    practise these episodes in one model, in the built-in simulator
    python -m bench.reliability.soak nodes [60]      practise through the five nodes for these minutes, in real time

`nodes` needs the environment of `make test`.
"""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from bench.instrumentation import TimedPipeline
from bench.tables import print_header, print_row
from jaql_nav import Navigator
from jaql_nav.common.enums import Mode, Outcome
from jaql_nav.evaluation.schedule import build_evaluation_schedule, build_training_schedule
from jaql_nav.sim.play import play

EVALUATION_COUNT = 40  # episodes after each batch
BATCH_COUNT, INTERVAL_COUNT = 10, 6  # table rows of `runs` and of `nodes`
STANDSTILL_SPEED = 0.001  # m/s
# Its episodes are a third as long as the Burger's, so that ten thousand take under an hour.
FAST_PROFILE = """
{radius: 0.125, speed: 0.45, max_turn_rate: 2.0, control_period: 0.2, goal_radius: 0.2, stop_time: 0.6, laser: {}}
"""


def read_resident_mb(pid="self"):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def soak_navigator(directory, episode_count=10_000):
    profile_path, model_path = directory / "fast.yaml", directory / "soak.jaql"
    profile_path.write_text(FAST_PROFILE)
    schedule = build_training_schedule(2, episode_count - 2, validation_count=0)
    batch_size = episode_count // BATCH_COUNT
    evaluation_title = f"`clutter`: goals in {EVALUATION_COUNT}, seconds"
    print_header(["Episodes", "Goals in practice", evaluation_title, "MB", "Step, ms", "Learning, ms"])
    with Navigator(profile_path, model_path) as navigator:
        for end_index in range(batch_size, episode_count + 1, batch_size):
            timed_pipeline, batch = TimedPipeline(navigator), schedule[end_index - batch_size : end_index]
            goal_count = sum(play(timed_pipeline, spec, "post").outcome == Outcome.GOAL for spec in batch)
            costs = [
                f"{read_resident_mb():.0f}",
                f"{np.median(timed_pipeline.step_timer.durations_ms):.2f}",
                f"{np.median(timed_pipeline.end_timer.durations_ms):.0f}",
            ]
            results = [play(navigator, spec, "clutter") for spec in build_evaluation_schedule(EVALUATION_COUNT)]
            durations = [result.duration for result in results if result.outcome == Outcome.GOAL]
            print_row([f"{end_index:,}", f"{goal_count:,}", f"{len(durations)}, {np.mean(durations):.1f}", *costs])
    program = f"from jaql_nav import Navigator; Navigator({str(profile_path)!r}, {str(model_path)!r})"
    start_time = time.monotonic()
    subprocess.run([sys.executable, "-c", program], check=True)
    print(f"A new process opens its {model_path.stat().st_size / 1e6:.0f} MB in {time.monotonic() - start_time:.1f} s")


def soak_nodes(directory, duration_minutes=60):
    from test.support.robot_harness import RobotHarness, train_model  # imports rclpy

    rng = np.random.default_rng(0)
    with RobotHarness(directory, "burger") as harness:
        train_model("burger", harness.model_path)
        robot, start_time = harness.prepare_nodes().robot, time.monotonic()
        print_header(["Minutes", "Outcomes", "Contacts", *(f"`{name}`, MB" for name in harness.processes)])
        for end_time in np.linspace(0, 60 * duration_minutes, INTERVAL_COUNT + 1)[1:]:
            outcomes, contact_count = Counter(), 0
            while time.monotonic() - start_time < end_time:
                goal = rng.uniform(2, 3) * np.exp(1j * rng.uniform(-math.pi, math.pi))
                robot.set_scene(posts=[(goal.real / 2, goal.imag / 2)])
                harness.start_episode(Mode.PRACTISE, (goal.real, goal.imag))
                outcomes[harness.wait_for_outcome()] += 1
                harness.wait_until(lambda: abs(robot.simulation.velocity.speed) < STANDSTILL_SPEED, "standstill")
                contact_count += len(robot.simulation.contacts)
            memory_cells = [f"{read_resident_mb(process.pid):.0f}" for process in harness.processes.values()]
            print_row([f"{end_time / 60:g}", dict(outcomes), contact_count, *memory_cells])
        print(f"The model has {harness.status.stored_count} episodes")


def main(name, *arguments):
    with tempfile.TemporaryDirectory() as directory:
        {"runs": soak_navigator, "nodes": soak_nodes}[name](Path(directory), *map(int, arguments))


if __name__ == "__main__":
    main(*sys.argv[1:])
