"""Run cylinder detection on every scan of three public recordings.

    python -m bench.reliability.recordings RECORDINGS_DIRECTORY [OUTPUT_DIRECTORY]

Prints the fraction of labelled legs that it detects, and plots the detections. The legs' labels are from A. Leigh,
J. Pineau, N. Olmedo and H. Zhang, "Person Tracking and Following with 2D Laser Scanners", ICRA 2015.
"""

import sys
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from rosbags.highlevel import AnyReader

from jaql_nav.perception.cylinder_detection import detect_cylinders
from jaql_nav.perception.scan import ProcessedScan, Scan
from jaql_nav.profile import LaserConfig

MATCH_DISTANCE = 0.1  # metres between a label, which lies on the leg's near surface, and the surface of a cylinder


def read_messages(bag_path, type_name):
    with AnyReader([bag_path]) as reader:
        connections = [connection for connection in reader.connections if connection.msgtype.endswith(f"/{type_name}")]
        return [reader.deserialize(data, connection.msgtype) for connection, _, data in reader.messages(connections)]


def detect_in_bag(bag_path):
    """Each processed scan of the bag, with its cylinders (n, 3)."""
    scans = [
        ProcessedScan(
            Scan(scan.ranges, scan.angle_min, scan.angle_increment, scan.range_min, scan.range_max), LaserConfig()
        )
        for scan in read_messages(bag_path, "LaserScan")
    ]
    start_time = time.process_time()
    detections = [detect_cylinders(scan) for scan in scans]
    mean_time_ms = 1000 * (time.process_time() - start_time) / len(scans)
    mean_count = np.mean([len(cylinders) for cylinders in detections])
    print(f"{bag_path.name}: {len(scans)} scans, {mean_count:.1f} cylinders and {mean_time_ms:.2f} ms each")
    return list(zip(scans, detections, strict=True))


def count_detected_legs(cylinders, legs):
    """A cylinder matches at most one leg, so two legs that are merged into one cylinder count once."""
    if not len(cylinders) or not len(legs):
        return 0
    distances = np.linalg.norm(legs[:, None] - cylinders[:, :2], axis=2) - cylinders[:, 2]
    return len(set(distances.argmin(axis=1)[distances.min(axis=1) < MATCH_DISTANCE]))


def plot_detections(detections, output_path):
    figure = Figure(figsize=(18, 12), constrained_layout=True)
    indices = np.linspace(0, len(detections) - 1, 6).astype(int)
    for axes, index in zip(figure.subplots(2, 3).ravel(), indices, strict=True):
        scan, cylinders = detections[index]
        axes.plot(*scan.points.T, "k.", 0, 0, "b>", markersize=3)
        for x, y, radius in cylinders:
            axes.add_patch(Circle((x, y), radius, color="red", alpha=0.5))
            axes.add_patch(Circle((x, y), radius + 0.15, color="red", fill=False))
        axes.set(xlim=(-4, 4), ylim=(-4, 4), aspect="equal", title=f"scan {index}")
    figure.savefig(output_path, dpi=90)


def measure_leg_recall(recordings_directory, output_directory=Path()):
    """Return the fraction of labelled legs that are detected, and plot the two unlabelled recordings."""
    detected_count = label_count = 0
    for bag_path in sorted(recordings_directory.glob("legs-labelled/*.bag")):
        for (_, cylinders), labels in zip(detect_in_bag(bag_path), read_messages(bag_path, "PoseArray"), strict=True):
            legs = np.array([(pose.position.x, pose.position.y) for pose in labels.poses])
            detected_count += count_detected_legs(cylinders, legs)
            label_count += len(legs)
    print(f"Found {detected_count} of {label_count} labelled legs: {detected_count / label_count:.1%}")
    for bag_name, image_name in (
        ("tb3-lds02-drive", "tb3-lds02-drive.png"),
        ("raspimouse-urg/after1.bag", "raspimouse-urg.png"),
    ):
        plot_detections(detect_in_bag(recordings_directory / bag_name), output_directory / image_name)
    return detected_count / label_count


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 3:
        sys.exit(__doc__)
    measure_leg_recall(*map(Path, sys.argv[1:]))
