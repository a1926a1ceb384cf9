"""Training schedules, metrics and episode diagnostics."""
