"""Runs the training schedule in simulation: phase one, phase two, and an evaluation after every fifth episode."""

import time
from collections.abc import Callable

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from sensor_msgs.msg import Joy
from std_msgs.msg import Bool, Header
from std_srvs.srv import Trigger

from jaql_nav.bringup.arguments import ARGUMENTS, TeacherName
from jaql_nav.common.enums import EpisodeState, Mode, Outcome, parse_enum
from jaql_nav.common.geometry import Point, Pose
from jaql_nav.common.messages import EpisodeStatus
from jaql_nav.control.gamepad import load_layout
from jaql_nav.control.joystick import Stick
from jaql_nav.errors import InputError, JaqlError
from jaql_nav.evaluation.schedule import build_evaluation_schedule, build_training_schedule
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.messages import decode_key_values, parse_odometry
from jaql_nav.ros.common.node import spin_node
from jaql_nav.ros.simulation.coroutine_node import CoroutineNode, NodeCoroutine, WaitCondition
from jaql_nav.ros.simulation.scene_manager import TRUE_POSE, is_goal_acknowledged
from jaql_nav.sim.episode import EpisodeResult, EpisodeSpec, classify_outcome
from jaql_nav.sim.robot import get_ground_truth
from jaql_nav.sim.scene import Scene
from jaql_nav.sim.teacher import ScriptedTeacher
from jaql_nav.sim.world import draw_scene, load_and_validate_scenes
from jaql_nav.visualization.results_logger import ResultsLogger

_NODE_TIMEOUT = 60.0  # seconds for the other nodes to start, to acknowledge a goal, or to start an episode
_DISCOVERY_TIME = 3.5  # seconds: DDS announces every 3 s, and a second robot must be discovered before any motion
_MAX_EPISODE_COUNT = 1000  # for each of the count parameters
_PENETRATION_TOLERANCE = 1e-3  # metres of overlap with an obstacle that do not count as contact
_NEUTRAL_STICK: Stick = (0.0, 0.0)
_GOAL_TIMEOUT_MESSAGE = (
    "the learner has not received the scene's goal: is the simulation paused, or goal_memory not running?"
)


class TrainerNode(CoroutineNode):
    def __init__(self) -> None:
        super().__init__("trainer", default_robot="burger")
        self._world = self.declare_static_parameter("world", "post")
        teacher_name = self.declare_static_parameter("teacher", TeacherName.SCRIPTED.value)
        self._is_teacher_scripted = parse_enum(TeacherName, "teacher", teacher_name) == TeacherName.SCRIPTED
        load_and_validate_scenes(self._world, self.profile)
        self._layout = load_layout(self.declare_static_parameter("gamepad", ""), self.robot)
        schedule_coroutine = self._run_schedule(
            teach_count=self._declare_count_parameter("teach"),
            practise_count=self._declare_count_parameter("practise"),
            validation_count=self._declare_count_parameter("scored"),
            evaluation_count=self._declare_count_parameter("evaluate"),
            seed=self._declare_seed_parameter(),
        )
        self._results_logger = ResultsLogger(
            self.profile, self.declare_static_parameter("results", ""), self.declare_static_parameter("picture", "")
        )

        self._status, self._has_received_status = EpisodeStatus(), False
        self._goal: Point | None = None  # in the odometry frame
        self._t = 0.0  # simulated seconds
        self._has_contact = False
        self._path: list[Pose] = []  # true poses, in the scene's frame
        self._teacher_policy: Callable[[Pose], Stick] | None = None
        self._joy_publisher = (
            self.create_topic_publisher(topics.JOY._replace(qos=topics.RELIABLE)) if self._is_teacher_scripted else None
        )
        self._parameter_client = self.create_client(SetParametersAtomically, "simulator/set_parameters_atomically")
        self._trigger_clients = {
            action: self.create_client(Trigger, topics.get_service_name(action)) for action in ("new_scene", *Mode)
        }
        self.create_topic_subscription(topics.STATUS, self._on_status)
        self.create_topic_subscription(topics.GOAL_POSE, self._on_goal)
        self.create_topic_subscription(topics.BUMPER, self._on_bumper)
        self.create_topic_subscription(TRUE_POSE, self._on_true_pose)
        self.start_coroutine(schedule_coroutine)

    def _declare_count_parameter(self, name: str) -> int:
        count = self.declare_static_parameter(name, int(ARGUMENTS["sim"][name].default))
        if not 0 <= count <= _MAX_EPISODE_COUNT:
            raise InputError(f"the parameter '{name}' must be 0 to {_MAX_EPISODE_COUNT}, not {count}")
        return count

    def _declare_seed_parameter(self) -> int:
        seed = self.declare_static_parameter("seed", int(ARGUMENTS["sim"]["seed"].default))
        if seed < 0:
            raise InputError(f"the parameter 'seed' must be 0 or more, not {seed}")
        return seed

    def _run_schedule(
        self, teach_count: int, practise_count: int, validation_count: int, evaluation_count: int, seed: int
    ) -> NodeCoroutine:
        yield from self._wait_for_nodes()
        self._results_logger.start(self._t)
        schedule = build_training_schedule(
            teach_count, practise_count, validation_count, seed, self._status.stored_count
        )
        for spec in schedule + build_evaluation_schedule(evaluation_count, seed):
            while (result := (yield from self._run_episode(spec))) is None:
                self.get_logger().info("no teaching episode was stored, so the scene is repeated")
            for line in self._results_logger.add_result(spec, result, self._t):
                self.get_logger().info(line)

    def _wait_for_nodes(self) -> NodeCoroutine:
        discovery_deadline = time.monotonic() + _DISCOVERY_TIME
        yield WaitCondition(
            lambda: self._has_received_status, _NODE_TIMEOUT, "the learner has published no status: is it running?"
        )
        yield WaitCondition(lambda: self._path, _NODE_TIMEOUT, "the simulator has published no pose: is it running?")
        yield WaitCondition(lambda: self._status.goal, _NODE_TIMEOUT, _GOAL_TIMEOUT_MESSAGE)
        goal_time = self._t
        # By then the simulator has also stopped republishing the first goal.
        yield WaitCondition(lambda: self._has_stop_time_elapsed(goal_time))
        yield WaitCondition(lambda: time.monotonic() > discovery_deadline)

    def _run_episode(self, spec: EpisodeSpec) -> NodeCoroutine:
        """Returns the EpisodeResult from ground truth, or None if a human operator stored no teaching episode."""
        scene = yield from self._set_scene(spec)
        initial_status = self._status
        is_human_teaching = spec.mode == Mode.TEACH and not self._is_teacher_scripted

        def is_requested() -> bool:
            return self._status.episode_number > initial_status.episode_number

        if is_human_teaching:
            self.get_logger().info(f"episode {spec.trained_count}: press the teach button, and steer to the goal")
            yield WaitCondition(is_requested)
        else:
            self._teacher_policy = self._make_teacher_policy(spec, scene) if spec.mode == Mode.TEACH else None
            yield from self._call_trigger_service(spec.mode)
        self._path, self._has_contact, start_time = self._path[-1:], False, self._t
        yield WaitCondition(
            lambda: is_requested() and self._status.state != EpisodeState.WAITING,
            _NODE_TIMEOUT,
            "the guard node has not enabled motion for the episode: see /diagnostics",
        )
        # Manual driving is stored before an episode starts, so this `stored_count` includes it.
        start_status = self._status
        yield WaitCondition(lambda: self._status.outcome is not None)
        final_status, end_time, final_pose = self._status, self._t, self._path[-1]
        assert final_status.outcome is not None
        self._teacher_policy = None
        self._publish_stick(_NEUTRAL_STICK)
        # A contact while coasting to a stop also counts.
        yield WaitCondition(
            lambda: (
                self._status.error
                or (self._status.state == EpisodeState.IDLE and self._has_stop_time_elapsed(end_time))
            )
        )
        if self._status.error:
            raise JaqlError(self._status.error)
        is_kept = start_status.state == EpisodeState.RUNNING and final_status.outcome != Outcome.DISCARDED
        is_stored = is_kept and self._status.stored_count > start_status.stored_count
        if is_human_teaching and not (start_status.mode == Mode.TEACH and is_stored):  # a hand-over changes the mode
            return None
        outcome = self._classify_outcome(final_status.outcome, scene, final_pose)
        return EpisodeResult(scene, outcome, end_time - start_time, np.array(self._path))

    def _classify_outcome(self, reported: Outcome, scene: Scene, final_pose: Pose) -> Outcome:
        # The geometric check detects a contact even if the bumper fails.
        penetration = -min(scene.compute_body_clearance(pose, self.profile.body) for pose in self._path)
        had_contact = self._has_contact or penetration > _PENETRATION_TOLERANCE
        return classify_outcome(reported, had_contact, scene, (final_pose, self._path[-1]), self.profile)

    def _has_stop_time_elapsed(self, start_time: float) -> bool:
        return self._t >= start_time + self.profile.stop_time

    def _set_scene(self, spec: EpisodeSpec) -> NodeCoroutine:
        """Returns the Scene, once the learner node has acknowledged its goal."""
        parameters = [Parameter("world", value=self._world), Parameter("scene_seed", value=list(spec.seed))]
        request = SetParametersAtomically.Request(parameters=[parameter.to_parameter_msg() for parameter in parameters])
        yield from self.call_service(self._parameter_client, request)
        self._goal = None  # before the call, because the new goal may arrive before the response
        yield from self._call_trigger_service("new_scene")
        yield WaitCondition(
            lambda: is_goal_acknowledged(self._goal, self._status), _NODE_TIMEOUT, _GOAL_TIMEOUT_MESSAGE
        )
        return draw_scene(self._world, self.profile, spec.seed)

    def _call_trigger_service(self, action: str) -> NodeCoroutine:
        if self.count_publishers(self.resolve_topic_name(topics.ODOM.name)) > 1:
            raise JaqlError("a second robot or simulation publishes odom here: use another ROS_DOMAIN_ID")
        response = yield from self.call_service(self._trigger_clients[action], Trigger.Request())
        if not response.success:
            raise JaqlError(f"{action} was refused: {response.message}")

    def _make_teacher_policy(self, spec: EpisodeSpec, scene: Scene) -> Callable[[Pose], Stick]:
        teacher = ScriptedTeacher(self.profile, spec.make_rng())
        return lambda true_pose: teacher.stick(*get_ground_truth(scene, true_pose))

    def _publish_stick(self, stick: Stick) -> None:
        if self._joy_publisher is None:
            return
        layout = self._layout
        axes = [0.0] * layout.axis_counts[-1]
        axes[layout.forward_axis], axes[layout.turn_axis] = stick
        header = Header(stamp=self.steady_clock.now().to_msg())
        self._joy_publisher.publish(Joy(header=header, axes=axes, buttons=[0] * layout.button_counts[-1]))

    def _on_true_pose(self, message: Odometry) -> None:
        self._t, pose = parse_odometry(message)
        if not self._path or pose != self._path[-1]:
            self._path.append(pose)
        if self._teacher_policy is not None and self._status.state == EpisodeState.RUNNING:
            self._publish_stick(self._teacher_policy(pose))
        self.resume_coroutine()

    def _on_status(self, message: DiagnosticStatus) -> None:
        self._status, self._has_received_status = decode_key_values(EpisodeStatus, message), True
        self.resume_coroutine()

    def _on_goal(self, message: PoseStamped) -> None:
        self._goal = (message.pose.position.x, message.pose.position.y)

    def _on_bumper(self, message: Bool) -> None:
        self._has_contact |= message.data

    def close(self) -> None:
        self._publish_stick(_NEUTRAL_STICK)
        for line in self._results_logger.close():
            self.get_logger().info(line)


def main() -> None:
    spin_node(TrainerNode)


if __name__ == "__main__":
    main()
