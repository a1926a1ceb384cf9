"""The keys and values that the nodes exchange, which other programs may read."""

import json

import pytest

from jaql_nav.common.enums import EpisodeState, FilterReason, InputSource, Mode, Outcome
from jaql_nav.common.geometry import Velocity
from jaql_nav.common.messages import CommandFeedback, CommandRequest, EpisodeStatus

# Each message, and its key-value pairs in the released order.
MESSAGES = [
    (
        CommandRequest(),
        {
            "speed": 0.0,
            "turn": 0.0,
            "tick": 0,
            "t": 0.0,
            "permit": None,
            "waiting": False,
            "lost": None,
            "manual": False,
        },
    ),
    (
        CommandRequest(Velocity(0.1, -0.5), 7, 12.5, "token", True, InputSource.GOAL_MEMORY, True),
        {
            "speed": 0.1,
            "turn": -0.5,
            "tick": 7,
            "t": 12.5,
            "permit": "token",
            "waiting": True,
            "lost": "goal_memory",
            "manual": True,
        },
    ),
    (
        CommandFeedback(),
        {"speed": 0.0, "turn": 0.0, "reason": None, "tick": 0, "permit": None, "halt": None, "braking": None},
    ),
    (
        CommandFeedback(Velocity(0.1, -0.5), FilterReason.SLOWED, 7, "token", Outcome.NO_SCAN),
        {
            "speed": 0.1,
            "turn": -0.5,
            "reason": "slowed for an obstacle",
            "tick": 7,
            "permit": "token",
            "halt": "no_scan",
            "braking": None,
        },
    ),
    (
        EpisodeStatus(),
        {
            "state": "idle",
            "run": 0,
            "mode": None,
            "outcome": None,
            "stored": 0,
            "goal": None,
            "error": None,
            "ready": False,
        },
    ),
    (
        EpisodeStatus(EpisodeState.LEARNING, 3, Mode.PRACTISE, Outcome.GOAL, 2, (1.0, -2.0), "disk full"),
        {
            "state": "learning",
            "run": 3,
            "mode": "practise",
            "outcome": "goal",
            "stored": 2,
            "goal": [1.0, -2.0],
            "error": "disk full",
            "ready": False,
        },
    ),
]


@pytest.mark.parametrize(("message", "expected"), MESSAGES)
def test_a_message_serializes_with_the_released_keys_and_values(message, expected):
    assert json.dumps(message.to_dict()) == json.dumps(expected)


def test_a_request_without_the_manual_key_is_accepted():
    values = CommandRequest().to_dict()
    del values["manual"]
    assert CommandRequest.from_dict(values) == CommandRequest()


@pytest.mark.parametrize("message", [message for message, _ in MESSAGES])
def test_a_message_round_trips_through_json(message):
    decoded = type(message).from_dict(json.loads(json.dumps(message.to_dict())))
    assert decoded == message
    for actual, expected in zip(decoded, message, strict=True):
        if not isinstance(expected, FilterReason):  # `reason` is any string
            assert type(actual) is type(expected)
