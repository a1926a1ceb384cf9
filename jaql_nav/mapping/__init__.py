"""Obstacle points that persist after they leave the laser's field of view."""
