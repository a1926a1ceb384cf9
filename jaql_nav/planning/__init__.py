"""Motion primitives, and the search over them that selects a command."""
