"""Check footprints, reversing, cars and goal poses in an independent simulator that is not part of this repository.

    python -m bench.acceptance [--shared ../shared] [--only TEXT] [--distance-score] [EVALUATOR OPTIONS...]

Prints a table, and exits non-zero if a target is missed. The evaluator needs Numba.
"""

import argparse
import io
import json
import runpy
import sys
from contextlib import ExitStack, redirect_stdout, suppress
from pathlib import Path
from unittest.mock import patch

from bench.distance_score import make_distance_heuristic_patches
from bench.tables import print_header, print_row

DISCS, POLYGONS = ("burger", "turtlebot4", "delivery"), ("jackal", "tug", "car")
COMMON_TARGETS = "contact<=0 missed<=0 limited<=0.03"
CLUTTER_TARGETS = "goal>=0.99 turn_variation<=0.8"
UNTIL_READY = "clutter --until-ready --practice-runs 0"
CASES = [  # the evaluator's arguments, robots and targets
    ("open", DISCS + POLYGONS, "goal>=0.99"),
    ("pose", DISCS + POLYGONS, "goal>=0.99"),
    ("clutter", ("burger", "turtlebot4", "jackal"), CLUTTER_TARGETS),
    ("clutter", ("delivery",), f"{CLUTTER_TARGETS} time_ratio<=1.2"),
    ("clutter", ("tug", "car"), f"{CLUTTER_TARGETS} time_ratio<=1.6"),
    ("doorway", POLYGONS, "goal>=0.97"),
    ("bay", POLYGONS, "goal>=0.97"),
    ("dead_end", ("tug", "car"), "goal>=0.98"),
    ("barn BARN", ("jackal",), "goal>=0.99 score>=0.495"),  # BARN expands to its files
    (UNTIL_READY, DISCS, "goal>=0.98 teach_seconds<=10"),
    (UNTIL_READY, POLYGONS, "goal>=0.98 teach_seconds<=25"),
]
METRIC_KEYS = ["runs", "goal", "contact", "missed", "time_ratio", "score", "turn_variation", "limited", "teach_seconds"]
METRIC_KEYS += ["step_ms_mean", "step_ms_p99"]


def run_evaluator(path, arguments, uses_distance_score):
    """Returns the missed targets as text, and the metrics."""
    output = io.StringIO()
    with ExitStack() as stack, redirect_stdout(output), suppress(SystemExit):
        patches = [
            patch.object(sys, "argv", [str(path), *arguments]),
            patch.object(sys, "path", [str(path.parent), *sys.path]),
        ]
        for patcher in patches + (make_distance_heuristic_patches() if uses_distance_score else []):
            stack.enter_context(patcher)
        runpy.run_path(str(path), run_name="__main__")
    missed_targets, brace, remainder = output.getvalue().partition("{")
    return missed_targets.removeprefix("not met:").strip(), json.loads(brace + remainder)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument(
        "--only", nargs="*", default=[""], help="run the rows whose 'ROBOT ARGUMENTS' contain any of these"
    )
    parser.add_argument("--distance-score", action="store_true", help="replace the learned values with a distance")
    options, extra_arguments = parser.parse_known_args()
    barn_paths = sorted(map(str, (options.shared / "data" / "barn").glob("*.json")))

    print_header(["Robot", "Arguments", *METRIC_KEYS, "Missed"])
    has_failed = False
    for case_arguments, robots, targets in CASES:
        arguments = [item for token in case_arguments.split() for item in (barn_paths if token == "BARN" else [token])]
        for robot in robots:
            if any(text in f"{robot} {case_arguments}" for text in options.only):
                command = [robot, *arguments, *extra_arguments, "--require", *f"{targets} {COMMON_TARGETS}".split()]
                missed, metrics = run_evaluator(
                    options.shared / "acceptance" / "evaluate.py", command, options.distance_score
                )
                cells = [f"{metrics[key]:g}" if key in metrics else "" for key in METRIC_KEYS]
                print_row([robot, f"`{case_arguments}`", *cells, missed])
                has_failed |= bool(missed)
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
