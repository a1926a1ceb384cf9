"""The five robot nodes, on a real robot. `--show-args` lists the arguments."""

from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.events.process import ProcessExited
from launch_ros.actions import Node

from jaql_nav.bringup.process_specs import PACKAGE, ROBOT_NODES
from jaql_nav.common.vendor_topics import VENDOR_TOPICS
from jaql_nav.control.gamepad import load_layout
from jaql_nav.profile import load_profile
from jaql_nav.ros.common.launching import handle_process_exit

ARGUMENTS = {
    "robot": "The profile: burger, waffle, turtlebot4, jackal, rosbot, car, or a path",
    "model": "The model file; ~/PROFILE.jaql by default",
    "gamepad": "The layout, if it is not the default for this robot: game_controller, xbox, playstation, or a path",
    "goal_heading": "true if goals have a heading as well as a position",
    "params": "A parameter file, such as a copy of config/jaql.yaml",
    "namespace": "The robot's ROS namespace",
    "scan": "The laser's topic, if it is not the default for this robot",
    "odom": "The odometry topic, likewise",
    "cmd_vel": "The base's topic, likewise",
    "joy": "The gamepad's topic, likewise",
    "nodes": f"The nodes to run on this computer, comma-separated; {','.join(ROBOT_NODES)} by default",
    "use_sim_time": "true for a robot in an external simulator",
}


def build_nodes(context: LaunchContext) -> list[Node]:
    arguments = {name: value for name in ARGUMENTS if (value := context.launch_configurations[name])}
    if "robot" not in arguments and "params" not in arguments:
        raise ValueError(f"give robot:=NAME. {ARGUMENTS['robot']}")
    if "robot" in arguments:  # so that an invalid profile is reported once, before any node starts
        load_profile(arguments["robot"])
    load_layout(arguments.get("gamepad", ""))
    parameter_files = [Path(arguments["params"]).expanduser()] if "params" in arguments else []
    if parameter_files and not parameter_files[0].is_file():  # launch_ros would only warn, and start without it
        raise ValueError(f"params: {parameter_files[0]} is not a file")
    overrides: dict[str, object] = {key: arguments[key] for key in ("robot", "model", "gamepad") if key in arguments}
    for key in {"use_sim_time", "goal_heading"} & set(arguments):
        overrides[key] = arguments[key].lower() in ("true", "1")
    topics = {name: arguments[name] for name in ("scan", "odom", "cmd_vel", "joy") if name in arguments}

    def build_node(name: str) -> Node:
        def on_exit(event: ProcessExited, context: LaunchContext) -> Action | None:
            # A base may keep the last command of a killed guard node. A restarted one first publishes zero velocity.
            if name == "guard" and event.returncode < 0 and not context.is_shutdown:
                return build_node(name)
            return handle_process_exit(name, event, context)

        return Node(
            package=PACKAGE,
            executable=name,
            namespace=arguments.get("namespace"),
            parameters=[*parameter_files, overrides] if overrides else parameter_files,
            remappings=list((VENDOR_TOPICS.get(arguments.get("robot", ""), {}) | topics).items()),
            output="screen",
            on_exit=on_exit,
        )

    return [build_node(name) for name in (arguments["nodes"].split(",") if "nodes" in arguments else ROBOT_NODES)]


def generate_launch_description() -> LaunchDescription:
    declarations = [DeclareLaunchArgument(name, default_value="", description=text) for name, text in ARGUMENTS.items()]
    return LaunchDescription([*declarations, OpaqueFunction(function=build_nodes)])
