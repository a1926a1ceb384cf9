"""Teach one faulty episode after two good ones. Measure the effect on the policy, and whether `jaql runs` flags it.

    python -m bench.reliability.fault_injection [--seeds 5] [--runs 10] [--robot turtlebot4]

The faulty episode is the newest, which has the greatest weight. Evaluation is on `clutter`.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np

from bench.tables import print_header, print_row
from jaql_nav import Navigator
from jaql_nav.common.enums import Outcome
from jaql_nav.evaluation.episode_diagnostics import diagnose_episodes
from jaql_nav.evaluation.schedule import build_evaluation_schedule, build_training_schedule
from jaql_nav.sim.play import play
from test.support.fault_injection import FAULTS, record_faulty_episode

GOOD_EPISODE_COUNT = 2
FAULTY_EPISODE_NUMBER = GOOD_EPISODE_COUNT + 1


def run_trial(directory, robot, fault, seed, episode_count):
    """Returns the goal count, the mean duration, whether the fault was flagged, and the count of false positives."""
    good_model_path = directory / f"{seed}.jaql"
    if not good_model_path.exists():
        with Navigator(robot, good_model_path) as navigator:
            for spec in build_training_schedule(GOOD_EPISODE_COUNT, 0, validation_count=0, seed=seed):
                play(navigator, spec, "post")
    with Navigator(robot, shutil.copy(good_model_path, directory / "faulty.jaql")) as navigator:
        if fault:
            record_faulty_episode(navigator, fault, seed)
        results = [play(navigator, spec, "clutter") for spec in build_evaluation_schedule(episode_count, seed)]
        store = navigator.episode.updater.store
        numbered_episodes = zip(range(len(store), 0, -1), store.iterate_newest_first(), strict=True)
        flagged = diagnose_episodes(numbered_episodes, store.profile, store.learner_name).fault_descriptions.keys()
    durations = [result.duration for result in results if result.outcome == Outcome.GOAL]
    false_positive_count = len(flagged - {FAULTY_EPISODE_NUMBER})
    return len(durations), np.mean(durations or np.nan), FAULTY_EPISODE_NUMBER in flagged, false_positive_count


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--runs", dest="episode_count", type=int, default=10)
    parser.add_argument("--robot", default="turtlebot4")
    options = parser.parse_args()
    seeds, episode_count = range(options.seeds), options.episode_count
    print_header(["Fault", f"Goals in {len(seeds) * episode_count}", "Seconds", "Flagged", "False positives"])
    with tempfile.TemporaryDirectory() as directory:
        for fault in (None, *FAULTS):
            trials = [run_trial(Path(directory), options.robot, fault, seed, episode_count) for seed in seeds]
            goal_count, duration_sum, flagged_count, false_positive_count = np.sum(trials, axis=0)
            name = fault.__name__.removeprefix("inject_") if fault else "none"
            mean_duration = duration_sum / len(seeds)
            print_row([name, int(goal_count), f"{mean_duration:.1f}", int(flagged_count), int(false_positive_count)])


if __name__ == "__main__":
    main()
