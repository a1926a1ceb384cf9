"""SIGKILL `jaql train` at random times, and check that the model then opens with every finished episode intact.

    python -m bench.reliability.crash_recovery [--kills 200] [--seed 0]

A quarter of the kills target the model's creation, a half target a save, and the rest have no target. Each training
resumes from the previous model. The seed fixes the delays, but the phase at the kill also depends on the machine.
"""

import argparse
import hashlib
import multiprocessing
import os
import shutil
import signal
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from enum import Enum
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from bench.tables import print_header, print_row
from jaql_nav import JaqlError, Navigator, cli
from jaql_nav.cli.options import resolve_model_settings
from jaql_nav.storage.episode_store import EpisodeStore

FORK_CONTEXT = multiprocessing.get_context("fork")  # so that no training process repeats the imports
MAX_UNTARGETED_DELAY = 1.5  # seconds from the start of the process


class Phase(Enum):
    CREATION = "creation"
    SAVE = "save"
    OTHER = "driving, learning or opening"


TARGET_PROBABILITIES = {Phase.CREATION: 0.25, Phase.SAVE: 0.5, Phase.OTHER: 0.25}


class PhaseStarted(NamedTuple):
    phase: Phase
    digest: str | None  # of the episode that is being saved


class PhaseFinished(NamedTuple):
    phase: Phase
    duration: float  # seconds


class KillResult(NamedTuple):
    phase: Phase
    has_journal: bool
    error: str | None


def compute_digest(episode):
    steps = np.array(episode.steps.tolist()) + 0.0  # SQLite stores -0.0 as 0.0
    header = repr((episode.mode, episode.outcome)).encode()
    return hashlib.sha256(header + np.append(steps, episode.goal).tobytes()).hexdigest()


def run_training(model_path, arguments, sender):
    """Run the real command, and send an event at the start and end of each creation and save."""

    def instrument_method(phase, name):
        method = getattr(EpisodeStore, name)

        def call_with_events(store, *inputs):
            sender.send(PhaseStarted(phase, compute_digest(*inputs) if phase == Phase.SAVE else None))
            start_time = time.monotonic()
            result = method(store, *inputs)
            sender.send(PhaseFinished(phase, time.monotonic() - start_time))
            return result

        return patch.object(EpisodeStore, name, call_with_events)

    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    with instrument_method(Phase.CREATION, "_create_schema"), instrument_method(Phase.SAVE, "add_episodes"):
        cli.main(["train", str(model_path), "--task", "near", *arguments])


def kill_training(model_path, arguments, event_type, phase, event_count, delay):
    """Kill a training process `delay` seconds after `event_count` matching events. Returns all of its events."""
    receiver, sender = FORK_CONTEXT.Pipe(duplex=False)
    process, events = FORK_CONTEXT.Process(target=run_training, args=(model_path, arguments, sender)), []
    process.start()
    sender.close()
    try:
        while len(filter_events(events, event_type, phase)) < event_count:
            events.append(receiver.recv())
        time.sleep(delay)
        process.kill()
        while True:
            events.append(receiver.recv())
    except EOFError:
        process.join()
    if process.exitcode != -signal.SIGKILL:
        sys.exit(f"the training process exited before it was killed, with status {process.exitcode}")
    return events


def filter_events(events, event_type, phase):
    return [event for event in events if isinstance(event, event_type) and event.phase == phase]


def read_stored_digests(model_path):
    """Open a copy of the model as the command line does, and then through the Python API."""
    with tempfile.TemporaryDirectory() as directory:
        copy_path = Path(shutil.copytree(model_path.parent, directory, dirs_exist_ok=True), model_path.name)
        profile, learner_name, summaries = resolve_model_settings(copy_path, None)
        with Navigator(profile, copy_path, learner_name) as navigator:
            store = navigator.episode.updater.store
            digests = [compute_digest(store.load_episode(summary["number"])) for summary in summaries]
        with closing(sqlite3.connect(copy_path)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return digests


def iterate_kills(model_path, kill_count, rng):
    # One complete creation and save measure their durations on this machine.
    events = kill_training(model_path, ["--teach", "9"], PhaseFinished, Phase.SAVE, 1, 0)
    durations = {event.phase: event.duration for event in events if isinstance(event, PhaseFinished)}
    durations[Phase.OTHER] = MAX_UNTARGETED_DELAY
    stored = None  # digests, or None if there is no usable model
    for _ in range(kill_count):
        target = Phase.CREATION
        if stored is not None:
            target = rng.choice(list(TARGET_PROBABILITIES), p=list(TARGET_PROBABILITIES.values()))
        if target == Phase.CREATION:
            stored = []
            for path in model_path.parent.iterdir():
                path.unlink()
        arguments = ["--teach", "0" if len(stored) > 1 else "1000", "--practise", "1000"]
        event_count = {Phase.CREATION: 1, Phase.SAVE: rng.integers(1, 3), Phase.OTHER: 0}[target]
        delay = rng.uniform(0, durations[target])
        events = kill_training(model_path, arguments, PhaseStarted, target, event_count, delay)

        phase = events[-1].phase if events and isinstance(events[-1], PhaseStarted) else Phase.OTHER
        started = stored + [event.digest for event in filter_events(events, PhaseStarted, Phase.SAVE)]
        finished = started[:-1] if phase == Phase.SAVE else started
        has_journal, error = Path(f"{model_path}-journal").exists(), None
        try:
            stored = read_stored_digests(model_path)
            if stored not in (finished, started):
                error = f"the {len(stored)} stored episodes differ from the {len(finished)} finished episodes"
        except JaqlError as exception:
            stored, error = None, str(exception)
        yield KillResult(phase, has_journal, error)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        results = list(iterate_kills(Path(directory, "robot.jaql"), options.kills, np.random.default_rng(options.seed)))
    print_header(["Killed during", "Kills", "Left a journal", "Opened, with every finished episode intact"])
    for phase in Phase:
        if phase_results := [result for result in results if result.phase == phase]:
            journal_count = sum(result.has_journal for result in phase_results)
            intact_count = sum(result.error is None for result in phase_results)
            print_row([phase.value, len(phase_results), journal_count, intact_count])
    sys.exit("\n".join(result.error for result in results if result.error) or None)


if __name__ == "__main__":
    main()
