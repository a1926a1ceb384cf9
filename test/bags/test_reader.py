"""Reading each bag format."""

import os
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from rosbags.rosbag2.reader import zstd

from jaql_nav.bags.reader import read_bag
from jaql_nav.errors import BagError
from test.support.bag_import import SHORT_LOG, assert_contains_short_log
from test.support.bags import ALL_FORMATS, EPOCH, get_storage_file, write_bag, write_split_bag


@pytest.mark.parametrize("bag_format", ALL_FORMATS)
@pytest.mark.parametrize("stamped", [False, True])
def test_every_format_round_trips(bag_format, stamped):
    path = write_bag(Path("bag"), SHORT_LOG, bag_format, stamped, vendor_message_count=5)
    for bag in map(read_bag, {path, get_storage_file(path)}):
        assert_contains_short_log(bag)
        assert bag.skipped_topic_count == 1


@pytest.mark.parametrize("bag_format", [name for name in ALL_FORMATS if name != "ros1"])
def test_split_bag_without_metadata_equals_the_unsplit_bag(bag_format):
    logs = [{topic: np.array_split(rows, 11)[index] for topic, rows in SHORT_LOG.items()} for index in range(11)]
    write_split_bag(Path("split"), logs, bag_format)
    fractions = []
    bag = read_bag(Path("split"), fractions.append)
    assert_contains_short_log(bag)
    assert bag.fingerprint == read_bag(write_bag(Path("bag"), SHORT_LOG)).fingerprint
    assert fractions == sorted(fractions) and 0 <= fractions[0] < fractions[-1] <= 1


def test_compressed_file_whose_frame_rosbag2_did_not_end_is_read():
    storage_file = get_storage_file(write_bag(Path("bag"), SHORT_LOG, "sqlite3"))
    compressor = zstd.ZstdCompressor()
    Path("bag.db3.zstd").write_bytes(compressor.compress(storage_file.read_bytes(), compressor.FLUSH_BLOCK))
    assert_contains_short_log(read_bag(Path("bag.db3.zstd")))


@pytest.mark.parametrize("bag_format", ALL_FORMATS)
def test_truncation_at_any_length_is_detected(bag_format):
    path = write_bag(Path("bag"), SHORT_LOG, bag_format, vendor_message_count=5)
    storage_file = get_storage_file(path)
    size = storage_file.stat().st_size
    lengths = {*range(size - 64, size), *range(0, size, 4096), *range(0, size, 9973), *range(0, 128, 7)}
    for length in sorted(lengths, reverse=True):
        os.truncate(storage_file, length)
        for argument in {path, storage_file}:
            with pytest.raises(BagError, match="truncated"):
                read_bag(argument)


def test_fingerprint_equals_the_one_that_existing_models_store():
    t = np.arange(12) / 4
    topics = {
        "/odom": np.column_stack([EPOCH + t, EPOCH + t, t, -t, t]),
        "/cmd_vel": np.column_stack([EPOCH + t, t, t]),
    }
    assert read_bag(write_bag(Path("bag"), topics)).fingerprint == "df3bd8ae6a3f"


@pytest.mark.parametrize("bag_format", ["ros1", "sqlite3", "mcap"])
def test_memory_does_not_grow_with_skipped_messages(bag_format):
    def measure_peak_memory(count):
        path = write_bag(
            Path(f"bag{count}"), SHORT_LOG, bag_format, vendor_message_count=count, vendor_message_size=1000
        )
        read_bag(path)  # the first call compiles the decoders
        tracemalloc.start()
        read_bag(path)
        peak_size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        shutil.rmtree(path, ignore_errors=True)
        return peak_size

    assert measure_peak_memory(15_000) < measure_peak_memory(4000) + 500_000
