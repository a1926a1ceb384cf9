"""The learner node: owns the episode state machine and the model, and requests commands from the guard node."""

import time
from functools import partial
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseArray
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Joy, PointCloud2
from visualization_msgs.msg import MarkerArray

from jaql_nav.common.enums import EpisodeState, InputSource, LearnerName, Mode, OperatorAction
from jaql_nav.common.geometry import Pose, to_world
from jaql_nav.common.message_fields import stamp_to_seconds
from jaql_nav.common.messages import CommandFeedback, CommandRequest, EpisodeStatus
from jaql_nav.control.distributed import DistributedController
from jaql_nav.control.episode import EpisodeStateMachine, validate_seed
from jaql_nav.control.input_monitor import HEARTBEAT_PERIOD, InputMonitor
from jaql_nav.control.model_updater import ModelUpdater
from jaql_nav.errors import InputError
from jaql_nav.evaluation.episode_diagnostics import describe_simulation_effect
from jaql_nav.learning.jaql import Jaql
from jaql_nav.learning.learner import NO_PATH
from jaql_nav.perception.pose_buffer import PoseBuffer
from jaql_nav.ros.common import markers, topics
from jaql_nav.ros.common.diagnostic_names import LEARNER_EPISODE, LEARNER_NODE, LEARNER_TEACHING
from jaql_nav.ros.common.messages import (
    decode_key_values,
    encode_key_values,
    parse_goal,
    parse_obstacles,
    parse_odometry,
)
from jaql_nav.ros.common.node import ERROR, OK, WARN, JaqlNode, spin_node
from jaql_nav.storage.episode import Origin, use_origin

_OUTLINE_SPACING = 0.05  # metres between the points of the footprint's marker
_MODE_LABELS = {Mode.TEACH: "phase one, teaching", Mode.PRACTISE: "phase two, practising", Mode.DRIVE: "driving"}
_MODES_BY_ACTION = {
    OperatorAction.TEACH: Mode.TEACH,
    OperatorAction.PRACTISE: Mode.PRACTISE,
    OperatorAction.DRIVE: Mode.DRIVE,
}


class LearnerNode(JaqlNode):
    def __init__(self) -> None:
        super().__init__(LEARNER_NODE)
        timeout_margin = self.declare_timeout_margin()
        model_path = self.declare_static_parameter("model", "") or f"~/{Path(self.robot).stem}.jaql"
        learner_name = self.declare_static_parameter("learner", LearnerName.JAQL.value)
        seed = validate_seed(self.declare_static_parameter("seed", 0))
        lookahead = self.declare_static_parameter("lookahead", True)

        self._poses = PoseBuffer(self.profile)
        self._updater = ModelUpdater.open_model(model_path, self.profile, learner_name, lookahead, self.robot)
        self._episode = EpisodeStateMachine(self.profile, self._poses, self._updater, seed)
        self._inputs = InputMonitor(self._poses, timeout_margin)
        assert self._updater.store is not None
        self._model_path = self._updater.store.path
        self._origin = Origin.SIMULATED if self.get_parameter("use_sim_time").value else Origin.REAL
        with use_origin(self._origin):
            self._controller = DistributedController(self._episode, self._inputs)
        if self._origin == Origin.SIMULATED and (effect := describe_simulation_effect(self._updater.store)):
            self.get_logger().warning(effect)
        self._published_status: EpisodeStatus | None = None
        self._odometry_frame = ""

        self._request_publisher = self.create_topic_publisher(topics.COMMAND_REQUEST)
        self._status_publisher = self.create_topic_publisher(topics.STATUS)
        self._marker_publisher = self.create_topic_publisher(topics.MARKERS)
        self.create_topic_subscription(topics.ODOM, self._on_odometry)
        self.create_topic_subscription(topics.UNSEEN, self._on_unseen)
        self.create_topic_subscription(topics.OBSTACLES, self._on_obstacles)
        self.create_topic_subscription(topics.GOAL, self._on_goal)
        self.create_topic_subscription(topics.STICK, self._on_stick)
        self.create_topic_subscription(topics.BUMPER, lambda message: self._inputs.on_bumper(message.data))
        self.create_topic_subscription(topics.COMMAND_FEEDBACK, self._on_feedback)
        for action, mode in _MODES_BY_ACTION.items():
            self.create_trigger_service(action, partial(self._request_episode, mode))
        self.create_trigger_service(OperatorAction.STOP, self._stop_episode)
        self.create_trigger_service(OperatorAction.DISCARD, self._discard_episode)
        self.create_timer(self.profile.control_period, self._step_controller)
        self.create_steady_timer(HEARTBEAT_PERIOD, self._poll_controller)

    def close(self) -> None:
        """Stop the robot, and then save the episode."""
        self._request_publisher.publish(encode_key_values(CommandRequest(timed_out_input=InputSource.LEARNER)))
        self._controller.close()

    def _on_odometry(self, message: Odometry) -> None:
        try:
            t, pose = parse_odometry(message)
        except InputError:
            return
        self._odometry_frame = message.header.frame_id.lstrip("/")
        self._inputs.on_odometry(time.monotonic(), t, pose)

    def _on_obstacles(self, message: PointCloud2) -> None:
        self._inputs.on_obstacles(time.monotonic(), stamp_to_seconds(message.header.stamp), parse_obstacles(message))

    def _on_unseen(self, message: PointCloud2) -> None:
        self._inputs.on_unseen_points(stamp_to_seconds(message.header.stamp), parse_obstacles(message).points)

    def _on_goal(self, message: PoseArray) -> None:
        self._inputs.on_goal(time.monotonic(), parse_goal(message))

    def _on_stick(self, message: Joy) -> None:
        self._inputs.on_stick(time.monotonic(), (message.axes[0], message.axes[1]) if message.axes else None)

    def _on_feedback(self, message: DiagnosticStatus) -> None:
        self._controller.on_feedback(time.monotonic(), decode_key_values(CommandFeedback, message))

    def _request_episode(self, mode: Mode) -> str:
        with use_origin(self._origin):
            self._controller.request_episode(time.monotonic(), mode)
        self._publish_status()
        if self._episode.state == EpisodeState.RUNNING:
            return f"episode {self._episode.number} continues in the mode {mode}"
        return f"episode {self._episode.number} starts when the guard node enables motion"

    def _stop_episode(self) -> str:
        self._controller.stop_episode()
        self._step_controller()
        return "stopped"

    def _discard_episode(self) -> str:
        was_in_progress = self._episode.state in (EpisodeState.WAITING, EpisodeState.RUNNING)
        self._controller.discard_episode()
        return "the episode is discarded" if was_in_progress else "deleting the latest episode, if it was stored"

    def _step_controller(self) -> None:
        self._request_publisher.publish(encode_key_values(self._controller.step(time.monotonic(), self.get_time())))
        self._publish_status()
        if self._poses.latest and self._marker_publisher.get_subscription_count():
            self._publish_markers(self._poses.latest.pose)

    def _poll_controller(self) -> None:
        self._controller.poll(time.monotonic())
        self._publish_status()

    def _publish_markers(self, pose: Pose) -> None:
        path = self._controller.planned_path if self._episode.state == EpisodeState.RUNNING else NO_PATH
        label = markers.make_label(self._odometry_frame, "phase", pose[:2], self._describe_status())
        line = markers.make_line(self._odometry_frame, "arc", to_world(pose, path))
        outline = to_world(pose, self.profile.body.sample_outline(_OUTLINE_SPACING))
        footprint = markers.make_line(
            self._odometry_frame, "footprint", np.vstack([outline, outline[:1]]), markers.WHITE
        )
        self._marker_publisher.publish(MarkerArray(markers=[label, line, footprint]))

    def _publish_status(self) -> None:
        status, learner = self._controller.status, self._updater.learner
        if status != self._published_status:
            self._status_publisher.publish(encode_key_values(status))
            self._published_status = status
        level = WARN if status.state == EpisodeState.WAITING else OK
        self.update_diagnostic(LEARNER_EPISODE.subject, level, self._describe_status())
        if status.error:
            message = f"not saved: {status.error}. The save is retried at the next episode, and at shutdown"
            self.update_diagnostic("model", ERROR, message)
        else:
            self.update_diagnostic("model", OK, f"{self._model_path} holds {status.stored_count} episodes")
        if isinstance(learner, Jaql) and not self._updater.is_busy:  # only Jaql computes its action coverage
            self.update_diagnostic(LEARNER_TEACHING.subject, OK, learner.recommendation)

    def _describe_status(self) -> str:
        status = self._controller.status
        name = f"episode {status.episode_number}"
        if status.state == EpisodeState.WAITING:
            return f"{name} ({status.mode}) is waiting for the dead-man"
        if status.state == EpisodeState.RUNNING:
            assert status.mode is not None
            return f"{name}: {_MODE_LABELS[status.mode]}"
        result = f"{name} ended: {status.outcome}" if status.episode_number else "no episode yet"
        teleop = "centre the stick to drive" if self._inputs.is_recentre_required else "the stick drives"
        return f"{result}; {teleop}" + "; learning" * (status.state == EpisodeState.LEARNING)


def main() -> None:
    spin_node(LearnerNode)


if __name__ == "__main__":
    main()
