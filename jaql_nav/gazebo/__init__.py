"""Worlds for Gazebo and Gazebo Classic, and the commands that update them. This package does not import ROS."""
