"""The operator's third-party nodes: the gamepad's driver and RViz."""

from collections.abc import Mapping
from typing import NamedTuple

from jaql_nav.common.vendor_topics import VENDOR_TOPICS
from jaql_nav.control.gamepad import GamepadLayout, find_built_in_layout

# The guard node times out without `joy` messages. Autorepeat uses the node's clock, so that must be real time.
_AUTOREPEAT_PARAMETERS = {"autorepeat_rate": 20.0, "use_sim_time": False}
# game_controller_node repeats only after 50 ms with no SDL event, and publishes nothing for an event inside its dead
# zone (ros-drivers/joystick_drivers#304). With no dead zone, jitter is published, and coalescing limits that to 100 Hz.
_JITTER_PARAMETERS = {"deadzone": 0.0, "coalesce_interval_ms": 10}


class GamepadDriver(NamedTuple):
    package: str
    executable: str
    parameters: Mapping[str, str | int | float | bool]


def select_gamepad_driver(layout: GamepadLayout, device_id: int = 0) -> GamepadDriver:
    """The driver that numbers the buttons as `layout` does, judged by the lengths of its arrays."""
    layout_name = find_built_in_layout(layout.axis_counts[-1], layout.button_counts[-1])
    if layout_name == "playstation":  # SDL, and so joy_node, may number such a gamepad's buttons differently
        return GamepadDriver(
            "joy_linux", "joy_linux_node", {**_AUTOREPEAT_PARAMETERS, "dev": f"/dev/input/js{device_id}"}
        )
    parameters = {**_AUTOREPEAT_PARAMETERS, "device_id": device_id}
    if layout_name == "game_controller":
        return GamepadDriver("joy", "game_controller_node", parameters | _JITTER_PARAMETERS)
    return GamepadDriver("joy", "joy_node", parameters)


def build_rviz_remappings(robot: str, topics: Mapping[str, str]) -> dict[str, str]:
    """`topics` overrides the names of scan, odom, tf and tf_static.

    tf2 subscribes to the absolute names /tf and /tf_static, which RViz's namespace would not affect.
    """
    names = {"tf": "tf", "tf_static": "tf_static", **VENDOR_TOPICS.get(robot, {}), **topics}
    return {f"/{topic}" if topic in ("tf", "tf_static") else topic: name for topic, name in names.items()}
