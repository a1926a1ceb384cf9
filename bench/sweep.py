"""Run measurements through joblib, locally or on a Dask cluster, and cache each result.

    python -m bench.sweep [--driver jaql] [--cases CASE...] [--seeds 5] [--scenes 40] [--jobs 1] [--dask ADDRESS]

The default is `clutter` on every built-in robot. Start Dask's workers in a checkout, with PYTHONPATH=. and
--nthreads 1, because CPU time is measured per process.
"""

import argparse
import hashlib
import json
from contextlib import ExitStack
from pathlib import Path

from joblib import Parallel, delayed, parallel_config

from bench import measure
from bench.cases import CASES
from bench.tables import print_header, print_row

CACHE_DIRECTORY = Path(__file__).with_name(".cache")
TUNED_SETTINGS_PATH = Path(__file__).with_name("tuned.json")


def load_tuning_records():
    return json.loads(TUNED_SETTINGS_PATH.read_text())


def load_tuned_settings(agent_name, objective):
    """Empty for `jaql` and for an untuned baseline, which keep their defaults."""
    records = load_tuning_records()
    return records[agent_name][objective]["settings"] if agent_name in records else {}


def create_sweep_parser(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--jobs", type=int, default=1, help="the number of local processes")
    parser.add_argument("--dask", metavar="ADDRESS", help="a Dask scheduler, whose workers are used instead")
    parser.add_argument("--cache", type=Path, default=CACHE_DIRECTORY, help="the directory of cached results")
    return parser


def run_sweep(function, argument_tuples, options):
    """Returns `function(*arguments)` for each tuple. `options` has the attributes `jobs`, `dask` and `cache`."""
    options.cache.mkdir(parents=True, exist_ok=True)
    paths = [options.cache / _make_cache_filename(function, arguments) for arguments in argument_tuples]
    uncached = {path: arguments for path, arguments in zip(paths, argument_tuples, strict=True) if not path.exists()}
    with ExitStack() as stack:
        if options.dask:
            from distributed import Client

            stack.enter_context(Client(options.dask))
            stack.enter_context(parallel_config("dask"))
        parallel = Parallel(-1 if options.dask else options.jobs, batch_size=1, return_as="generator")
        results = parallel(delayed(function)(*arguments) for arguments in uncached.values())
        for path, result in zip(uncached, results, strict=True):
            path.with_suffix(".part").write_text(json.dumps(result))
            path.with_suffix(".part").replace(path)
    return [json.loads(path.read_text()) for path in paths]


def _make_cache_filename(function, arguments):
    digest = hashlib.sha256(json.dumps(arguments, sort_keys=True).encode()).hexdigest()[:12]
    return "_".join([function.__name__, *map(str, arguments[:3]), digest]) + ".json"


def main():
    parser = create_sweep_parser(__doc__)
    parser.add_argument("--driver", default="jaql", choices=["jaql", "rule", "cloning", "mppi-true", "mppi-nominal"])
    default_cases = [name for name in CASES if name.startswith("clutter-")]
    parser.add_argument("--cases", nargs="+", default=default_cases, choices=CASES, metavar="CASE")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--scenes", type=int, default=40)
    options = parser.parse_args()
    settings, seeds = load_tuned_settings(options.driver, "driving"), range(options.seeds)
    arguments = [(options.driver, case, seed, settings, options.scenes) for case in options.cases for seed in seeds]
    results = iter(run_sweep(measure.evaluate_agent, arguments, options))
    print_header(["Case", f"Goals in {options.scenes} scenes, by seed", "Mean seconds"])
    for case_name in options.cases:
        case_results = [next(results) for _ in seeds]
        goal_counts = ", ".join(str(options.scenes - measure.count_failures([result])) for result in case_results)
        print_row([case_name, goal_counts, f"{measure.compute_mean_duration(case_results):.1f}"])


if __name__ == "__main__":
    main()
