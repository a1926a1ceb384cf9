"""Plots, the HTML report and the teaching window."""
