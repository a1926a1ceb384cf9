"""Messages between the learner node and the guard node, and their documented keys.

The guard node issues a new enable token at each press of the dead-man, and executes only requests that carry it. So a
request from before a release, a fault or a restart cannot move the robot, however late it arrives.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from jaql_nav.common.enums import EpisodeState, InputSource, Mode, Outcome
from jaql_nav.common.geometry import ZERO_VELOCITY, Goal, Velocity
from jaql_nav.common.velocity_limit import BrakingModel


class CommandRequest(NamedTuple):
    """On `jaql/wanted`: from the learner node, once each control period."""

    command: Velocity = ZERO_VELOCITY
    sequence_number: int = 0
    t: float = 0.0  # seconds, on the learner node's clock
    enable_token: str | None = None
    is_episode_waiting: bool = False  # for an enable token
    timed_out_input: InputSource | None = None
    is_manual: bool = False  # whether the command comes from the joystick

    def to_dict(self) -> dict[str, Any]:
        return {
            "speed": self.command.speed,
            "turn": self.command.turn,
            "tick": self.sequence_number,
            "t": self.t,
            "permit": self.enable_token,
            "waiting": self.is_episode_waiting,
            "lost": self.timed_out_input,
            "manual": self.is_manual,
        }

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "CommandRequest":
        return cls(
            command=Velocity(values["speed"], values["turn"]),
            sequence_number=values["tick"],
            t=values["t"],
            enable_token=values["permit"],
            is_episode_waiting=values["waiting"],
            timed_out_input=values["lost"] and InputSource(values["lost"]),
            is_manual=values.get("manual", False),
        )


class CommandFeedback(NamedTuple):
    """On `jaql/sent`: the command that the guard node sent to the base."""

    command: Velocity = ZERO_VELOCITY
    reason: str | None = None  # a FilterReason, or the interlock's description of why motion is disabled
    sequence_number: int = 0  # of the request
    enable_token: str | None = None  # None while motion is disabled
    stop_outcome: Outcome | None = None  # what revoked the previous token
    braking: BrakingModel | None = None  # the collision monitor's, so that the planner can stay inside its rule

    def to_dict(self) -> dict[str, Any]:
        return {
            "speed": self.command.speed,
            "turn": self.command.turn,
            "reason": self.reason,
            "tick": self.sequence_number,
            "permit": self.enable_token,
            "halt": self.stop_outcome,
            "braking": self.braking
            and {
                "stop_time": self.braking.stop_time,
                "turn_gains": self.braking.turn_gains,
                "pending_time": self.braking.pending_time,
            },
        }

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "CommandFeedback":
        braking = values.get("braking")
        return cls(
            command=Velocity(values["speed"], values["turn"]),
            reason=values["reason"],
            sequence_number=values["tick"],
            enable_token=values["permit"],
            stop_outcome=values["halt"] and Outcome(values["halt"]),
            braking=braking
            and BrakingModel(braking["stop_time"], tuple(braking["turn_gains"]), braking["pending_time"]),
        )


class EpisodeStatus(NamedTuple):
    """On `jaql/status`: from the learner node, at each change."""

    state: EpisodeState = EpisodeState.IDLE
    episode_number: int = 0  # counts the episodes requested since the node started
    mode: Mode | None = None  # of that episode
    outcome: Outcome | None = None  # of that episode, once it has ended
    stored_count: int = 0  # episodes in the model
    goal: Goal | None = None  # in the odometry frame
    error: str | None = None  # why the model could not be written
    is_ready: bool = False  # whether teaching so far is enough to hand over

    def to_dict(self) -> dict[str, Any]:
        return {
            "state": self.state,
            "run": self.episode_number,
            "mode": self.mode,
            "outcome": self.outcome,
            "stored": self.stored_count,
            "goal": self.goal,
            "error": self.error,
            "ready": self.is_ready,
        }

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "EpisodeStatus":
        return cls(
            state=EpisodeState(values["state"]),
            episode_number=values["run"],
            mode=values["mode"] and Mode(values["mode"]),
            outcome=values["outcome"] and Outcome(values["outcome"]),
            stored_count=values["stored"],
            goal=values["goal"] and tuple(values["goal"]),
            error=values["error"],
            is_ready=values.get("ready", False),
        )
