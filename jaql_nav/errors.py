"""Errors for invalid input. Each message is one line that names the cause."""

ERROR_PREFIX = "error: "  # starts the last line of a process that exits with a JaqlError


class JaqlError(Exception):
    """Base class of every error that a user can correct."""


class ProfileError(JaqlError):
    """A robot profile is missing or invalid."""


class SceneError(JaqlError):
    """A scene file or task name is missing or invalid."""


class ModelError(JaqlError):
    """A model file is missing, damaged, another robot's, or cannot be written."""


class EmptyModelError(ModelError):
    """A model file has zero bytes, as after an interrupted creation. It can be initialized again."""


class BagError(JaqlError):
    """A bag is missing, damaged, or has no usable driving."""


class InputError(JaqlError, ValueError):
    """A pose, goal, scan, stick or call is invalid."""
