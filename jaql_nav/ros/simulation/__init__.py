"""Scene management and lockstep scheduling for the simulation nodes."""
