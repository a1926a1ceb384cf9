"""Recorded episodes, and the model file that stores them."""
