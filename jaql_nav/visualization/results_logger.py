"""The trainer node's output: progress lines, a JSON results file and a plot of the paths."""

import json
import math
import os
import time
from pathlib import Path
from typing import NamedTuple

from jaql_nav.common.enums import Mode
from jaql_nav.common.files import translate_write_errors
from jaql_nav.errors import InputError
from jaql_nav.evaluation.metrics import Metrics
from jaql_nav.profile import Profile
from jaql_nav.sim.episode import EpisodeResult, EpisodeSpec

_COLUMN_COUNT = 4
_MAX_PANELS, _MAX_TRAINING_PANELS = 12, 8


class _Record(NamedTuple):
    spec: EpisodeSpec
    result: EpisodeResult

    def format_title(self) -> str:
        spec, result = self
        if spec.mode == Mode.DRIVE:
            return f"evaluation episode {spec.seed[-1] + 1} ({result.scene.name}): {result.outcome}"
        return f"episode {spec.trained_count}, {spec.mode} ({result.scene.name}): {result.outcome}"


class ResultsLogger:
    """`close` writes `results_path` (.json) and `picture_path` (.png). An empty path disables that file."""

    def __init__(self, profile: Profile, results_path: str, plot_path: str) -> None:
        self._profile = profile
        self._results_path = _validate_output_path(results_path, ".json")
        self._plot_path = _validate_output_path(plot_path, ".png")
        self._records: list[_Record] = []
        self._evaluation_batch: list[EpisodeResult] = []
        self._metrics: list[Metrics] = []
        self.start(0.0)

    def start(self, t: float) -> None:
        """Measure durations from now, which is `t` seconds of simulated time."""
        self._start_times = self._end_times = (t, time.monotonic())

    def add_result(self, spec: EpisodeSpec, result: EpisodeResult, t: float) -> list[str]:
        """Record an episode that had ended by `t` seconds of simulated time. Returns the lines to log."""
        record = _Record(spec, result)
        self._records.append(record)
        self._end_times = (t, time.monotonic())
        lines = [f"{record.format_title()} after {result.duration:.1f} s"]
        if spec.mode == Mode.DRIVE:
            self._evaluation_batch.append(result)
        if spec.ends_evaluation_batch:
            self._metrics.append(Metrics.from_results(self._evaluation_batch))
            self._evaluation_batch = []
            label = f"after episode {spec.trained_count}" if spec.trained_count else "on new scenes"
            lines.append(f"score {label}: {self._metrics[-1]}")
        return lines

    def close(self) -> list[str]:
        """Write the files, also after interrupted training. Returns the lines to log."""
        if not self._records:
            return []
        simulated_duration, wall_duration = (
            end - start for start, end in zip(self._start_times, self._end_times, strict=True)
        )
        real_time_factor = simulated_duration / wall_duration
        lines = [f"{len(self._records)} episodes in {wall_duration:.0f} s, at {real_time_factor:.1f} times real time"]
        if self._results_path:
            with translate_write_errors(self._results_path):
                self._write_results(self._results_path, simulated_duration, wall_duration)
        if self._plot_path:
            with translate_write_errors(self._plot_path):
                self._write_plot(self._plot_path)
        return lines + [f"wrote {path}" for path in (self._results_path, self._plot_path) if path]

    def _write_results(self, path: Path, simulated_duration: float, wall_duration: float) -> None:
        content = {
            "runs": [
                {"mode": spec.mode, "scene": result.scene.name, "outcome": result.outcome, "seconds": result.duration}
                for spec, result in self._records
            ],
            "scores": [metrics.to_dict() for metrics in self._metrics],
            "simulated_seconds": simulated_duration,
            "wall_seconds": wall_duration,
        }
        path.write_text(json.dumps(content, indent=1))

    def _write_plot(self, path: Path) -> None:
        """Plot the first training episodes and the last evaluation episodes, each in its own scene."""
        from matplotlib.figure import Figure  # slow to import, and often not needed

        from jaql_nav.visualization.plots import draw_paths, draw_scene, escape_mathtext

        training = [record for record in self._records if record.spec.mode != Mode.DRIVE][:_MAX_TRAINING_PANELS]
        evaluation = [record for record in self._records if record.spec.mode == Mode.DRIVE]
        records = training + evaluation[len(training) - _MAX_PANELS :]
        row_count = math.ceil(len(records) / _COLUMN_COUNT)
        figure = Figure(figsize=(13, 2.4 * row_count), constrained_layout=True)
        for index, record in enumerate(records, 1):
            axes = figure.add_subplot(row_count, _COLUMN_COUNT, index)
            draw_scene(axes, record.result.scene, self._profile)
            draw_paths(axes, [record.result])
            axes.set_aspect("equal", adjustable="datalim")
            axes.set_title(escape_mathtext(record.format_title()), fontsize=10)
        figure.savefig(path, dpi=90)


def _validate_output_path(name: str, suffix: str) -> Path | None:
    """Fail before training starts. Requiring `suffix` prevents a mistyped `name` from overwriting a model."""
    if not name:
        return None
    path = Path(name).expanduser().absolute()
    if path.suffix.lower() != suffix:
        raise InputError(f"the name of the file '{name}' must end in {suffix}")
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: its directory must exist and be writable")
    return path
