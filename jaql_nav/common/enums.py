"""String enums. Their values appear in the Python API, ROS messages, JSON output and model files."""

from enum import Enum
from typing import TypeVar

from jaql_nav.errors import InputError

EnumT = TypeVar("EnumT", bound="StringEnum")


class StringEnum(str, Enum):
    """Compares, prints and serializes as its value. `enum.StrEnum` needs Python 3.11."""

    __str__ = str.__str__
    __repr__ = str.__repr__


class Mode(StringEnum):
    TEACH = "teach"  # phase one: the operator drives
    PRACTISE = "practise"  # phase two: the policy drives, explores and learns
    DRIVE = "drive"  # the greedy policy drives, and nothing is stored


class EpisodeState(StringEnum):
    IDLE = "idle"
    WAITING = "waiting"  # requested, and not yet started
    RUNNING = "running"
    LEARNING = "learning"  # the model is being updated


class Outcome(StringEnum):
    """Why an episode ended. `docs/reference.md` and `docs/ros.md` define each."""

    GOAL = "goal"
    COLLISION = "collision"
    BLOCKED = "blocked"
    ORBITING = "orbiting"
    NO_PROGRESS = "no_progress"
    UNTAUGHT = "untaught"
    OVERRIDDEN = "overridden"
    ODOMETRY_JUMP = "odometry_jump"
    CLOCK_JUMP = "clock_jump"
    NO_GOAL = "no_goal"
    GOAL_CHANGED = "goal_changed"

    # Ended by the operator, or never started.
    STOPPED = "stopped"
    RELEASED = "released"
    DISCARDED = "discarded"
    NOT_STARTED = "not_started"
    UNSAVED = "unsaved"

    # An input timed out.
    NO_SCAN = "no_scan"
    NO_ODOMETRY = "no_odometry"
    NO_GAMEPAD = "no_gamepad"
    NO_BASE = "no_base"
    NO_LEARNER = "no_learner"
    NO_GUARD = "no_guard"
    NO_OBSTACLE_EXTRACTOR = "no_obstacle_extractor"
    NO_GOAL_MEMORY = "no_goal_memory"
    NO_JOYSTICK_TEACHER = "no_joystick_teacher"

    # Assigned outside the control loop.
    MISSED = "missed"  # by a simulator, from ground truth
    OUT_OF_VIEW = "out_of_view"  # by the teaching window
    IMPORTED = "imported"  # by the bag importer
    MANUAL = "manual"  # by the learner node, for driving between episodes


class InputSource(StringEnum):
    """A sensor or node that a watchdog monitors."""

    SCAN = "scan"
    ODOMETRY = "odometry"
    GAMEPAD = "gamepad"
    LEARNER = "learner"
    GUARD = "guard"
    OBSTACLE_EXTRACTOR = "obstacle_extractor"
    GOAL_MEMORY = "goal_memory"
    JOYSTICK_TEACHER = "joystick_teacher"


TIMEOUT_OUTCOMES = {
    InputSource.SCAN: Outcome.NO_SCAN,
    InputSource.ODOMETRY: Outcome.NO_ODOMETRY,
    InputSource.GAMEPAD: Outcome.NO_GAMEPAD,
    InputSource.LEARNER: Outcome.NO_LEARNER,
    InputSource.GUARD: Outcome.NO_GUARD,
    InputSource.OBSTACLE_EXTRACTOR: Outcome.NO_OBSTACLE_EXTRACTOR,
    InputSource.GOAL_MEMORY: Outcome.NO_GOAL_MEMORY,
    InputSource.JOYSTICK_TEACHER: Outcome.NO_JOYSTICK_TEACHER,
}


class FilterReason(StringEnum):
    """Why the command that was sent differs from the requested command."""

    SLOWED = "slowed for an obstacle"
    STOPPED = "stopped for an obstacle"
    YIELDING = "waiting for someone to pass"
    NO_ODOMETRY = "no odometry"
    EMPTY_SCAN = "the scan has no beams"
    COVERED_LASER = "every range is at the laser's minimum: it is covered or, in Gazebo, the render engine is at fault"
    BLANK_LASER = "the scan has no returns where obstacles should be in view"
    FROZEN_LASER = "the scan's ranges do not change as the robot moves"
    STALE_SCAN = "the scan is too old to stop on: it is late, or the laser's clock is not synchronised"
    BUMPER = "the bumper is pressed"
    NO_FEEDBACK = "no feedback from the guard node"


class LearnerName(StringEnum):
    JAQL = "jaql"
    HEDGER = "hedger"


class OperatorAction(StringEnum):
    """What a gamepad button requests. The values are layout keys, and service names under `jaql/`."""

    MARK_GOAL = "mark_goal"
    TEACH = "teach"
    PRACTISE = "practise"
    DRIVE = "drive"
    STOP = "stop"
    DISCARD = "discard_run"


def parse_enum(enum_type: type[EnumT], name: str, value: object) -> EnumT:
    """The member with this `value`, or an InputError that lists the valid values of the parameter `name`."""
    try:
        return enum_type(value)
    except ValueError:
        raise InputError(f"unknown {name} '{value}'; the {name}s are: {', '.join(enum_type)}") from None
