"""A ROS 2 bag's directory is read whatever its metadata.yaml contains."""

import re
import shutil
from pathlib import Path

import pytest

from jaql_nav.bags.reader import read_bag
from jaql_nav.bags.storage_files import find_storage_files
from test.support.bag_import import SHORT_LOG, assert_contains_short_log
from test.support.bags import write_bag

METADATA_FAULTS = {
    "empty storage identifier": (r"storage_identifier: \w+", 'storage_identifier: ""'),
    "wrong storage identifier": (r"storage_identifier: \w+", "storage_identifier: rosbag_v2"),
    "wrong compression mode": (r"compression_mode: .*", "compression_mode: FILE"),
    "wrong message counts": (r"message_count: \d+", "message_count: 99999"),
    "wrong file name": (r"- bag\.", "- renamed_0."),
    "directory in the file name": (r"- bag\.", "- bag/bag."),
    "wrong topic": (r"/odom", "/other"),
    "newer version": (r"version: 8", "version: 99"),
    "empty": (r"(?s).+", ""),
    "invalid YAML": (r"(?s).+", "{[: \0"),
    "wrong structure": (r"(?s).+", "rosbag2_bagfile_information: {relative_file_paths: [1]}"),
}


@pytest.mark.parametrize("bag_format", ["sqlite3-message", "mcap"])
@pytest.mark.parametrize("fault", METADATA_FAULTS)
def test_wrong_metadata_has_no_effect(fault, bag_format):
    metadata_path = write_bag(Path("bag"), SHORT_LOG, bag_format) / "metadata.yaml"
    text, replacement_count = re.subn(*METADATA_FAULTS[fault], metadata_path.read_text())
    assert replacement_count
    metadata_path.write_text(text)
    bag = read_bag(Path("bag"))
    assert_contains_short_log(bag)
    assert not bag.missing_files


def test_copies_and_partial_files_in_the_directory_are_ignored():
    path = write_bag(Path("bag"), SHORT_LOG)
    shutil.copy(path / "bag.mcap", path / "filtered.mcap")
    (path / "bag.mcap.zstd").touch()
    (path / "._bag.mcap").touch()
    assert find_storage_files(path).paths == [path / "bag.mcap"]
    (path / "metadata.yaml").unlink()
    assert find_storage_files(path).paths == [path / "bag.mcap", path / "filtered.mcap"]


def test_split_file_that_stale_metadata_omits_is_found(tmp_path):
    paths = [tmp_path / f"bag_{index}.db3" for index in range(2)]
    for path in paths:
        path.touch()
    Path("metadata.yaml").write_text("rosbag2_bagfile_information: {relative_file_paths: [bag_0.db3]}")
    assert find_storage_files(tmp_path) == (paths, ())
