"""Find the storage files of a ROS 2 bag, and define what the reader of each storage format yields.

metadata.yaml is only a hint. A killed recorder does not write it, and a reindex or a rename can leave it wrong.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

import yaml

MCAP_SUFFIX, SQLITE_SUFFIX, ZSTD_SUFFIX = ".mcap", ".db3", ".zstd"

_METADATA_NAME = "metadata.yaml"


class StoredTopic(NamedTuple):
    name: str
    type_name: str
    serialization_format: str


class StoredMessage(NamedTuple):
    topic: StoredTopic
    arrival_ns: int  # on the recorder's clock
    data: bytes
    progress: float  # the fraction of the file that has been read


TopicFilter = Callable[[StoredTopic], bool]  # called for every topic of a file; returns whether to yield its messages


class StorageFiles(NamedTuple):
    paths: list[Path]
    missing_names: tuple[str, ...] = ()  # of files that metadata.yaml lists


def get_uncompressed_name(path: PurePath) -> str:
    return path.name.removesuffix(ZSTD_SUFFIX)


def is_storage_file(path: PurePath) -> bool:
    return get_uncompressed_name(path).endswith((MCAP_SUFFIX, SQLITE_SUFFIX))


def get_split_pattern(path: PurePath) -> PurePath:
    """A key that the files of one split recording share: the path, with each number in its name replaced."""
    return path.parent / re.sub(r"\d+", "0", get_uncompressed_name(path))


def find_storage_files(directory: Path) -> StorageFiles:
    """The storage files that are named like those in metadata.yaml, or all of them if there are none such."""
    paths_by_name: dict[str, Path] = {}
    for path in sorted(directory.iterdir()):
        if is_storage_file(path) and not path.name.startswith(".") and not path.is_dir():  # macOS adds ._NAME files
            # An interrupted compression leaves both NAME and a partial NAME.zstd, which sorts after it.
            paths_by_name.setdefault(get_uncompressed_name(path), path)
    listed_names = _read_listed_names(directory / _METADATA_NAME)
    patterns = {get_split_pattern(directory / name) for name in listed_names}
    paths = list(paths_by_name.values())
    paths = [path for path in paths if get_split_pattern(path) in patterns] or paths
    if len(paths) >= len(listed_names):  # a listed name that is absent was renamed
        return StorageFiles(paths)
    return StorageFiles(paths, tuple(sorted(listed_names - paths_by_name.keys())))


def resolve_bag_paths(arguments: Sequence[Path]) -> list[Path]:
    """Replace each metadata.yaml by its directory, and omit the files of a directory that is also in `arguments`."""
    paths = [path.parent if path.name == _METADATA_NAME else path for path in arguments]
    included_files: set[Path] = set()
    for path in paths:
        with suppress(OSError):  # it is not a directory, or the reader will report the error
            included_files.update(find_storage_files(path).paths)
    return [path for path in paths if path not in included_files]


def _read_listed_names(metadata_path: Path) -> set[str]:
    try:
        file_paths = yaml.safe_load(metadata_path.read_bytes())["rosbag2_bagfile_information"]["relative_file_paths"]
        return {get_uncompressed_name(PurePath(path)) for path in file_paths if is_storage_file(PurePath(path))}
    except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
        return set()
