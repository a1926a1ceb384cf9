"""The pipeline from scan to command, the episode state machine, and operator input."""
