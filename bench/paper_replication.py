"""Replicate the original's two experiments with `hedger` and `jaql`, and its claim that noisy teaching is better.

    python -m bench.paper_replication [--seeds 3] [--pictures docs/images]

A time ratio is an episode's duration over that of driving straight to the goal at the profile's speed.
"""

import math
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from unittest.mock import patch

import numpy as np
from matplotlib.figure import Figure

from bench.baselines.driver import JaqlAgent
from bench.cases import BURGER, CASES
from bench.sweep import create_sweep_parser, run_sweep
from bench.tables import print_table
from jaql_nav.common.enums import LearnerName, Mode, Outcome
from jaql_nav.evaluation.schedule import build_training_schedule
from jaql_nav.sim import teacher
from jaql_nav.sim.episode import EpisodeResult
from jaql_nav.sim.play import play
from jaql_nav.sim.tasks import make_scene
from jaql_nav.visualization.plots import draw_paths, draw_scene

TEACH_COUNT = 10
PRACTISE_COUNTS = {"open": 30, "post": 40}  # by task
LEARNER_NAMES = (LearnerName.HEDGER, LearnerName.JAQL)


def measure_learning_curve(learner_name, task, seed, practise_count, has_teacher_noise):
    """The summaries of each batch of validation episodes. A key is the count of training episodes, as a string."""
    curve = {}
    noise_patch = nullcontext() if has_teacher_noise else patch.object(teacher, "_NOISE_STD", 0.0)
    with JaqlAgent(CASES[task], seed, learner_name) as agent, noise_patch:
        for spec in build_training_schedule(TEACH_COUNT, practise_count, seed=seed):
            result = play(agent.pipeline, spec, task)
            if spec.mode == Mode.DRIVE:
                curve.setdefault(str(spec.trained_count), []).append(_summarize_result(result))
    return curve


def evaluate_teacher(task, seed):
    """The summaries of the scripted teacher's episodes on the validation scenes."""
    with JaqlAgent(CASES[task], seed, LearnerName.HEDGER) as agent:
        specs = [spec._replace(mode=Mode.TEACH) for spec in _build_validation_schedule(seed)]
        return [_summarize_result(play(agent.pipeline, spec, task)) for spec in specs]


def _build_validation_schedule(seed):
    return [spec for spec in build_training_schedule(1, 0, seed=seed) if spec.mode == Mode.DRIVE]


def _get_checkpoints(task):
    """The counts of training episodes that the tables and the figure show."""
    return 5, TEACH_COUNT, TEACH_COUNT + 10, TEACH_COUNT + PRACTISE_COUNTS[task]


def _summarize_result(result):
    straight_duration = (math.dist(result.scene.start[:2], result.scene.goal) - BURGER.goal_radius) / BURGER.speed
    return {
        "outcome": result.outcome,
        "time_ratio": result.duration / straight_duration,
        "clearance": min(result.scene.compute_clearance(pose[:2]) for pose in result.path) - BURGER.radius,
        "path": result.path.round(3).tolist(),
    }


def _compute_success_percent(summaries):
    return 100 * np.mean([summary["outcome"] == Outcome.GOAL for summary in summaries])


def _compute_mean(key, summaries):
    """Over the successful episodes."""
    return np.mean([summary[key] for summary in summaries if summary["outcome"] == Outcome.GOAL] or np.nan)


def _format_cell(summaries_by_seed):
    summaries = list(chain.from_iterable(summaries_by_seed))
    percents = list(map(_compute_success_percent, summaries_by_seed))
    text = f"{_compute_success_percent(summaries):.0f}% ({min(percents):.0f} to {max(percents):.0f})"
    text += f", time ratio {_compute_mean('time_ratio', summaries):.2f}"
    if math.isfinite(clearance := _compute_mean("clearance", summaries)):
        text += f", clearance {clearance:.2f} m"
    if orbit_count := sum(summary["outcome"] == Outcome.ORBITING for summary in summaries):
        text += f", {orbit_count} orbiting"
    return text


def _save_figure(task, curves_by_learner, path):
    """Learning curves over all seeds, and the first seed's paths in its first validation scene."""
    figure = Figure(figsize=(9, 5.2), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=(4, 5))
    metrics = {"Goals, %": _compute_success_percent, "Time ratio": partial(_compute_mean, "time_ratio")}
    for axes, (label, compute_metric) in zip(top.subplots(1, 2), metrics.items(), strict=True):
        for learner_name, curves in curves_by_learner.items():
            trained_counts = list(map(int, curves[0]))
            values = np.array([list(map(compute_metric, curve.values())) for curve in curves])
            axes.plot(trained_counts, np.nanmean(values, axis=0), marker=".", label=learner_name)
            axes.fill_between(trained_counts, np.nanmin(values, axis=0), np.nanmax(values, axis=0), alpha=0.2)
        axes.axvline(TEACH_COUNT, color="grey", linestyle=":")
        axes.set(xlabel=f"Episodes (the first {TEACH_COUNT} are taught)", ylabel=label)
    axes.legend()

    scene = make_scene(task, BURGER, _build_validation_schedule(seed=0)[0].make_rng())
    axes_grid = bottom.subplots(2, 4, sharex=True, sharey=True)
    for axes_row, (learner_name, curves) in zip(axes_grid, curves_by_learner.items(), strict=True):
        for axes, checkpoint in zip(axes_row, _get_checkpoints(task), strict=True):
            summary = curves[0][str(checkpoint)][0]
            draw_scene(axes, scene, BURGER)
            draw_paths(axes, [EpisodeResult(scene, Outcome(summary["outcome"]), 0.0, np.array(summary["path"]))])
            axes.set(xlim=(-0.6, scene.goal[0] + 0.7), ylim=(-1.1, 1.1), xticks=[], yticks=[])
            axes.set_title(f"{learner_name} after {checkpoint} episodes", fontsize=9)
    figure.savefig(path, dpi=80)


def main():
    parser = create_sweep_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--pictures", type=Path, default=Path("docs/images"))
    options = parser.parse_args()
    seeds = range(options.seeds)

    def sweep_learners(task, practise_count, has_teacher_noise):
        curves_by_learner = {}
        for name in LEARNER_NAMES:
            arguments = [(name, task, seed, practise_count, has_teacher_noise) for seed in seeds]
            curves_by_learner[name] = run_sweep(measure_learning_curve, arguments, options)
        return curves_by_learner

    def format_cells(curves_by_learner, checkpoint):
        return [_format_cell([curve[str(checkpoint)] for curve in curves]) for curves in curves_by_learner.values()]

    for task, practise_count in PRACTISE_COUNTS.items():
        noisy = sweep_learners(task, practise_count, has_teacher_noise=True)
        noiseless = sweep_learners(task, 0, has_teacher_noise=False)
        checkpoints = _get_checkpoints(task)
        rows = [[checkpoint, *format_cells(noisy, checkpoint)] for checkpoint in checkpoints]
        rows += [
            [f"{checkpoint}, noiseless teacher", *format_cells(noiseless, checkpoint)]
            for checkpoint in checkpoints
            if checkpoint <= TEACH_COUNT
        ]
        print_table([f"Episodes on `{task}`", *LEARNER_NAMES], rows)
        teacher_summaries = run_sweep(evaluate_teacher, [(task, seed) for seed in seeds], options)
        print(f"The teacher: {_format_cell(teacher_summaries)}\n")
        _save_figure(task, noisy, options.pictures / f"original-{task}.png")


if __name__ == "__main__":
    main()
