"""Random driving in the built-in simulator, and bags of it in each format."""

import math
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from jaql_nav.common.incremental import run_to_completion
from jaql_nav.learning.dynamics import fit_dynamics
from jaql_nav.learning.transitions import build_dataset, resample_commands, split_into_segments
from jaql_nav.profile import load_profile
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.scene import Scene

EPOCH = 1_700_000_000.0
# A storage format, and optionally a variant. Schema 3, from Humble, has no message definitions.
FORMATS = ("ros1", "sqlite3", "sqlite3-schema3", "mcap")
COMPRESSION_MODES = {
    "sqlite3-file": rosbag2.CompressionMode.FILE,
    "sqlite3-message": rosbag2.CompressionMode.MESSAGE,
    "mcap-file": rosbag2.CompressionMode.FILE,
    "mcap-message": rosbag2.CompressionMode.MESSAGE,
    "mcap-chunk": rosbag2.CompressionMode.STORAGE,
}
ALL_FORMATS = (*FORMATS, *COMPRESSION_MODES)


def generate_random_log(duration=60, robot="burger", seed=0, dynamics=None, modify_command=lambda t, command: command):
    """Odometry (n, 5) at 20 Hz and commands (n / 2, 3) at 10 Hz, with the columns of a `Bag`.

    Each random command is held for a random duration. `modify_command` returns the command that the base executes.
    """
    profile, rng = load_profile(robot), np.random.default_rng(seed)
    simulator = SimulatedRobot(profile, Scene((0.0, 0.0, 0.0), (9.0, 9.0)), rng, dynamics)
    odometry, commands, next_change_time = [], [], 0.0
    for index in range(round(20 * duration)):
        t = index / 20
        odometry.append((EPOCH + t, EPOCH + t, *simulator.odometry))
        if index % 2 == 0:
            if t >= next_change_time:
                speed = profile.speed * (1 if rng.random() < 0.8 else rng.random())
                command = (speed, profile.max_turn_rate * np.clip(rng.normal(0, 0.7), -1, 1))
                next_change_time = t + rng.uniform(0.5, 2.0)
            commands.append((EPOCH + t, *command))
        simulator.advance(modify_command(t, command), 0.05)
    return np.array(odometry), np.array(commands)


def fit_episodes(newest_first, profile):
    segments = [segment for episode in newest_first for segment in split_into_segments(episode, profile)]
    return run_to_completion(fit_dynamics(build_dataset(segments), profile))


def compute_held_out_errors(episode, profile):
    """RMS errors (2, 2) one second ahead: of the learned dynamics and of an ideal base, in metres and radians.

    Each five-second fold of the episode is predicted by dynamics that are fitted to the rest.
    """
    t, commands, errors = episode.steps["t"], episode.commands[:-1], []
    positions, yaws = episode.steps["x"] + 1j * episode.steps["y"], np.unwrap(episode.steps["yaw"])
    for fold_start in np.arange(0, t[-1] - 5, 5):
        masks = (t > fold_start + 5, t < fold_start)
        dynamics = fit_episodes([replace(episode, steps=episode.steps[mask]) for mask in masks if mask.any()], profile)
        dt = dynamics.time_step
        for start_time in np.arange(fold_start + 0.4, fold_start + 4, 0.2):
            times = start_time + np.array([-dt, 0, 1])
            position, yaw = np.interp(times, t, positions), np.interp(times, t, yaws)
            displacements, rotations = np.diff(position) * np.exp(-1j * yaw[1]), np.diff(yaw)
            edges = start_time + dt * np.arange(round(1 / dt) + 1)
            velocity = np.array([[displacements[0].real, rotations[0]]]) / dt
            delayed_commands = resample_commands(t, commands, edges - dynamics.delay)
            rollout_positions, rollout_headings, _ = dynamics.simulate_rollout(velocity, delayed_commands[:, None])
            distances, angles = dt * resample_commands(t, commands, edges).T
            predictions = [
                (rollout_positions[-1, 0], np.angle(rollout_headings[-1, 0])),
                ((distances * np.exp(1j * (np.cumsum(angles) - angles / 2))).sum(), angles.sum()),
            ]
            errors.append([(abs(end - displacements[1]), angle - rotations[1]) for end, angle in predictions])
    return np.sqrt(np.mean(np.square(errors), axis=0))


def write_bag(path, topics, bag_format="mcap", stamped=False, vendor_message_count=0, vendor_message_size=100):
    """Write `topics`, which maps names to tables from `generate_random_log`, and messages of a vendor's type.

    Returns the bag's path.
    """
    is_ros1 = bag_format == "ros1"
    typestore = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    typestore.register(get_types_from_msg("uint8[] data", "vendor_msgs/msg/Blob"))
    serialize = typestore.serialize_ros1 if is_ros1 else typestore.serialize_cdr
    if is_ros1:
        path = path.with_name(f"{path.name}.bag")
        writer = rosbag1.Writer(path)
    else:
        plugin = rosbag2.StoragePlugin.MCAP if bag_format.startswith("mcap") else rosbag2.StoragePlugin.SQLITE3
        writer = rosbag2.Writer(path, version=8, storage_plugin=plugin)
        if bag_format in COMPRESSION_MODES:
            writer.set_compression(COMPRESSION_MODES[bag_format], rosbag2.CompressionFormat.ZSTD)

    with writer:
        records = []
        for topic, rows in topics.items():
            command_type = "geometry_msgs/msg/TwistStamped" if stamped else "geometry_msgs/msg/Twist"
            type_name = "nav_msgs/msg/Odometry" if rows.shape[1] == 5 else command_type
            connection = writer.add_connection(topic, type_name, typestore=typestore)
            for row in rows.tolist():
                message = _build_message(typestore, is_ros1, type_name, row)
                records.append((row[0], connection, serialize(message, type_name)))
        if vendor_message_count:
            connection = writer.add_connection("/vendor", "vendor_msgs/msg/Blob", typestore=typestore)
            message = typestore.types[connection.msgtype](np.zeros(vendor_message_size, np.uint8))
            data, times = serialize(message, connection.msgtype), [record[0] for record in records] or [EPOCH]
            records += [
                (t, connection, data) for t in np.linspace(min(times), max(times), vendor_message_count).tolist()
            ]
        for arrival_time, connection, data in sorted(records, key=lambda record: record[0]):
            writer.write(connection, round(arrival_time * 1e9), data)

    if bag_format == "sqlite3-schema3":
        execute_sql(get_storage_file(path), "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3")
    return path


def write_split_bag(directory, logs, bag_format):
    """Write a storage file for each of `logs`, and no metadata.yaml. Returns their paths."""
    directory.mkdir()
    paths = []
    for index, topics in enumerate(logs):
        bag_path = write_bag(directory / f"{directory.name}_{index}", topics, bag_format)
        storage_file = get_storage_file(bag_path)
        paths.append(storage_file.rename(directory / storage_file.name))
        shutil.rmtree(bag_path)
    return paths


def get_storage_file(bag_path):
    """The only storage file of a bag from `write_bag`."""
    return bag_path if bag_path.is_file() else next(path for path in bag_path.iterdir() if path.suffix != ".yaml")


def execute_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def _build_message(typestore, is_ros1, type_name, row):
    def build_field(name, *values):
        return typestore.types[name.replace("/", "/msg/")](*values)

    def build_header(t):
        stamp = build_field("builtin_interfaces/Time", math.floor(t), int(t % 1 * 1e9))
        return build_field("std_msgs/Header", *[0] * is_ros1, stamp, "odom")

    def build_twist(speed, turn):
        vectors = (build_field("geometry_msgs/Vector3", *values) for values in ((speed, 0.0, 0.0), (0.0, 0.0, turn)))
        return build_field("geometry_msgs/Twist", *vectors)

    if type_name == "geometry_msgs/msg/Twist":
        return build_twist(*row[1:])
    if type_name == "geometry_msgs/msg/TwistStamped":
        return build_field("geometry_msgs/TwistStamped", build_header(0), build_twist(*row[1:]))
    _, stamp, x, y, yaw = row
    orientation = build_field("geometry_msgs/Quaternion", 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))
    pose = build_field("geometry_msgs/Pose", build_field("geometry_msgs/Point", x, y, 0.0), orientation)
    invalid_twist = build_twist(0.0, -143.6)  # the importer must not read it
    return build_field(
        "nav_msgs/Odometry",
        build_header(stamp),
        "base_link",
        build_field("geometry_msgs/PoseWithCovariance", pose, np.zeros(36)),
        build_field("geometry_msgs/TwistWithCovariance", invalid_twist, np.zeros(36)),
    )
