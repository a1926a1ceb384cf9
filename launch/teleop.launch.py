"""The gamepad's driver, on whichever computer the gamepad is connected to."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node


def generate_launch_description() -> LaunchDescription:
    driver = Node(
        package="joy",
        executable="game_controller_node",
        namespace=LaunchConfiguration("namespace"),
        # The guard node times out without `joy` messages. Autorepeat uses the node's clock, so that must be real time.
        parameters=[{"device_id": LaunchConfiguration("device_id"), "autorepeat_rate": 20.0, "use_sim_time": False}],
        output="screen",
    )
    return LaunchDescription(
        [
            DeclareLaunchArgument("namespace", default_value="", description="The robot's ROS namespace"),
            DeclareLaunchArgument("device_id", default_value="0", description="From joy_enumerate_devices"),
            driver,
        ]
    )
