"""Read a rosbag2 storage file in the sqlite3 format.

Only columns that exist in every schema version are read. The reader in `rosbags` is not used, because it ignores the
write-ahead log, and fails on any topic whose definition rosbag2 stored as "unknown".
"""

import shutil
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from jaql_nav.bags.storage_files import StoredMessage, StoredTopic, TopicFilter
from jaql_nav.errors import BagError

_MAGIC = b"SQLite format 3\0"
_HEADER = struct.Struct(">16sH6xII60xI4x")  # magic, page size, change counter, page count, version-valid-for number
_MAX_PAGE_SIZE = 65536  # bytes, which the header encodes as 1
_JOURNAL_SUFFIXES = ("-wal", "-journal")


def iterate_sqlite_messages(path: Path, topic_filter: TopicFilter) -> Iterator[StoredMessage]:
    with _open_database(path) as connection:
        rows = connection.execute("SELECT id, name, type, serialization_format FROM topics")
        topics = {row[0]: topic for row in rows if topic_filter(topic := StoredTopic(*row[1:]))}
        ((last_id,),) = connection.execute("SELECT max(id) FROM messages")
        query = f"SELECT id, topic_id, timestamp, data FROM messages WHERE topic_id IN ({','.join('?' * len(topics))})"
        for message_id, topic_id, arrival_ns, data in connection.execute(query, list(topics)):
            yield StoredMessage(topics[topic_id], arrival_ns, data, message_id / max(last_id, 1))


@contextmanager
def _open_database(path: Path) -> Iterator[sqlite3.Connection]:
    """Open the database without writing to its directory."""
    journals = [path.with_name(path.name + suffix) for suffix in _JOURNAL_SUFFIXES]
    journals = [journal for journal in journals if journal.is_file() and journal.stat().st_size]
    _validate_database_size(path, has_journal=bool(journals))
    with ExitStack() as stack:
        if journals:  # left by a killed recorder; SQLite's recovery writes to the files, so it runs on a copy
            temporary_directory = Path(stack.enter_context(TemporaryDirectory()))
            for source in (path, *journals):
                shutil.copyfile(source, temporary_directory / source.name)
            uri = (temporary_directory / path.name).as_uri()
        else:
            uri = f"{path.absolute().as_uri()}?immutable=1&mode=ro"
        yield stack.enter_context(closing(sqlite3.connect(uri, uri=True)))


def _validate_database_size(path: Path, has_journal: bool) -> None:
    """Raise BagError if the file is shorter than its header states.

    SQLite reads the missing part of a page as zeros, and whether it then reports an error depends on its version.
    """
    size = path.stat().st_size
    if size < _HEADER.size:
        raise BagError(f"it is truncated: {path.name} has {size} bytes, less than a database header")
    with path.open("rb") as file:
        magic, page_size, change_counter, page_count, valid_for = _HEADER.unpack(file.read(_HEADER.size))
    if magic != _MAGIC or page_size == 0:
        raise BagError(f"it is damaged: {path.name} has no SQLite header")
    page_size = _MAX_PAGE_SIZE if page_size == 1 else page_size
    expected_size = size + -size % page_size
    if change_counter == valid_for and not has_journal:  # otherwise the page count need not describe this file
        expected_size = max(expected_size, page_count * page_size)
    if size < expected_size:
        raise BagError(f"it is truncated: {path.name} has {size} of {expected_size} bytes")
