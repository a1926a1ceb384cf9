from dataclasses import replace

from jaql_nav.common.enums import Outcome
from jaql_nav.learning.episode_selection import select_segments
from jaql_nav.learning.jaql import Jaql
from jaql_nav.profile import load_profile
from test.support.training import generate_random_episode

PROFILE = load_profile("rosbot")


def generate_manual_episode(speed):
    return replace(generate_random_episode(replace(PROFILE, speed=speed), duration=3), outcome=Outcome.MANUAL)


def test_manual_driving_evicts_neither_episodes_nor_the_only_demonstration_of_reversing():
    taught = generate_random_episode(PROFILE, duration=3)
    newest_first = [*[generate_manual_episode(0.1)] * 45, generate_manual_episode(-0.2), taught]
    assert [index for index, _ in select_segments(newest_first, PROFILE)] == [*range(10), 45, 46]


def test_robot_that_has_only_reversed_is_untaught():
    learner = Jaql(PROFILE)
    learner.add_episode(generate_manual_episode(-0.2))
    assert not learner.is_trained
