"""Package resources, and errors in writing output files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jaql_nav.errors import InputError

PACKAGE_DIRECTORY = Path(__file__).absolute().parents[1]


def find_package_resource(name: str) -> Path:
    """A file in config/ or worlds/: in a checkout, or in share/jaql_nav, where pip and colcon install it."""
    directories = [
        PACKAGE_DIRECTORY.resolve().parent,
        *(parent / "share" / "jaql_nav" for parent in PACKAGE_DIRECTORY.parents),
    ]
    for directory in directories:
        if (directory / name).is_file():
            return directory / name
    raise FileNotFoundError(f"{name} was not installed with jaql_nav")


@contextmanager
def translate_write_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    """Raise an InputError that names `path` in place of an OSError."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
