"""Geometry, enums, messages between the nodes, and file input and output."""
