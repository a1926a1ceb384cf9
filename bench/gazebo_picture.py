"""The README's picture: a composite of the frames from a Gazebo camera during one episode.

After `make gazebo`, in its environment:  python -m bench.gazebo_picture gazebo.jaql docs/images/gazebo.jpg
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from gz.msgs11.image_pb2 import Image
from gz.transport14 import Node
from matplotlib.image import imsave

from jaql_nav.bringup.arguments import parse_arguments
from jaql_nav.bringup.process_specs import build_process_specs, get_environment_overrides
from jaql_nav.bringup.supervisor import supervise_processes

WIDTH, HEIGHT = 1920, 1080  # pixels of a frame; the picture is half this size
CAMERA_SDF = f"""<model name="camera"><static>true</static><pose>-0.9 -3.6 4.6 0 0.86 0.93</pose><link name="link">
<sensor name="camera" type="camera"><topic>camera</topic><update_rate>0.35</update_rate><always_on>true</always_on>
<camera><horizontal_fov>1.15</horizontal_fov><image><width>{WIDTH}</width><height>{HEIGHT}</height></image></camera>
</sensor></link></model>"""
CHANGE_THRESHOLD, FOREGROUND_THRESHOLD = 20, 12  # differences in an 8-bit colour channel
MAX_CHANGED_FRACTION = 0.01  # of pixels; a frame that differs more from the last one shows the previous scene


def capture_frames(model_path):
    """Returns (n, HEIGHT, WIDTH, 3) signed RGB values."""
    os.environ.update(ROS_DOMAIN_ID="18", GZ_PARTITION=f"jaql-picture-{os.getpid()}")
    os.environ.update(get_environment_overrides())
    buffers, node = [], Node()
    node.subscribe(Image, "/camera", lambda image: buffers.append(image.data))
    arguments = {"model": model_path, "world": "room", "teach": "0", "practise": "0", "evaluate": "1", "seed": "2"}
    arguments |= {"gui": "false", "bridge": "jaql", "real_time_factor": "3", "timeout": "60"}
    with tempfile.TemporaryDirectory() as directory:
        specs = build_process_specs(parse_arguments("gazebo", arguments), Path(directory))
        world_path = Path(directory, "world.sdf")
        world_path.write_text(world_path.read_text().replace("</world>", f"{CAMERA_SDF}</world>"))
        if exit_code := supervise_processes(specs, Path(directory)):
            sys.exit(f"the simulation exited with code {exit_code}")
    return np.array([np.frombuffer(data, np.uint8).reshape(HEIGHT, WIDTH, 3) for data in buffers], dtype=np.int16)


def main(model_path, output_path):
    frames = capture_frames(model_path)
    changed_fractions = (np.abs(frames - frames[-1]).max(axis=3) > CHANGE_THRESHOLD).mean(axis=(1, 2))
    frames = frames[changed_fractions < MAX_CHANGED_FRACTION]
    composite = background = np.median(frames, axis=0)
    for frame in frames:
        is_foreground = np.abs(frame - background).max(axis=2, keepdims=True) > FOREGROUND_THRESHOLD
        composite = np.where(is_foreground, frame, composite)
    downsampled = composite.reshape(HEIGHT // 2, 2, WIDTH // 2, 2, 3).mean(axis=(1, 3))
    imsave(output_path, downsampled / 255, pil_kwargs={"quality": 88})


if __name__ == "__main__":
    main(*sys.argv[1:])
