"""The built-in 2D simulator: scenes, a robot, a scripted teacher, and a Gymnasium environment."""
