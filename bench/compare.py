"""Compare `jaql` with the baselines on the same scenes. Prints the ratios last, and exits non-zero if one is missed.

    python -m bench.compare [--quick] [--only PART...]

A value is the median over seeds, with the minimum and maximum in brackets.
"""

import sys
from typing import NamedTuple

import numpy as np

from bench import measure
from bench.cases import HARD_CASES, PLANNING_CASES
from bench.sweep import create_sweep_parser, load_tuned_settings, run_sweep
from bench.tables import print_table

SAC_AGENTS = ("sac-shaped", "sac-hindsight", "sac-demonstrated")
SAC_BUDGET, CLASSICAL_BUDGET = 500, 2000  # seconds of driving
COST_KEYS = ("driving", "cpu")  # in results of `measure_learning_cost`


class Ratio(NamedTuple):
    name: str
    value: float
    target: float
    is_precondition_met: bool = True  # any further condition of the target

    @property
    def is_met(self):
        return self.value >= self.target and self.is_precondition_met


def _format_median_and_range(values):
    minimum, median, maximum = (f"{float(f'{value:.3g}'):g}" for value in np.percentile(values, [0, 50, 100]))
    return f"{median} ({minimum} to {maximum})"


def _format_learning_cost(results, cost_key):
    """A seed that did not converge counts with its whole budget."""
    unconverged_count = sum(not result["has_converged"] for result in results)
    text = _format_median_and_range([result[cost_key] for result in results])
    return f"{text}; {unconverged_count} did not converge" if unconverged_count else text


def _compute_median_cost(results, cost_key):
    return np.median([result[cost_key] for result in results])


def _sweep_learning_cost(agent_name, case_name, cost_key, budget, options):
    """With the settings that were tuned for `cost_key`."""
    settings = load_tuned_settings(agent_name, f"{case_name} {cost_key}")
    arguments = [(agent_name, case_name, seed, settings, budget) for seed in options.seeds]
    return run_sweep(measure.measure_learning_cost, arguments, options)


def _load_configurations(*agent_names):
    return {name: (name, load_tuned_settings(name, "driving")) for name in agent_names}


def _report_failures(configurations, case_names, options):
    """Print a table of failures and durations. Returns the failure counts by configuration label and case."""
    failure_counts, rows = {label: {} for label in configurations}, []
    for case_name in case_names:
        rows.append([f"`{case_name}`"])
        for label, (agent_name, settings) in configurations.items():
            arguments = [(agent_name, case_name, seed, settings, options.scene_count) for seed in options.seeds]
            results = run_sweep(measure.evaluate_agent, arguments, options)
            counts = [measure.count_failures([result]) for result in results]
            failure_counts[label][case_name] = sum(counts)
            count_range = f" ({min(counts)} to {max(counts)})" if sum(counts) else ""
            rows[-1].append(f"{sum(counts)}{count_range}, {measure.compute_mean_duration(results):.1f} s")
    episode_count = len(options.seeds) * options.scene_count
    print_table([f"Failures in {episode_count} episodes, and mean duration", *configurations], rows)
    return failure_counts


def compare_learning_cost(options):
    """Driving time and CPU time until 95% success on new scenes, compared with SAC."""
    ratios = []
    for case_name in ("post",) if options.quick else ("post", "clutter"):
        arguments = [("jaql", case_name, seed) for seed in options.seeds]
        truncated = run_sweep(measure.measure_truncated_learning_cost, arguments, options)
        complete = _sweep_learning_cost("jaql", case_name, "driving", SAC_BUDGET, options)
        by_agent = {
            "jaql": dict.fromkeys(COST_KEYS, truncated),
            "jaql, whole episodes": dict.fromkeys(COST_KEYS, complete),
        }
        for name in SAC_AGENTS:
            by_agent[name] = {key: _sweep_learning_cost(name, case_name, key, SAC_BUDGET, options) for key in COST_KEYS}
        rows = [[name, *(_format_learning_cost(by_agent[name][key], key) for key in COST_KEYS)] for name in by_agent]
        print_table([f"To 95% on `{case_name}`", "Seconds of driving", "Seconds of CPU"], rows)

        sac_results = [results for name in SAC_AGENTS for results in by_agent[name].values()]
        for cost_key, title, target in (("driving", "Driving", 20), ("cpu", "CPU", 5)):
            best_sac_cost = min(_compute_median_cost(results, cost_key) for results in sac_results)
            for suffix, results in (("", truncated), (", whole episodes", complete)):
                value = best_sac_cost / _compute_median_cost(results, cost_key)
                has_converged = all(result["has_converged"] for result in results)
                name = f"{title} on `{case_name}`, best SAC over jaql{suffix}"
                ratios.append(Ratio(name, value, target, has_converged))
    return ratios


def compare_classical_algorithms(options):
    rows = []
    for name in ("tabular", "fuzzy", "advantage"):
        results = _sweep_learning_cost(name, "post", "driving", CLASSICAL_BUDGET, options)
        rows.append([name, *(_format_learning_cost(results, key) for key in COST_KEYS)])
    print_table(["To 95% on `post`", "Seconds of driving", "Seconds of CPU"], rows)
    return []


def compare_planners(options):
    """Failures, duration and decision time, compared with MPPI."""
    configurations = _load_configurations("jaql", "mppi-true", "mppi-nominal")
    failure_counts = _report_failures(configurations, PLANNING_CASES[:1] if options.quick else PLANNING_CASES, options)
    configurations["jaql, no look-ahead"] = ("jaql", {"lookahead": False})
    configurations |= _load_configurations("rule", "cloning")
    configurations["sac-shaped"] = ("sac-shaped", load_tuned_settings("sac-shaped", "clutter driving") | {"hold": 1})
    arguments = [("clutter", seed, 3, list(configurations.values())) for seed in options.seeds]
    results = run_sweep(measure.measure_decision_time, arguments, options)
    times_ms = dict(zip(configurations, np.transpose(results, (1, 2, 0)), strict=True))  # each is (2, seed count)
    rows = [[label, *map(_format_median_and_range, times)] for label, times in times_ms.items()]
    print_table(["Milliseconds on `clutter`", "Scan to command", "Action selection"], rows)
    is_as_reliable = sum(failure_counts["jaql"].values()) <= sum(failure_counts["mppi-true"].values())
    value = np.median(times_ms["mppi-true"][0] / times_ms["jaql"][0])
    return [Ratio("Decision time, MPPI over jaql", value, 2, is_as_reliable)]


def compare_simple_baselines(options):
    """Failures, compared with behaviour cloning and the steering rule."""
    configurations = _load_configurations("jaql", "cloning", "rule")
    failure_counts = _report_failures(configurations, HARD_CASES if options.quick else ("post", *HARD_CASES), options)
    if not options.quick:
        _report_failures({"jaql, before practice": ("jaql", {"skips_practice": True})}, ("timid", "damaged"), options)
    totals = {name: sum(failure_counts[name][case_name] for case_name in HARD_CASES) for name in configurations}
    divisor = max(totals["jaql"], 1)  # understates the ratio if jaql has no failures
    return [
        Ratio(f"Failures, {name} over jaql ({totals[name]} and {totals['jaql']})", totals[name] / divisor, 10)
        for name in ("cloning", "rule")
    ]


COMPARISONS = {  # by the values of --only
    "learning": compare_learning_cost,
    "classic": compare_classical_algorithms,
    "planning": compare_planners,
    "sceptics": compare_simple_baselines,
}


def main():
    parser = create_sweep_parser(__doc__)
    parser.add_argument("--quick", action="store_true", help="three seeds, fewer cases, and no classical algorithms")
    parser.add_argument("--only", nargs="+", choices=COMPARISONS)
    options = parser.parse_args()
    options.seeds, options.scene_count = range(3 if options.quick else 5), 20
    names = options.only or [name for name in COMPARISONS if name != "classic" or not options.quick]
    ratios = [ratio for name in names for ratio in COMPARISONS[name](options)]
    rows = [[ratio.name, f"{ratio.value:.2f}", ratio.target, "met" if ratio.is_met else "MISSED"] for ratio in ratios]
    print_table(["Ratio", "Measured", "Target", ""], rows)
    sys.exit(not all(ratio.is_met for ratio in ratios))


if __name__ == "__main__":
    main()
