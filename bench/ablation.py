"""Remove one component of `jaql` at a time, and evaluate it after teaching two episodes on `post`.

    python -m bench.ablation [--seeds 3] [--runs 20]

Each cell has the success rate, and the ratio of the durations to those of the full learner on the same scenes.
"""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np

from bench.cases import TURTLEBOT4, WIDE_TURNING
from bench.distance_score import make_distance_heuristic_patches
from bench.tables import print_header, print_row
from jaql_nav import Navigator
from jaql_nav.common.enums import LearnerName, Outcome
from jaql_nav.evaluation.schedule import build_evaluation_schedule, build_training_schedule
from jaql_nav.learning import transitions
from jaql_nav.sim.hardware import Dynamics
from jaql_nav.sim.play import play

CASES = {  # the profile, dynamics and evaluation task
    "`clutter`": (TURTLEBOT4, None, "clutter"),
    "`clutter`, 0.6 s of delay": (TURTLEBOT4, Dynamics(delay=0.6), "clutter"),
    "`trap`": (TURTLEBOT4, None, "trap"),
    "`near`, wide turns": (WIDE_TURNING, None, "near"),
    "`room`, wide turns": (WIDE_TURNING, None, "room"),
}


def make_zero_delay_patches():
    return [patch.object(transitions, "DELAYS", np.zeros(1))]


VARIANTS = {  # the options of `Navigator`, and a function that returns patches. The first variant is the reference.
    "Full learner": ({}, None),
    "Without replay (`hedger`)": ({"learner": LearnerName.HEDGER}, None),
    "Without the learned delay": ({}, make_zero_delay_patches),
    "Without look-ahead": ({"lookahead": False}, None),
    "Distance for the learned values": ({}, make_distance_heuristic_patches),
    "Distance, without look-ahead": ({"lookahead": False}, make_distance_heuristic_patches),
}


def measure_durations(case, variant, seed, episode_count):
    """Seconds for each evaluation episode, or NaN if it did not reach the goal."""
    (profile, dynamics, task), (navigator_options, make_patches) = case, variant
    with ExitStack() as stack:
        for patcher in make_patches() if make_patches else []:
            stack.enter_context(patcher)
        model_path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "model.jaql")
        navigator = stack.enter_context(Navigator(profile, model_path, seed=seed, **navigator_options))
        for spec in build_training_schedule(teach_count=2, practise_count=0, validation_count=0, seed=seed):
            play(navigator, spec, "post", dynamics)
        results = [play(navigator, spec, task, dynamics) for spec in build_evaluation_schedule(episode_count, seed)]
    return [result.duration if result.outcome == Outcome.GOAL else np.nan for result in results]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--runs", dest="episode_count", type=int, default=20)
    options = parser.parse_args()
    print_header(["", *CASES])
    seeds, references = range(options.seeds), {}
    for variant_name, variant in VARIANTS.items():
        cells = []
        for case_name, case in CASES.items():
            durations = np.ravel([measure_durations(case, variant, seed, options.episode_count) for seed in seeds])
            reference = references.setdefault(case_name, durations)
            is_paired = np.isfinite(durations) & np.isfinite(reference)
            ratio = f", {durations[is_paired].sum() / reference[is_paired].sum():.2f}" if is_paired.any() else ""
            cells.append(f"{np.isfinite(durations).mean():.0%}{ratio}")
        print_row([variant_name, *cells])


if __name__ == "__main__":
    main()
