import numpy as np
import pytest

from jaql_nav.common.enums import Outcome
from jaql_nav.evaluation.metrics import Metrics
from jaql_nav.sim.episode import EpisodeResult
from jaql_nav.sim.robot import Contact
from jaql_nav.sim.scene import Scene


def test_metrics_aggregate_episode_results():
    scene, path = Scene((0.0, 0.0, 0.0), (3.0, 0.0), reference_length=10.0), np.zeros((1, 3))
    successes = [EpisodeResult(scene, Outcome.GOAL, duration, path) for duration in (5.0, 20.0, 65.0)]
    contact = Contact(1.0, is_pedestrian=True, is_approaching=True)
    metrics = Metrics.from_results([*successes, EpisodeResult(scene, Outcome.COLLISION, 1.0, path, [contact])])
    assert (metrics.success_rate, metrics.contact_rate, metrics.pedestrian_collision_count) == (0.75, 0.25, 1)
    assert metrics.barn_score == pytest.approx((0.5 + 0.25 + 0.125 + 0) / 4)
    assert str(metrics) == "3 of 4 reached the goal, in 30.0 s on average; 1 collision"
