"""The layouts that the options of rosbag2's MCAP plugin produce, and that the writer in `rosbags` does not."""

import struct
import zlib
from pathlib import Path

import lz4.frame
import pytest
from rosbags import rosbag2

from jaql_nav.bags.reader import read_bag
from jaql_nav.errors import BagError
from test.support.bag_import import SHORT_LOG, assert_contains_short_log
from test.support.bags import write_bag

MAGIC = b"\x89MCAP0\r\n"


def encode_string(text):
    return struct.pack("<I", len(text)) + text.encode()


def encode_record(opcode, *fields):
    content = b"".join(fields)
    return struct.pack("<BQ", opcode, len(content)) + content


def encode_chunk(records, compression=""):
    content = b"".join(records)
    data = lz4.frame.compress(content) if compression == "lz4" else content
    header = struct.pack("<QQQI", 0, 2**63, len(content), zlib.crc32(content))
    return encode_record(0x06, header, encode_string(compression), struct.pack("<Q", len(data)), data)


def write_mcap(records):
    header = encode_record(0x01, encode_string("ros2"), encode_string("test"))
    path = Path("custom.mcap")
    path.write_bytes(b"".join([MAGIC, header, *records, encode_record(0x02, bytes(20)), MAGIC]))
    return path


@pytest.fixture
def records():
    """Schemas with the encoding "unknown", channels, and messages in reverse order."""
    definitions = []
    with rosbag2.Reader(write_bag(Path("bag"), SHORT_LOG, vendor_message_count=5)) as reader:
        for connection in reader.connections:
            identifier = struct.pack("<H", connection.id)
            definitions += [
                encode_record(0x03, identifier, *map(encode_string, (connection.msgtype, "unknown", ""))),
                encode_record(0x04, identifier, identifier, *map(encode_string, (connection.topic, "cdr", ""))),
            ]
        messages = [
            encode_record(0x05, struct.pack("<HIQQ", connection.id, 0, arrival_ns, 0), data)
            for connection, arrival_ns, data in reader.messages()
        ]
    return definitions + messages[::-1]


def test_unchunked_messages_out_of_order_are_read(records):
    assert_contains_short_log(read_bag(write_mcap(records)))


@pytest.mark.parametrize("compression", ["", "lz4"])
def test_chunks_without_indexes_are_read(records, compression):
    chunks = [encode_chunk(records[start : start + 100], compression) for start in range(0, len(records), 100)]
    assert_contains_short_log(read_bag(write_mcap(chunks)))


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda records: [*records[:50], bytes(900), *records[50:]],
        lambda records: [*records[:50], records[50][:20], *records[51:]],
        lambda records: [encode_chunk(records)[:-1] + b"\xff"],
        lambda records: [*records[:-1], encode_record(0x0B, struct.pack("<Q", 605), bytes(38))],
        lambda records: records[2:],
    ],
    ids=["zeroed range", "short record", "wrong CRC", "fewer messages than the statistics", "no channel"],
)
def test_corruption_before_an_intact_footer_is_detected(records, corrupt):
    with pytest.raises(BagError, match="damaged"):
        read_bag(write_mcap(corrupt(records)))
