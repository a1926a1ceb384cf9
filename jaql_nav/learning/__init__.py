"""Dynamics and value functions from recorded episodes, by locally weighted regression."""
