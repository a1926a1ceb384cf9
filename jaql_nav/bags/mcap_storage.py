"""Read a rosbag2 storage file in the MCAP format (https://mcap.dev/spec), in one sequential pass.

No index is needed, so every writer option is supported. The reader in `rosbags` is not used, because it fails on chunks
without message indexes, on unchunked messages that are out of order, and on any schema whose encoding is "unknown".
"""

import struct
from collections.abc import Iterator
from enum import IntEnum
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from rosbags.rosbag2.storage_mcap import decompress, read_exact, read_sized, read_string

from jaql_nav.bags.storage_files import StoredMessage, StoredTopic, TopicFilter
from jaql_nav.errors import BagError

_MAGIC = b"\x89MCAP0\r\n"  # at the start and the end of a file
_RECORD_HEADER = struct.Struct("<BQ")  # opcode, content size
_SCHEMA_HEADER = struct.Struct("<H")  # schema ID
_CHANNEL_HEADER = struct.Struct("<HH")  # channel ID, schema ID
_MESSAGE_HEADER = struct.Struct("<H4xQ8x")  # channel ID, log time
_CHUNK_HEADER = struct.Struct("<16xQI")  # uncompressed size, CRC
_STATISTICS_HEADER = struct.Struct("<Q")  # message count


class _Opcode(IntEnum):
    INVALID = 0x00
    SCHEMA = 0x03
    CHANNEL = 0x04
    MESSAGE = 0x05
    CHUNK = 0x06
    STATISTICS = 0x0B


def iterate_mcap_messages(path: Path, topic_filter: TopicFilter) -> Iterator[StoredMessage]:
    type_names = {0: ""}  # by schema ID, where 0 means no schema
    topics: dict[int, StoredTopic | None] = {}  # by channel ID; None for a skipped topic
    message_count = 0
    with path.open("rb") as file:
        end_offset = path.stat().st_size - len(_MAGIC)
        file.seek(max(end_offset, 0))
        if end_offset < len(_MAGIC) or file.read() != _MAGIC:
            raise BagError(f"it is truncated: {path.name} has no MCAP footer")
        file.seek(0)
        if file.read(len(_MAGIC)) != _MAGIC:
            raise BagError(f"it is damaged: {path.name} has no MCAP header")
        for opcode, size, stream in _iterate_records(file, end_offset):
            if opcode == _Opcode.MESSAGE:
                message_count += 1
                channel_id, arrival_ns = _read_fields(stream, _MESSAGE_HEADER)
                if channel_id not in topics or size < _MESSAGE_HEADER.size:
                    raise BagError(f"it is damaged: message {message_count} of {path.name} has an invalid header")
                if (topic := topics[channel_id]) is not None:
                    data = read_exact(stream, size - _MESSAGE_HEADER.size)
                    yield StoredMessage(topic, arrival_ns, data, file.tell() / end_offset)
            elif opcode == _Opcode.SCHEMA:
                (schema_id,) = _read_fields(stream, _SCHEMA_HEADER)
                type_names[schema_id] = read_string(stream)
            elif opcode == _Opcode.CHANNEL:
                channel_id, schema_id = _read_fields(stream, _CHANNEL_HEADER)
                if channel_id not in topics:  # the summary section repeats channels, possibly without their schemas
                    topic = StoredTopic(read_string(stream), type_names.get(schema_id, ""), read_string(stream))
                    topics[channel_id] = topic if topic_filter(topic) else None
            elif opcode == _Opcode.STATISTICS:
                (expected_count,) = _read_fields(stream, _STATISTICS_HEADER)
                if message_count < expected_count:
                    raise BagError(f"it is damaged: {path.name} has {message_count} of {expected_count} messages")


def _iterate_records(stream: BinaryIO, end_offset: int) -> Iterator[tuple[int, int, BinaryIO]]:
    """Each record's opcode and size, and a stream at the start of its content. A chunk yields its records."""
    offset = stream.tell()
    while offset < end_offset:
        stream.seek(offset)
        opcode, size = _read_fields(stream, _RECORD_HEADER)
        offset += _RECORD_HEADER.size + size
        if opcode == _Opcode.INVALID or offset > end_offset:
            raise ValueError(f"invalid record with opcode {opcode} and size {size}")
        if opcode == _Opcode.CHUNK:
            uncompressed_size, crc = _read_fields(stream, _CHUNK_HEADER)
            compression = read_string(stream)
            records = decompress(read_sized(stream), compression, uncompressed_size, crc)
            yield from _iterate_records(BytesIO(records), uncompressed_size)
        else:
            yield opcode, size, stream


def _read_fields(stream: BinaryIO, layout: struct.Struct) -> tuple[int, ...]:
    return layout.unpack(read_exact(stream, layout.size))
