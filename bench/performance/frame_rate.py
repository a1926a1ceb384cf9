"""The teaching window's frame rate in real time, with SDL's dummy display, which omits the copy to a screen.

    python -m bench.performance.frame_rate [TASK] [SECONDS]

It teaches one episode, switches to `practise`, and ends each episode after three seconds, so that it learns often.
"""

import os
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from jaql_nav.common.enums import EpisodeState
from test.support.gui_input import (
    open_teaching_window,
    press_and_release_key,
    pygame,
    run_frames_until,
    steer_with_keys,
)

EPISODE_DURATION = 3.0  # seconds


def measure_frame_times(window, duration):
    """By episode state: each frame's interval since the previous frame and its drawing thread CPU time, in seconds."""
    times_by_state, run_frame, session = defaultdict(list), window.run_frame, window.session
    start_time = previous_time = time.perf_counter()

    def run_timed_frame(dt):
        nonlocal previous_time
        state, cpu_start_time = session.episode.state, time.thread_time()
        run_frame(dt)
        now = time.perf_counter()
        times_by_state[state].append((now - previous_time, time.thread_time() - cpu_start_time))
        previous_time = now
        if session.is_running and session.robot.t > EPISODE_DURATION:
            press_and_release_key(pygame.K_n)
        if now - start_time > duration:
            window.close()

    window.run_frame = run_timed_frame
    window.run_event_loop()
    return times_by_state


def main(task="clutter", duration="30"):
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        open_teaching_window(Path(temporary_directory, "robot.jaql"), task=task) as window,
    ):
        press_and_release_key(pygame.K_UP)
        run_frames_until(window, lambda session: session.stored_count, steer_with_keys, dt=0.2)
        press_and_release_key(pygame.K_RETURN)
        times_by_state = measure_frame_times(window, float(duration))
    for state in (EpisodeState.RUNNING, EpisodeState.LEARNING):
        intervals_ms, cpu_times_ms = 1000 * np.array(times_by_state[state]).T
        print(
            f"{state}: {1000 / intervals_ms.mean():.0f} frames a second over {len(intervals_ms)} frames; 99% within "
            f"{np.percentile(intervals_ms, 99):.0f} ms, the slowest {intervals_ms.max():.0f} ms; "
            f"{cpu_times_ms.mean():.1f} ms of CPU each"
        )
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main(*sys.argv[1:])
