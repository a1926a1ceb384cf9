"""Gazebo, the bridge, the five robot nodes and the trainer. `--show-args` lists the arguments."""

from launch import LaunchDescription

from jaql_nav.ros.common.launching import build_launch_description


def generate_launch_description() -> LaunchDescription:
    return build_launch_description("gazebo")
