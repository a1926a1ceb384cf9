"""Snapshots of a directory, to assert that a command changes no file."""

from pathlib import Path


def read_directory(directory="."):
    """The contents of each file in `directory`, by name."""
    return {path.name: path.read_bytes() for path in Path(directory).iterdir()}
