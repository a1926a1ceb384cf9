"""Variants of the built-in profiles."""

from dataclasses import replace

from jaql_nav.profile import load_profile


def load_constant_speed_profile(name):
    """The bounding disc of a built-in robot, at constant speed: the problem of the original method."""
    return replace(load_profile(name), footprint=None, max_speed=None, max_reverse_speed=None)
