"""RViz for a real robot, which may have a namespace. `--show-args` lists the arguments."""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

from jaql_nav.bringup.operator_nodes import build_rviz_remappings
from jaql_nav.common.files import find_package_resource

ARGUMENTS = {
    "robot": "The profile, as for robot.launch.py. It selects the default topics",
    "namespace": "The robot's ROS namespace",
    "scan": "The laser's topic, if it is not the default for this robot",
    "odom": "The odometry topic, likewise",
    "tf": "/tf for a robot that publishes its transforms outside its namespace",
    "tf_static": "/tf_static, likewise",
    "use_sim_time": "true for a robot in an external simulator",
}


def build_nodes(context: LaunchContext) -> list[Node]:
    arguments = {name: context.launch_configurations[name] for name in ARGUMENTS}
    topics = {name: arguments[name] for name in ("scan", "odom", "tf", "tf_static") if arguments[name]}
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=arguments["namespace"] or None,
        arguments=["-d", str(find_package_resource("config/jaql.rviz"))],
        parameters=[{"use_sim_time": arguments["use_sim_time"].lower() in ("true", "1")}],
        remappings=list(build_rviz_remappings(arguments["robot"], topics).items()),
        output="screen",
    )
    return [rviz]


def generate_launch_description() -> LaunchDescription:
    declarations = [DeclareLaunchArgument(name, default_value="", description=text) for name, text in ARGUMENTS.items()]
    return LaunchDescription([*declarations, OpaqueFunction(function=build_nodes)])
