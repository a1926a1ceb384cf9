"""Tune the baselines by random search, and write the selected settings and the search's cost to tuned.json.

    python -m bench.tune [--trials 12] [DRIVER...]

The first trial has the initial settings, and each other trial resamples some of them. All are evaluated on one seed,
and the best few on two more, together with the previously selected settings. No comparison uses these seeds.
"""

import json
import random
from functools import partial

import numpy as np

from bench import measure
from bench.cases import HARD_CASES, PLANNING_CASES
from bench.sweep import TUNED_SETTINGS_PATH, create_sweep_parser, load_tuned_settings, load_tuning_records, run_sweep

SEEDS = (100, 101, 102)

_SHORTLIST_SIZE = 3  # candidates for each objective that are evaluated on all seeds
_RESAMPLING_PROBABILITY = 0.6  # of each setting
_SCENE_COUNT = 4  # for each case and seed
_SAC_BUDGETS = {"post": 200, "clutter": 300}  # seconds of driving in one trial
_CLASSICAL_BUDGET = 1000  # seconds of driving in one trial
_UNCONVERGED_COST_FACTOR = 2


def sample_candidates(agent_name, initial_settings, trial_count):
    agent_class, rng = measure.load_agent_class(agent_name), random.Random(agent_name)
    candidates = [agent_class.get_default_settings() | initial_settings]
    while len(candidates) < trial_count:
        candidate = {
            name: rng.choice(values) if rng.random() < _RESAMPLING_PROBABILITY else candidates[0][name]
            for name, values in agent_class.SEARCH_SPACE.items()
        }
        if candidate not in candidates:
            candidates.append(candidate)
    return candidates


def select_hyperparameters(agent_name, run_trial, losses, trial_count, initial_settings=None):
    """The tuned.json record of each objective in `losses`.

    `run_trial(settings, seed)` returns a list of results, and a loss function takes those of one or more seeds.
    """
    previous_records = load_tuning_records().get(agent_name, {})
    incumbents = [previous_records[objective]["settings"] for objective in losses if objective in previous_records]
    candidates = sample_candidates(agent_name, initial_settings or {}, trial_count)
    new_trial_count = sum(settings not in incumbents for settings in candidates)
    for settings in incumbents:
        if settings not in candidates:
            candidates.append(settings)
    results = [run_trial(settings, SEEDS[0]) for settings in candidates]
    shortlist = {candidates.index(settings) for settings in incumbents}
    for loss in losses.values():
        shortlist.update(sorted(range(len(candidates)), key=lambda index: loss(results[index]))[:_SHORTLIST_SIZE])
    for index in sorted(shortlist):
        results[index] += [result for seed in SEEDS[1:] for result in run_trial(candidates[index], seed)]
    total_cpu = round(sum(result["total_cpu"] for candidate_results in results for result in candidate_results))
    return {
        objective: {
            "settings": candidates[min(sorted(shortlist), key=lambda index: loss(results[index]))],
            "trials": new_trial_count + previous_records.get(objective, {}).get("trials", 0),
            "cpu_seconds": total_cpu + previous_records.get(objective, {}).get("cpu_seconds", 0),
        }
        for objective, loss in losses.items()
    }


def _compute_learning_loss(cost_key, results):
    """The logarithm of the geometric mean cost, with a penalty for not converging. It is inf if no seed converged."""
    costs = [result[cost_key] * (1 if result["has_converged"] else _UNCONVERGED_COST_FACTOR) for result in results]
    return np.mean(np.log(costs)) if any(result["has_converged"] for result in results) else np.inf


def _compute_step_time_loss(results):
    """Lexicographic: failures, then the time from scan to command."""
    return measure.count_failures(results), np.mean([result["step_ms"] for result in results])


def _compute_duration_loss(results):
    """Lexicographic: failures, then the duration of an episode."""
    return measure.count_failures(results), measure.compute_mean_duration(results)


def _get_initial_sac_settings(agent_name, case_name, records):
    """The best settings found so far."""
    if agent_name == "sac-shaped":
        return records["post driving"]["settings"] | {"sectors": 8} if records else {}
    overrides = {"random_start": 0} if agent_name == "sac-demonstrated" else {}
    return load_tuned_settings("sac-shaped", f"{case_name} driving") | overrides


def tune_agent(agent_name, options):
    def run_learning_trial(case_name, budget, settings, seed):
        return run_sweep(measure.measure_learning_cost, [(agent_name, case_name, seed, settings, budget)], options)

    def run_evaluation_trial(case_names, settings, seed):
        arguments = [(agent_name, case_name, seed, settings, _SCENE_COUNT) for case_name in case_names]
        return run_sweep(measure.evaluate_agent, arguments, options)

    if agent_name.startswith("sac"):
        records = {}
        for case_name, budget in _SAC_BUDGETS.items():
            run_trial = partial(run_learning_trial, case_name, budget)
            losses = {f"{case_name} {key}": partial(_compute_learning_loss, key) for key in ("driving", "cpu")}
            initial_settings = _get_initial_sac_settings(agent_name, case_name, records)
            records |= select_hyperparameters(agent_name, run_trial, losses, options.trials, initial_settings)
        return records

    initial_settings = load_tuned_settings("mppi-true", "driving") if agent_name == "mppi-nominal" else {}
    if agent_name.startswith("mppi"):
        run_trial, losses = partial(run_evaluation_trial, PLANNING_CASES), {"driving": _compute_step_time_loss}
    elif agent_name in ("rule", "cloning"):
        run_trial, losses = partial(run_evaluation_trial, HARD_CASES), {"driving": _compute_duration_loss}
    else:
        run_trial = partial(run_learning_trial, "post", _CLASSICAL_BUDGET)
        losses = {"post driving": partial(_compute_learning_loss, "driving")}
    return select_hyperparameters(agent_name, run_trial, losses, options.trials, initial_settings)


def main():
    baseline_names = [name for name in measure.AGENT_CLASS_PATHS if name != "jaql"]
    parser = create_sweep_parser(__doc__)
    parser.add_argument("drivers", nargs="*", default=baseline_names, metavar="DRIVER", help=", ".join(baseline_names))
    parser.add_argument("--trials", type=int, default=12, help="for each baseline and task")
    options = parser.parse_args()
    for agent_name in options.drivers:
        records = tune_agent(agent_name, options)
        print(agent_name, json.dumps(records), flush=True)
        all_records = load_tuning_records() | {agent_name: records}
        TUNED_SETTINGS_PATH.write_text(json.dumps(all_records, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
