"""Sampling and checks of a live robot, for `jaql check`."""
