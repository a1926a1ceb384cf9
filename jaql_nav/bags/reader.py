"""Stream the commands and odometry from a ROS 1 or ROS 2 bag. Only this module and mcap_storage need `rosbags`."""

import hashlib
import math
from array import array
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from rosbags import rosbag1
from rosbags.rosbag2.reader import zstd  # the standard library's module, or its backport before Python 3.14
from rosbags.typesys import Stores, get_typestore

from jaql_nav.bags.mcap_storage import iterate_mcap_messages
from jaql_nav.bags.sqlite_storage import iterate_sqlite_messages
from jaql_nav.bags.storage_files import (
    MCAP_SUFFIX,
    ZSTD_SUFFIX,
    StorageFiles,
    StoredMessage,
    StoredTopic,
    TopicFilter,
    find_storage_files,
    get_uncompressed_name,
    is_storage_file,
)
from jaql_nav.bags.topics import normalize_topic
from jaql_nav.common.geometry import Array
from jaql_nav.common.message_fields import quaternions_to_yaws, stamp_to_seconds, velocity_from_message
from jaql_nav.errors import BagError

_ODOMETRY_TYPE = "nav_msgs/msg/Odometry"
_TYPES = (_ODOMETRY_TYPE, "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped")
# By stored name. Before Dashing, ROS 2 type names had no /msg.
_SELECTED_TYPES = {stored_name: name for name in _TYPES for stored_name in (name, name.replace("/msg/", "/"))}
_ROS1_FORMAT, _ROS2_FORMAT = "ros1", "cdr"  # serialization formats
_ROS1_MAGIC = b"#ROSBAG"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # a CDR message starts with a zero byte, so the two cannot be confused
_PROGRESS_INTERVAL = 500  # messages

ProgressCallback = Callable[[float], object]  # takes the fraction that has been read


class Bag(NamedTuple):
    """A table for each topic of a selected type, sorted by arrival time, in seconds on the recorder's clock."""

    odometry: dict[str, Array]  # (n, 5): arrival time, stamp, and x, y and yaw in the odometry frame
    commands: dict[str, Array]  # (n, 3): arrival time, speed and turn rate
    skipped_topic_count: int = 0
    fingerprint: str = ""  # independent of the bag's name and format, and of which topics are imported
    missing_files: tuple[str, ...] = ()  # storage files that metadata.yaml lists, and the directory lacks


def read_bag(path: Path, on_progress: ProgressCallback = lambda fraction: None) -> Bag:
    """Decode with ROS's standard definitions, so that a bag needs none and vendors' types have no effect."""
    with _translate_errors(path):
        files = _find_files(path)
    is_ros1 = not is_storage_file(files.paths[0])
    iterate_messages = _iterate_ros1_messages if is_ros1 else _iterate_ros2_messages
    builder = _BagBuilder(is_ros1)
    for file_index, file_path in enumerate(files.paths):
        with _translate_errors(file_path):
            for index, message in enumerate(iterate_messages(file_path, builder.add_topic)):
                builder.add_message(message)
                if index % _PROGRESS_INTERVAL == 0:
                    on_progress((file_index + message.progress) / len(files.paths))
    return builder.build_bag(files.missing_names)


def _find_files(path: Path) -> StorageFiles:
    if path.is_dir():
        if not (files := find_storage_files(path)).paths:
            raise BagError("the directory has no .mcap or .db3 file")
        return files
    if not path.is_file():
        raise BagError("there is no such file or directory")
    if not is_storage_file(path):
        with path.open("rb") as file:
            if not _ROS1_MAGIC.startswith(file.read(len(_ROS1_MAGIC))):
                raise BagError("it is not a ROS 1 bag, a ROS 2 bag's directory, or a file that ends in .mcap or .db3")
    return StorageFiles([path])


def _iterate_ros1_messages(path: Path, topic_filter: TopicFilter) -> Iterator[StoredMessage]:
    with _FilteredRos1Reader(path) as reader:
        topics = {item.id: StoredTopic(item.topic, item.msgtype, _ROS1_FORMAT) for item in reader.connections}
        connections = [connection for connection in reader.connections if topic_filter(topics[connection.id])]
        total_count = sum(connection.msgcount for connection in connections)
        for index, (connection, arrival_ns, data) in enumerate(reader.messages(connections) if connections else ()):
            yield StoredMessage(topics[connection.id], arrival_ns, data, index / total_count)


def _iterate_ros2_messages(path: Path, topic_filter: TopicFilter) -> Iterator[StoredMessage]:
    """Undo file compression and message compression, without depending on metadata.yaml's compression_mode."""
    with ExitStack() as stack:
        if path.suffix == ZSTD_SUFFIX:
            path = _decompress_file(path, Path(stack.enter_context(TemporaryDirectory())))
        iterate_messages = iterate_mcap_messages if path.name.endswith(MCAP_SUFFIX) else iterate_sqlite_messages
        for message in iterate_messages(path, topic_filter):
            is_compressed = message.data.startswith(_ZSTD_MAGIC)
            yield message._replace(data=zstd.decompress(message.data)) if is_compressed else message


def _decompress_file(path: Path, output_directory: Path) -> Path:
    output_path = output_directory / get_uncompressed_name(path)
    # rosbag2 does not end the frame if the file's size is a multiple of its 128 KiB buffer, though it writes all the
    # data. EOFError is therefore no proof of truncation, which the storage format's reader detects instead.
    with zstd.open(path, "rb") as source, output_path.open("wb") as output, suppress(EOFError):
        while block := source.read1():  # read() would discard its partial result at an EOFError
            output.write(block)
    return output_path


@cache
def _get_deserializer(is_ros1: bool) -> Callable[[bytes, str], Any]:
    if is_ros1:
        return get_typestore(Stores.ROS1_NOETIC).deserialize_ros1
    return get_typestore(Stores.ROS2_HUMBLE).deserialize_cdr


class _BagBuilder:
    """Decodes messages into compact rows, so that no message object is retained."""

    def __init__(self, is_ros1: bool) -> None:
        self._deserialize = _get_deserializer(is_ros1)
        self._serialization_format = _ROS1_FORMAT if is_ros1 else _ROS2_FORMAT
        self._odometry: dict[str, array[float]] = {}  # rows of arrival time, stamp, x, y and quaternion
        self._commands: dict[str, array[float]] = {}
        self._topic_names: set[str] = set()
        self._selected_names: set[str] = set()

    def add_topic(self, topic: StoredTopic) -> bool:
        """Returns whether the topic's type is selected."""
        self._topic_names.add(topic.name)
        if topic.type_name not in _SELECTED_TYPES:
            return False
        if topic.serialization_format != self._serialization_format:
            raise BagError(
                f"{topic.name} has the serialization format '{topic.serialization_format}', "
                f"and only '{self._serialization_format}' is supported"
            )
        self._selected_names.add(topic.name)
        return True

    def add_message(self, stored: StoredMessage) -> None:
        type_name = _SELECTED_TYPES[stored.topic.type_name]
        message = self._deserialize(stored.data, type_name)
        row: tuple[float, ...]
        if type_name == _ODOMETRY_TYPE:
            # The twist is not read: it can have spikes, and some bases copy the command into it.
            position, q = message.pose.pose.position, message.pose.pose.orientation
            row = stamp_to_seconds(message.header.stamp), position.x, position.y, q.x, q.y, q.z, q.w
            buffers = self._odometry
        else:
            row, buffers = velocity_from_message(message), self._commands
        buffers.setdefault(normalize_topic(stored.topic.name), array("d")).extend((stored.arrival_ns / 1e9, *row))

    def build_bag(self, missing_files: tuple[str, ...]) -> Bag:
        raw_odometry, commands = _build_tables(self._odometry, 8), _build_tables(self._commands, 3)
        odometry = {
            topic: np.column_stack([rows[:, :4], quaternions_to_yaws(rows[:, 4:])])
            for topic, rows in raw_odometry.items()
        }
        skipped_topic_count = len(self._topic_names - self._selected_names)
        return Bag(odometry, commands, skipped_topic_count, _compute_fingerprint(raw_odometry, commands), missing_files)


def _build_tables(buffers: dict[str, "array[float]"], column_count: int) -> dict[str, Array]:
    tables = {topic: np.array(buffer).reshape(-1, column_count) for topic, buffer in buffers.items()}
    return {topic: rows[np.argsort(rows[:, 0], kind="stable")] for topic, rows in tables.items()}


def _compute_fingerprint(raw_odometry: dict[str, Array], commands: dict[str, Array]) -> str:
    """Models store this hash to detect a repeated import, so its input must never change by one bit.

    It therefore has its own yaw formula: SciPy's result differs in rounding, and may differ between releases.
    """

    def compute_yaw(x: float, y: float, z: float, w: float) -> float:
        sin, cos = 2 * (w * z + x * y), w * w + x * x - y * y - z * z
        return math.atan2(sin, cos) if sin or cos else math.nan

    tables = list(commands.values())
    for rows in raw_odometry.values():
        tables.append(np.column_stack([rows[:, :4], [compute_yaw(*row.tolist()) for row in rows[:, 4:]]]))
    digests = sorted(hashlib.sha256(table.tobytes()).digest() for table in tables)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:12]


@contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except BagError:
        raise
    except OSError as error:
        raise BagError(f"it cannot be read, or is truncated: {path.name}: {error.strerror or error}") from None
    except Exception as error:  # the decompressor, database and parser each raise their own types for corrupt data
        raise BagError(f"it is truncated or damaged: {path.name}: {str(error) or type(error).__name__}") from None


class _FilteredRos1Reader(rosbag1.Reader):
    """Discards the index entries of skipped topics, which would otherwise use memory for each message."""

    def read_index_data(self, pos: int, indexes: dict[int, list[Any]]) -> None:
        super().read_index_data(pos, indexes)
        for connection in self.connections:
            if connection.msgtype not in _SELECTED_TYPES:
                indexes[connection.id].clear()
