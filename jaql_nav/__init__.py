"""Teach a robot to reach goals among obstacles by driving it for a minute."""

from importlib import import_module
from typing import TYPE_CHECKING

from jaql_nav.errors import InputError, JaqlError, ModelError, ProfileError, SceneError

if TYPE_CHECKING:
    from jaql_nav.control.pipeline import Step
    from jaql_nav.navigator import Navigator
    from jaql_nav.perception.scan import Scan

__all__ = ["InputError", "JaqlError", "ModelError", "Navigator", "ProfileError", "Scan", "SceneError", "Step"]

_LAZY_EXPORTS = {"Navigator": "navigator", "Step": "control.pipeline", "Scan": "perception.scan"}


def __getattr__(name: str) -> object:
    """Import on first use, so that the guard node and `jaql --help` start without scikit-learn."""
    if name not in _LAZY_EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY_EXPORTS[name]}"), name)
