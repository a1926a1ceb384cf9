"""Record the README's animation from the real teaching window, with scripted key presses.

python -m bench.animation FILE.gif
"""

import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from jaql_nav.visualization.window.drawing import BACKGROUND_COLOR, draw_text
from test.support.gui_input import (
    open_teaching_window,
    press_and_release_key,
    pygame,
    run_frames_until,
    steer_with_keys,
)

PLAYBACK_SPEED = 6  # times real time
FRAME_DURATION_MS, START_DURATION_MS, RESULT_DURATION_MS = 100, 1000, 1500
IMAGE_SIZE = (824, 480)  # pixels
PALETTE_SAMPLE_COUNT = 6


class Frame(NamedTuple):
    image: Image.Image
    duration_ms: int


def capture_frame(window, duration_ms):
    screen = window.screen.copy()
    draw_text(screen, f"scripted keys, {PLAYBACK_SPEED}× speed", (screen.get_width() - 215, 24), 16, BACKGROUND_COLOR)
    image = Image.frombytes("RGB", screen.get_size(), pygame.image.tobytes(screen, "RGB"))
    return Frame(image.resize(IMAGE_SIZE, Image.Resampling.BOX), duration_ms)


def record_episode(window, post_input=lambda session: None):
    """The frames of one episode, and of its result. `post_input` is called in every frame."""
    frames, capture_interval = [], PLAYBACK_SPEED * FRAME_DURATION_MS / 1000

    def on_frame(session):
        post_input(session)
        if session.is_running and session.robot.t >= len(frames) * capture_interval:
            frames.append(capture_frame(window, FRAME_DURATION_MS))

    run_frames_until(window, lambda session: session.is_showing_result and session.displayed_outcome, on_frame, dt=0.2)
    print(f"{window.session.mode}: {window.session.displayed_outcome}")
    return [*frames, capture_frame(window, RESULT_DURATION_MS)]


def record_animation(window):
    """One `teach` episode, and then one `practise` episode in the next task."""
    window.run_frame(0.1)
    frames = [capture_frame(window, START_DURATION_MS)]
    press_and_release_key(pygame.K_UP)
    frames += record_episode(window, steer_with_keys)
    press_and_release_key(pygame.K_k)
    press_and_release_key(pygame.K_RETURN)
    return frames + record_episode(window)


def save_gif(frames, path):
    """All frames use one palette, so that the file stores only the differences between them."""
    samples = frames[:: len(frames) // PALETTE_SAMPLE_COUNT]
    samples += [frame for frame in frames if frame.duration_ms > FRAME_DURATION_MS]
    width, height = IMAGE_SIZE
    stacked_samples = Image.new("RGB", (width, height * len(samples)))
    for index, frame in enumerate(samples):
        stacked_samples.paste(frame.image, (0, height * index))
    palette = stacked_samples.quantize(255, Image.Quantize.MEDIANCUT)
    first_image, *other_images = (frame.image.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [frame.duration_ms for frame in frames]
    first_image.save(path, save_all=True, append_images=other_images, duration=durations, loop=0)
    print(f"{path}: {len(frames)} frames, {path.stat().st_size / 1000:.0f} kB")


def main(output_path):
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        open_teaching_window(Path(temporary_directory, "robot.jaql")) as window,
    ):
        save_gif(record_animation(window), output_path)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
