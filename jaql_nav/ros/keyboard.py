"""The keyboard node: publishes `joy` from a window's key events, as a substitute for a gamepad."""

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Joy
from std_msgs.msg import Header

from jaql_nav.control.gamepad import load_layout
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.diagnostic_names import GUARD_MOTION, JOYSTICK_BUTTON, LEARNER_EPISODE, LEARNER_TEACHING
from jaql_nav.ros.common.node import JaqlNode, spin_node

_FRAME_PERIOD = 1 / 30  # seconds
_DIAGNOSTIC_LABELS = {
    LEARNER_EPISODE: "Episode",
    LEARNER_TEACHING: "Teaching",
    GUARD_MOTION: "Guard",
    JOYSTICK_BUTTON: "Last key",
}


class KeyboardNode(JaqlNode):
    """One callback reads and publishes the keys, so if the window hangs, `joy` times out and the robot stops."""

    def __init__(self) -> None:
        # Imported here, so that a missing pygame is a one-line error.
        from jaql_nav.visualization.window.keyboard_teleop import KeyboardTeleopWindow

        super().__init__("keyboard", default_robot="burger")  # the robot selects only the default layout
        self._window = KeyboardTeleopWindow(load_layout(self.declare_static_parameter("gamepad", ""), self.robot))
        self._labels = {
            name.get_qualified_name(self.get_namespace()): label for name, label in _DIAGNOSTIC_LABELS.items()
        }
        self._diagnostic_messages: dict[str, str] = {}
        self._joy_publisher = self.create_topic_publisher(topics.JOY._replace(qos=topics.RELIABLE))
        self.create_topic_subscription(topics.DIAGNOSTICS, self._on_diagnostics)
        self.create_steady_timer(_FRAME_PERIOD, self._update_window)

    def close(self) -> None:
        self._publish_joy(*self._window.get_neutral_joy())

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        self._diagnostic_messages |= {status.name: status.message for status in message.status}

    def _update_window(self) -> None:
        self._publish_joy(*self._window.read_joy(_FRAME_PERIOD))
        messages = self._diagnostic_messages
        lines = [f"{label}: {messages[name]}" for name, label in self._labels.items() if name in messages]
        self._window.draw(lines or ["No diagnostics have been received from the robot's nodes."])
        self.is_finished = not self._window.is_open

    def _publish_joy(self, axes: list[float], buttons: list[int]) -> None:
        # The stamp must change even while simulated time is paused.
        header = Header(stamp=self.steady_clock.now().to_msg())
        self._joy_publisher.publish(Joy(header=header, axes=axes, buttons=buttons))


def main() -> None:
    spin_node(KeyboardNode)


if __name__ == "__main__":
    main()
