"""The joystick_teacher node: republishes the stick, and calls a service for each button press."""

import time
from functools import partial

from rclpy.task import Future
from sensor_msgs.msg import Joy
from std_srvs.srv import Trigger

from jaql_nav.common.enums import OperatorAction
from jaql_nav.common.message_fields import stamp_to_seconds
from jaql_nav.control.gamepad import ButtonEdgeDetector, load_layout
from jaql_nav.control.input_monitor import HEARTBEAT_PERIOD
from jaql_nav.control.joystick import Stick
from jaql_nav.errors import InputError
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.diagnostic_names import JOYSTICK_BUTTON, JOYSTICK_TEACHER_NODE
from jaql_nav.ros.common.node import ERROR, OK, WARN, JaqlNode, spin_node
from jaql_nav.safety.interlock import GAMEPAD_TIMEOUT
from jaql_nav.safety.watchdog import Watchdog


class JoystickTeacherNode(JaqlNode):
    def __init__(self) -> None:
        super().__init__(JOYSTICK_TEACHER_NODE)
        self._layout = load_layout(self.declare_static_parameter("gamepad", ""), self.robot)
        self._edge_detector = ButtonEdgeDetector(self._layout)
        self._watchdog = Watchdog(GAMEPAD_TIMEOUT + self.declare_timeout_margin())
        self._stick: Stick | None = None
        self._array_lengths: tuple[int, int] | None = None  # of the latest message's axes and buttons
        self._stick_publisher = self.create_topic_publisher(topics.STICK)
        self._clients_by_action = {
            action: self.create_client(Trigger, topics.get_service_name(action)) for action in OperatorAction
        }
        self.create_topic_subscription(topics.JOY, self._on_joy)
        self.create_steady_timer(HEARTBEAT_PERIOD, self._publish_stick)

    def _on_joy(self, message: Joy) -> None:
        array_lengths = (len(message.axes), len(message.buttons))
        if array_lengths != self._array_lengths:
            self._array_lengths, self._edge_detector = array_lengths, ButtonEdgeDetector(self._layout)
            warning = self._layout.describe_mismatch(*array_lengths)
            self.update_diagnostic(
                "gamepad", WARN if warning else OK, warning or f"the layout is '{self._layout.name}'"
            )
        try:
            stick, _ = self._layout.read_state(message.axes, message.buttons)
        except InputError:
            return
        is_new = self._watchdog.record_message(time.monotonic(), stamp_to_seconds(message.header.stamp))
        if is_new and stick != self._stick:
            self._stick = stick
            self._publish_stick()
        for action in self._edge_detector.update(message.buttons):
            self._call_service(action)

    def _publish_stick(self) -> None:
        """A message without axes means that there is no gamepad."""
        if self._watchdog.is_timed_out(time.monotonic()):
            self._stick = None
        message = Joy(axes=list(self._stick or ()))
        message.header.stamp = self.get_clock().now().to_msg()
        self._stick_publisher.publish(message)

    def _call_service(self, action: OperatorAction) -> None:
        client = self._clients_by_action[action]
        if client.service_is_ready():
            client.call_async(Trigger.Request()).add_done_callback(partial(self._on_response, action))
        else:  # the request is not queued, because the operator would not expect it to execute later
            message = f"{action}: the service {topics.get_service_name(action)} is not available"
            self.update_diagnostic(JOYSTICK_BUTTON.subject, ERROR, message)

    def _on_response(self, action: OperatorAction, future: Future) -> None:
        response = future.result()
        level = OK if response.success else WARN
        self.update_diagnostic(JOYSTICK_BUTTON.subject, level, f"{action}: {response.message}")


def main() -> None:
    spin_node(JoystickTeacherNode)


if __name__ == "__main__":
    main()
