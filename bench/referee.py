"""Check every acceptance target with the referee, an independent simulator that is not part of this repository.

    python -m bench.referee [--shared ../shared] [--only TEXT] [REFEREE OPTIONS...]

Prints a table, and exits non-zero if a target is missed.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from bench.tables import print_header, print_row

STANDARD_ROBOTS = ("burger", "turtlebot4", "neato", "worn")
BARN_OPTIONS = "--fast --train-on open --teach 10 --practise 10 --seeds 2 --scenes BARN"  # BARN expands to its files
ACCEPTANCE_CASES = [  # the referee's options, robots and targets
    ("--task post", STANDARD_ROBOTS, "goal>=0.99 contact<=0.005 time_ratio<=1.10"),
    ("--task near", (*STANDARD_ROBOTS, "cart"), "goal>=0.99"),
    ("--task clutter", STANDARD_ROBOTS, "goal>=0.99 contact<=0.005 time_ratio<=1.15"),
    ("--task room", STANDARD_ROBOTS, "goal>=0.98 contact<=0.005"),
    ("--task clutter --no-lookahead", STANDARD_ROBOTS, "goal>=0.92"),
    ("--timid --runs 20", STANDARD_ROBOTS, ""),
    ("--timid --practise 10", STANDARD_ROBOTS, "goal>=0.99 time_ratio<=1.10"),
    ("--damage --runs 20", ["turtlebot4"], ""),
    ("--damage --practise 10", ["turtlebot4"], "goal>=0.97 time_ratio<=1.20"),
    (BARN_OPTIONS, ["jackal"], "goal>=0.96 contact<=0.01 score>=0.45"),
    ("--learner hedger --train-on open --task open --teach 10 --practise 30", ["burger"], "goal>=0.95"),
    ("--learner hedger --teach 10 --practise 40", ["burger"], "goal>=0.80"),
]
METRIC_KEYS = (
    "goal",
    "contact",
    "time_ratio",
    "score",
    "training_contacts",
    "robot_seconds",
    "learn_seconds",
    "step_ms_p99",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--only", default="", help="run the cases whose options contain this text")
    options, extra_arguments = parser.parse_known_args()
    referee_path = options.shared / "referee" / "referee.py"
    robots = json.loads(referee_path.with_name("robots.json").read_text())
    barn_paths = sorted((options.shared / "data" / "barn").glob("*.json"))

    print_header(["Options", "Robot", *METRIC_KEYS, "Missed"])
    has_failed = False
    for case_options, robot_names, case_targets in ACCEPTANCE_CASES:
        if options.only not in case_options:
            continue
        arguments = [item for token in case_options.split() for item in (barn_paths if token == "BARN" else [token])]
        for robot_name in robot_names:
            targets = case_targets.split()
            if "hedger" not in arguments:
                max_step_ms = 100 * robots[robot_name]["profile"]["control_period"]  # 10% of the control period
                targets += ["training_contacts<=0", "learn_seconds<=1.5", f"step_ms_p99<={max_step_ms:g}"]
            command = [sys.executable, referee_path, "--robot", robot_name, *arguments, *extra_arguments]
            process = subprocess.run([*command, "--want", *targets], stdout=subprocess.PIPE, text=True)
            missed_targets, brace, remainder = process.stdout.partition("{")
            metrics = json.loads(brace + remainder)
            cells = [f"{metrics[key]:g}" if key in metrics else "" for key in METRIC_KEYS]
            print_row([f"`{case_options}`", robot_name, *cells, missed_targets.removeprefix("missed").strip()])
            has_failed |= bool(process.returncode)
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
