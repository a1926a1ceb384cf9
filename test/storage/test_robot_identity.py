"""A model accepts an edited profile of its robot, and refuses another robot's."""

import json
import shutil
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import pytest

from jaql_nav import ModelError
from jaql_nav import profile as profile_module
from jaql_nav.common.enums import LearnerName
from jaql_nav.profile import LaserConfig, list_built_in_profiles, load_profile, serialize_profile
from jaql_nav.storage.episode_store import EpisodeStore
from test.support.training import generate_random_episode

FORMAT_1_MODEL = Path(__file__).parents[1] / "models" / "format-1.jaql"
BURGER = load_profile("burger")
EPISODE = generate_random_episode(BURGER, duration=2)
OTHER_LASER = LaserConfig(x=0.2, yaw=3.14)
OTHER_BODY = replace(BURGER, footprint=None, radius=0.4, laser=OTHER_LASER)


def write_profile(path, profile):
    path.write_text(json.dumps(serialize_profile(profile)))
    return path


def store_episode(path, robot):
    with EpisodeStore.open_for_robot(path, load_profile(robot), LearnerName.JAQL, robot) as store:
        store.add_episodes(EPISODE)


def assert_refused(path, robot, expected_message):
    original_bytes = path.read_bytes()
    with pytest.raises(ModelError, match=f"^[^\n]*is another robot's: {expected_message}[^\n]*new model file"):
        store_episode(path, robot)
    assert path.read_bytes() == original_bytes


@pytest.mark.parametrize(("stored", "requested"), list(permutations(list_built_in_profiles(), 2)))
def test_another_built_in_robot_is_refused(tmp_path, stored, requested):
    store_episode(tmp_path / "model", stored)
    assert_refused(tmp_path / "model", requested, f"it was recorded with {stored}, and the profile is {requested}")


def test_a_format_1_model_is_identified_after_the_built_in_profiles_have_changed(tmp_path, monkeypatch):
    path = shutil.copyfile(FORMAT_1_MODEL, tmp_path / "model")
    write_profile(tmp_path / "burger.yaml", replace(OTHER_BODY, speed=0.3, max_speed=0.5))
    write_profile(tmp_path / "waffle.yaml", replace(BURGER, radius=0.13))
    monkeypatch.setattr(profile_module, "PROFILE_DIRECTORY", tmp_path)
    assert_refused(path, "waffle", "it was recorded with burger")
    store_episode(path, "burger")


@pytest.mark.parametrize(
    "changes",
    [
        {"radius": 0.3, "speed": 0.4, "max_speed": 0.6, "max_turn_rate": 2.0, "control_period": 0.1},
        {"laser": OTHER_LASER, "stop_time": 2.0, "speed": 0.1},
        {"laser": OTHER_LASER, "radius": 0.14},
    ],
)
def test_a_modified_copy_is_accepted_and_remains_that_built_in_robot(tmp_path, changes):
    store_episode(tmp_path / "model", "burger")
    store_episode(tmp_path / "model", write_profile(tmp_path / "mine.yaml", replace(BURGER, **changes)))
    assert_refused(tmp_path / "model", "waffle", "it was recorded with burger")
    store_episode(tmp_path / "model", "burger")


def test_a_profile_file_can_be_renamed_and_edited(tmp_path):
    custom_profile = replace(BURGER, radius=0.2)
    store_episode(tmp_path / "model", write_profile(tmp_path / "old.yaml", custom_profile))
    store_episode(tmp_path / "model", write_profile(tmp_path / "new.yaml", custom_profile))
    store_episode(tmp_path / "model", custom_profile)  # it has no name, so the stored name is kept
    store_episode(tmp_path / "model", write_profile(tmp_path / "new.yaml", OTHER_BODY))


@pytest.mark.parametrize(
    ("name", "profile"), [("other", OTHER_BODY), ("robot", replace(OTHER_BODY, speed=0.6, max_speed=0.6))]
)
def test_another_size_and_laser_are_refused_unless_they_change_one_at_a_time(tmp_path, name, profile):
    store_episode(
        tmp_path / "model", write_profile(tmp_path / "robot.yaml", replace(BURGER, footprint=None, radius=0.2))
    )
    profile_path = write_profile(tmp_path / f"{name}.yaml", profile)
    assert_refused(tmp_path / "model", profile_path, "both its size")
    store_episode(tmp_path / "model", replace(profile, laser=BURGER.laser))
    store_episode(tmp_path / "model", profile_path)
