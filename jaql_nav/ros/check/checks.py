"""The checks of `jaql check`: a result for each, the fix for each problem, and a draft profile."""

import math
from dataclasses import replace
from statistics import median
from typing import NamedTuple

import numpy as np

from jaql_nav.bringup.profile_draft import DEFAULT_DRAFT, format_draft
from jaql_nav.control.gamepad import GamepadLayout
from jaql_nav.errors import InputError
from jaql_nav.perception.clock_diagnostics import diagnose_clock_offset
from jaql_nav.perception.scan import ProcessedScan
from jaql_nav.perception.transforms import describe_mount, is_same_mount
from jaql_nav.profile import Profile
from jaql_nav.ros.check.sampler import GraphSnapshot, TopicSamples
from jaql_nav.ros.common.messages import parse_odometry, parse_scan
from jaql_nav.ros.common.tf import check_scan_angles
from jaql_nav.safety.interlock import GAMEPAD_TIMEOUT

_MIN_CONTROL_PERIOD, _MAX_CONTROL_PERIOD = 0.1, 0.3  # seconds: the draft uses the scan period, clamped to these
_MAX_SENSOR_PERIOD = 1 / 3  # seconds between a sensor's messages
_CHECKED_SCAN_COUNT = 20  # the most recent scans
_SELF_HIT_MARGIN = 0.01  # metres from the farthest self-hit to the recommended `laser.min_range`
_GUARD_NODE_NAME = "guard"


class CheckResult(NamedTuple):
    subject: str
    message: str
    fix: str | None = None  # None if the check passed


class _TopicRequirement(NamedTuple):
    launch_argument: str
    max_period: float  # seconds
    missing_topic_fix: str
    rate_hint: str = ""


_SCAN = _TopicRequirement("scan", _MAX_SENSOR_PERIOD, "start the laser's driver; a docked robot may stop it")
_ODOM = _TopicRequirement("odom", _MAX_SENSOR_PERIOD, "start the base's driver")
_JOY = _TopicRequirement(
    "joy", GAMEPAD_TIMEOUT / 2, "connect the gamepad, and run teleop.launch.py", rate_hint=", with autorepeat_rate"
)


class SystemCheck:
    """Runs every check on `snapshot`, and collects the `results`.

    `profile` is the user's, and `nav2_profile` is from a Nav2 parameter file, if they were given.
    """

    def __init__(
        self,
        snapshot: GraphSnapshot,
        profile: Profile | None,
        layout: GamepadLayout,
        nav2_profile: Profile | None = None,
    ) -> None:
        self.results: list[CheckResult] = []
        self._snapshot, self._draft = snapshot, nav2_profile or profile or DEFAULT_DRAFT
        self._is_shape_known = self._draft is not DEFAULT_DRAFT
        self._has_user_profile = self._is_mount_known = profile is not None
        scan_period = self._check_topic(snapshot.scan, _SCAN)
        self._check_topic(snapshot.odom, _ODOM)
        self._check_odometry_poses()
        self._check_command_topic()
        self._check_clocks()
        if snapshot.scan.messages:
            self._check_laser_mount()
            self._check_scans()
        if self._check_topic(snapshot.joy, _JOY):
            self._check_gamepad(layout)
        if scan_period and not self._has_user_profile:
            control_period = min(max(round(scan_period, 2), _MIN_CONTROL_PERIOD), _MAX_CONTROL_PERIOD)
            self._draft = replace(self._draft, control_period=control_period)

    def format_draft_profile(self) -> str:
        return format_draft(self._draft, self._is_shape_known, self._is_mount_known)

    def _add_result(self, subject: str, message: str, fix: str | None = None) -> None:
        self.results.append(CheckResult(subject, message, fix))

    def _check_topic(self, samples: TopicSamples, requirement: _TopicRequirement) -> float | None:
        """Returns the topic's mean period in seconds, if it can be measured."""
        subject, reliabilities = requirement.launch_argument, samples.publisher_reliabilities
        if samples.name != samples.requested_name:
            self._add_result(
                subject,
                f"no {samples.type_name} is published on {samples.requested_name}, but there is {samples.name}",
                f"launch with {requirement.launch_argument}:={samples.name}, or with the robot's namespace",
            )
        if len(samples.messages) < 2:
            self._add_result(
                subject,
                f"{samples.name} {'has a publisher but no messages' if reliabilities else 'has no publisher'}",
                f"{requirement.missing_topic_fix}; check ROS_DOMAIN_ID and --namespace",
            )
            return None

        period = (samples.arrival_times[-1] - samples.arrival_times[0]) / (len(samples.arrival_times) - 1)
        fix = None
        if len(reliabilities) > 1:
            fix = f"stop all but one of its {len(reliabilities)} publishers"
        elif len(set(samples.stamps)) < len(samples.stamps) / 2:
            fix = "its stamps repeat, so it times out in the guard node: make the driver stamp each message"
        elif period > requirement.max_period:
            fix = f"raise its rate above {1 / requirement.max_period:.0f} Hz{requirement.rate_hint}"
        message = f"{samples.name}: {samples.type_name}, {' and '.join(reliabilities)}, {1 / period:.1f} Hz"
        self._add_result(subject, message, fix)
        return period

    def _check_odometry_poses(self) -> None:
        try:
            for message in self._snapshot.odom.messages:
                parse_odometry(message)
        except InputError as error:
            self._add_result("odom", str(error), "correct the base's driver; a quaternion of zeros has no yaw")

    def _check_command_topic(self) -> None:
        snapshot = self._snapshot
        topic, type_names = snapshot.cmd_vel_topic, snapshot.cmd_vel_types
        if not type_names:
            remappings = " or ".join(f"cmd_vel:={name}" for name in snapshot.subscribed_command_topics)
            base_fix = f"launch with {remappings}" if remappings else "start the base"
            self._add_result("cmd_vel", f"nothing subscribes to {topic}", base_fix)
        else:
            type_fix = "set the parameter cmd_vel_type to the base's type" if len(type_names) > 1 else None
            self._add_result("cmd_vel", f"{topic} is subscribed as {' and '.join(sorted(type_names))}", type_fix)
        if other_publishers := sorted(set(snapshot.cmd_vel_publishers) - {_GUARD_NODE_NAME}):
            message = f"also published by {', '.join(other_publishers)}, whose commands the guard node cannot stop"
            self._add_result("cmd_vel", message)

    def _check_clocks(self) -> None:
        snapshot = self._snapshot
        offsets_by_topic = {"odom": snapshot.odom.clock_offsets, "scan": snapshot.scan.clock_offsets}
        if medians := {topic: median(offsets) for topic, offsets in offsets_by_topic.items() if offsets}:
            summary = ", ".join(f"{topic} {offset:+.2f} s" for topic, offset in medians.items())
            fix = diagnose_clock_offset(snapshot.end_time, medians, snapshot.use_sim_time)
            self._add_result("clocks", f"stamp offsets from this clock: {summary}", fix)

    def _check_laser_mount(self) -> None:
        snapshot, profile_mount = self._snapshot, self._draft.laser
        base_frame = snapshot.odom.messages[-1].child_frame_id if snapshot.odom.messages else "base_link"
        laser_frame = snapshot.scan.messages[-1].header.frame_id
        try:
            tf_mount = snapshot.transforms.lookup_laser_mount(base_frame, laser_frame, profile_mount)
        except InputError as error:
            self._add_result("mount", str(error), "level the laser, or correct the robot's description")
            return
        if tf_mount is not None:
            message = f"{describe_mount(tf_mount)}, from TF"
            if self._has_user_profile and not is_same_mount(tf_mount, profile_mount):
                message += ", which overrides the profile"
            self._add_result("mount", message)
            self._draft, self._is_mount_known = replace(self._draft, laser=tf_mount), True
            return

        cause = "tf2_msgs is not installed"
        if snapshot.has_tf:
            cause = f"TF does not connect '{laser_frame}' to '{base_frame}'"
        if self._has_user_profile:
            self._add_result("mount", f"{describe_mount(profile_mount)}, from the profile, because {cause}")
        else:
            self._add_result("mount", cause, "start robot_state_publisher, or measure the mount for the profile")

    def _check_scans(self) -> None:
        messages, laser = self._snapshot.scan.messages[-_CHECKED_SCAN_COUNT:], self._draft.laser
        try:
            scans = [ProcessedScan(parse_scan(message), laser) for message in messages]
            if scans[-1].fault:
                raise InputError(str(scans[-1].fault))
        except InputError as error:
            self._add_result("laser", str(error), "uncover the laser, or correct its driver; in Gazebo, use ogre2")
            return
        scan, beam_count = scans[-1], len(scans[-1].ranges)
        field_of_view = math.degrees(beam_count * scan.angle_increment)
        fix = None if scan.range_min else "the driver declares no blind zone: set laser.min_range from the data sheet"
        self._add_result(
            "laser",
            f"{beam_count} beams over {field_of_view:.0f} degrees, {scan.range_min:.2f} to {scan.range_max:g} m",
            check_scan_angles(messages[-1]) or fix,
        )
        self._draft = replace(self._draft, laser=replace(laser, min_range=scan.range_min))
        self._check_self_hits(scans)
        self._report_nearest_obstacle(scan)

    def _check_self_hits(self, scans: list[ProcessedScan]) -> None:
        """Look for returns inside the footprint, which may be from the robot's own body."""
        body = self._draft.body
        region = f"within {body.radius:g} m of the centre" if body.is_disc else "inside the footprint"
        hits_by_scan = [scan.points[body.compute_distances(scan.points) < 0] - scan.origin for scan in scans]
        hit_count = int(median(map(len, hits_by_scan)))
        if not hit_count:
            self._add_result("self-hits", f"no returns {region}")
            return
        min_range = float(np.hypot(*np.concatenate(hits_by_scan).T).max()) + _SELF_HIT_MARGIN
        self._add_result(
            "self-hits",
            f"{hit_count} returns {region}, for which the collision monitor stops the robot",
            f"clear the space, or if they are self-hits, use a filtered scan or laser.min_range: {min_range:.2f}",
        )

    def _report_nearest_obstacle(self, scan: ProcessedScan) -> None:
        distances = self._draft.body.compute_distances(scan.points)
        is_outside_footprint = distances > 0
        if is_outside_footprint.any():
            x, y = scan.points[is_outside_footprint][distances[is_outside_footprint].argmin()]
            x_text = f"{abs(x):.2f} m {'ahead' if x > 0 else 'behind'}"
            y_text = f"{abs(y):.2f} m {'left' if y > 0 else 'right'}"
            self._add_result("nearest", f"an obstacle is {x_text} and {y_text}. If that is not so, the mount is wrong")

    def _check_gamepad(self, layout: GamepadLayout) -> None:
        messages = self._snapshot.joy.messages
        axis_count, button_count = len(messages[-1].axes), len(messages[-1].buttons)
        button_names = {index: str(action) for action, index in layout.action_buttons.items()}
        button_names[layout.deadman_button] = "dead-man"
        pressed = sorted({index for message in messages for index, value in enumerate(message.buttons) if value})
        pressed_text = ", ".join(f"{index} ({button_names.get(index, 'unused')})" for index in pressed) or "none"
        self._add_result(
            "gamepad",
            f"{axis_count} axes, {button_count} buttons; pressed: {pressed_text}",
            layout.describe_mismatch(axis_count, button_count),
        )
