"""Real recordings and the BARN worlds, which are not part of this repository. Run by `make test-public-data`."""

import os
from pathlib import Path

import pytest

from bench.reliability.recordings import measure_leg_recall
from jaql_nav.bags.importer import parse_open_loop_axes
from jaql_nav.profile import load_profile
from jaql_nav.sim.scene import load_scene
from jaql_nav.storage.episode_store import EpisodeStore
from test.support.bag_import import BURGER, measure_learned_response
from test.support.bags import compute_held_out_errors
from test.support.cli import run_cli

RECORDINGS, BARN = (Path(os.environ["PUBLIC_DATA"], name).absolute() for name in ("recordings", "barn"))


@pytest.fixture(autouse=True)
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_response_of_a_real_turtlebot_matches_an_independent_fit():
    output = run_cli("import", "m.jaql", RECORDINGS / "tb3-lds02-drive", "--robot", "burger")
    assert "s ahead of the recorder's clock" in output and "repeats" not in output
    with EpisodeStore("m.jaql") as store:
        (episode,) = store.iterate_newest_first()
    speed, turn = measure_learned_response([episode])
    assert (speed.time, turn.time) == pytest.approx((0.17, 0.14), abs=0.1)
    assert turn.gain == pytest.approx(0.91, rel=0.05)
    learned_errors, ideal_base_errors = compute_held_out_errors(episode, BURGER)
    assert (learned_errors < 0.7 * ideal_base_errors).all()


def test_real_bag_with_open_loop_speed_still_gives_the_turn_response():
    output = run_cli("import", "m.jaql", RECORDINGS / "raspimouse-urg/after1.bag", "--robot", "burger")
    assert "22.34 s ahead" in output and "Learned turn" in output and "Learned speed" not in output
    with EpisodeStore("m.jaql") as store:
        assert {tuple(parse_open_loop_axes(summary["source"])) for summary in store.list_summaries()} == {("speed",)}


def test_most_labelled_legs_in_real_scans_are_detected(tmp_path):
    assert measure_leg_recall(RECORDINGS, tmp_path) > 0.85


def test_barn_worlds_load_and_have_start_clearance_for_a_jackal():
    scenes = [load_scene(path).validate_start_clearance(load_profile("jackal").radius) for path in BARN.glob("*.json")]
    assert len(scenes) == 50
    assert all(181 <= len(scene.posts) <= 365 for scene in scenes)
