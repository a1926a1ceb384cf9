import pytest

from jaql_nav.common.enums import Outcome
from jaql_nav.profile import load_profile
from jaql_nav.sim.episode import classify_outcome
from jaql_nav.sim.scene import Scene
from test.support.profiles import load_constant_speed_profile


@pytest.mark.parametrize(
    ("reported", "had_contact", "goal_distance", "expected"),
    [
        (Outcome.GOAL, False, 0.2, "goal"),
        (Outcome.GOAL, False, 0.5, "missed"),
        (Outcome.GOAL, True, 0.1, "collision"),
        (Outcome.BLOCKED, True, 2.0, "collision"),
        (Outcome.ORBITING, False, 0.25, "orbiting"),
    ],
)
def test_ground_truth_overrides_the_reported_outcome(reported, had_contact, goal_distance, expected):
    scene, profile = Scene((0, 0, 0), (3.0, 0.0)), load_constant_speed_profile("burger")
    assert classify_outcome(reported, had_contact, scene, [(3.0, goal_distance, 1.0)], profile) == expected


@pytest.mark.parametrize(
    ("rest_pose", "expected"), [((3.1, 0, 1.2), "goal"), ((3.1, 0, 1.5), "missed"), ((3.5, 0, 1.0), "missed")]
)
def test_robot_with_max_speed_must_come_to_rest_in_the_goal_pose(rest_pose, expected):
    scene = Scene((0, 0, 0), (3.0, 0.0), goal_yaw=1.0)
    assert classify_outcome(Outcome.GOAL, False, scene, [(3, 0, 1.0), rest_pose], load_profile("burger")) == expected
