"""The schema versions and journal modes of rosbag2's sqlite3 plugin."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from jaql_nav.bags.reader import read_bag
from jaql_nav.errors import BagError
from test.support.bag_import import SHORT_LOG, assert_contains_short_log
from test.support.bags import execute_sql, get_storage_file, write_bag

SCHEMA_1 = """
    DROP TABLE schema; DROP TABLE metadata; DROP TABLE message_definitions;
    CREATE TABLE old_topics AS SELECT id, name, type, serialization_format FROM topics;
    DROP TABLE topics; ALTER TABLE old_topics RENAME TO topics;
"""
VARIANTS = {
    "schema 1": SCHEMA_1,
    "schema 2": SCHEMA_1 + "ALTER TABLE topics ADD offered_qos_profiles TEXT DEFAULT ''",
    "type names before Dashing": SCHEMA_1 + "UPDATE topics SET type = replace(type, '/msg/', '/')",
    "unknown definitions": "UPDATE message_definitions SET encoding = 'unknown', encoded_message_definition = ''",
    "checkpointed write-ahead log": "PRAGMA journal_mode = WAL",
    "largest page size": "PRAGMA page_size = 65536; VACUUM",
}


@pytest.fixture
def database_path():
    return get_storage_file(write_bag(Path("bag"), SHORT_LOG, "sqlite3", vendor_message_count=5))


def read_files(directory):
    return {path: path.read_bytes() for path in directory.iterdir()}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_is_read_without_writing_to_the_directory(database_path, variant):
    execute_sql(database_path, VARIANTS[variant])
    original_files = read_files(database_path.parent)
    assert_contains_short_log(read_bag(database_path.parent))
    assert read_files(database_path.parent) == original_files


def test_write_ahead_log_of_a_killed_recorder_is_read(database_path):
    Path("recording").mkdir()
    with closing(sqlite3.connect("recording/bag_0.db3", isolation_level=None)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("ATTACH ? AS source", [str(database_path)])
        for table in ("topics", "messages"):
            connection.execute(f"CREATE TABLE {table} AS SELECT * FROM source.{table}")
        directory = shutil.copytree(Path("recording"), Path("killed"))
    original_files = read_files(directory)
    assert len(original_files[directory / "bag_0.db3-wal"]) > len(original_files[directory / "bag_0.db3"])
    assert_contains_short_log(read_bag(directory))
    assert read_files(directory) == original_files


def test_unsupported_serialization_format_is_named(database_path):
    execute_sql(database_path, "UPDATE topics SET serialization_format = 'other'")
    with pytest.raises(BagError, match="/odom has the serialization format 'other'"):
        read_bag(database_path)


def test_file_without_a_database_header_is_refused():
    Path("bag.db3").write_bytes(bytes(4096))
    with pytest.raises(BagError, match="damaged: bag.db3"):
        read_bag(Path("bag.db3"))
