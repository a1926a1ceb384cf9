"""Measure `jaql import`: the policy that a bag trains, and how import time and memory scale.

python -m bench.performance.bag_import taught [SEEDS [EPISODES]]   the goal rate on `post` after 60 s of random driving
python -m bench.performance.bag_import scaling                     time against length, memory against skipped messages
python -m bench.performance.bag_import real BAG                    a Burger's learned response, and its held-out error
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from jaql_nav.bags.importer import BagImport
from jaql_nav.bags.reader import read_bag
from jaql_nav.common.enums import LearnerName
from jaql_nav.profile import load_profile
from jaql_nav.storage.episode_store import EpisodeStore
from test.support.bags import compute_held_out_errors, generate_random_log, write_bag
from test.support.cli import run_cli


def generate_topics(duration, seed=0):
    return dict(zip(("/odom", "/cmd_vel"), generate_random_log(duration, seed=seed), strict=True))


def measure_goal_rate(directory, seed_count=5, episode_count=40):
    goal_rates = []
    for seed in range(int(seed_count)):
        model = directory / f"{seed}.jaql"
        run_cli("import", model, write_bag(directory / str(seed), generate_topics(60, seed)), "--robot", "burger")
        metrics = json.loads(run_cli("evaluate", model, "--runs", episode_count, "--seed", seed, "--json"))
        goal_rates.append(metrics["goal"])
        print(f"bag {seed}: {metrics['outcomes']}", flush=True)
    print(f"Reached the goal in {np.mean(goal_rates):.1%} of {int(seed_count) * int(episode_count)} episodes")


def measure_scaling(directory):
    short_log, long_log, profile = generate_topics(60), generate_topics(600), load_profile("burger")

    def measure_cpu_time(bag_path):
        """Seconds to read, filter and store. Interpreter startup and learning are excluded."""
        start_time = time.process_time()
        with EpisodeStore.open_for_robot(directory / "timed.jaql", profile, LearnerName.JAQL) as store:
            store.add_episodes(*BagImport(read_bag(bag_path), bag_path, profile).episodes)
        return time.process_time() - start_time

    for bag_format in ("ros1", "sqlite3", "mcap"):
        short_bag = write_bag(directory / f"{bag_format}-1", short_log, bag_format)
        long_bag = write_bag(directory / f"{bag_format}-10", long_log, bag_format)
        short_time, long_time = (min(measure_cpu_time(path) for _ in range(2)) for path in (short_bag, long_bag))
        ratio = long_time / short_time
        print(f"{bag_format}: 1 minute in {short_time:.2f} s, 10 minutes in {long_time:.2f} s, {ratio:.1f} times")
        for count in (5000, 50_000):
            path = directory / f"{bag_format}-{count}"
            path = write_bag(path, short_log, bag_format, vendor_message_count=count, vendor_message_size=2000)
            print(
                f"  with {count} skipped messages of 2 kB: {measure_peak_memory(path):.0f} MB at the peak", flush=True
            )


def measure_peak_memory(bag_path):
    """Megabytes, of a new process that reads the bag. Linux's VmHWM, unlike ru_maxrss, is not inherited."""
    code = (
        "import sys, pathlib; from jaql_nav.bags.reader import read_bag; read_bag(pathlib.Path(sys.argv[1]));"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    return int(subprocess.check_output([sys.executable, "-c", code, bag_path])) / 1024


def measure_held_out_error(directory, bag_path):
    print(run_cli("import", directory / "real.jaql", bag_path, "--robot", "burger"))
    with EpisodeStore(directory / "real.jaql") as store:
        longest_episode = max(store.iterate_newest_first(), key=lambda episode: len(episode.steps))
        errors = compute_held_out_errors(longest_episode, store.profile)
    for name, (distance, angle) in zip(("the learned dynamics", "the commands alone"), errors, strict=True):
        print(f"One second ahead, by {name}: {1000 * distance:.1f} mm and {1000 * angle:.1f} mrad")


BENCHMARKS = {"taught": measure_goal_rate, "scaling": measure_scaling, "real": measure_held_out_error}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in BENCHMARKS:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary_directory:
        BENCHMARKS[sys.argv[1]](Path(temporary_directory), *sys.argv[2:])
