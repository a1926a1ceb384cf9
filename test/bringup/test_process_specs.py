"""Launch arguments, parameter files and environment variables, before any process starts."""

from pathlib import Path

import pytest
import yaml

from jaql_nav import JaqlError
from jaql_nav.bringup.arguments import parse_arguments
from jaql_nav.bringup.process_specs import build_process_specs, get_environment_overrides


@pytest.mark.parametrize(
    ("name", "value", "expected_message"),
    [
        ("wrold", "post", "unknown argument 'wrold'"),
        ("world", "moon", "matches no scene file"),
        ("world", "people", "walkers"),
        ("teach", "-1", "non-negative integer"),
        ("teacher", "me", "scripted or gamepad"),
        ("gui", "maybe", "true or false"),
        ("real_time_factor", "nan", "finite"),
        ("robot", "r2d2", "profile 'r2d2'"),
    ],
)
def test_invalid_argument_is_reported_before_any_file_is_written(name, value, expected_message, tmp_path):
    with pytest.raises(JaqlError, match=expected_message):
        build_process_specs(parse_arguments("gazebo", {name: value}), tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("model", ["2024", "true", 'it\'s: a "模型" #1\\.jaql'])
def test_string_argument_remains_a_string_in_the_parameter_file(model, tmp_path):
    specs = build_process_specs(parse_arguments("sim", {"model": model}), tmp_path)
    learner = next(spec for spec in specs if spec.name == "learner")
    content = yaml.safe_load(Path(learner.command[-1]).read_text(encoding="utf-8"))
    assert content["/**"]["ros__parameters"]["model"] == model


def test_discovery_is_restricted_to_localhost_regardless_of_the_environment(monkeypatch):
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    monkeypatch.setenv("ROS_DISTRO", "humble")
    expected = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_LOCALHOST_ONLY": "1"}
    assert get_environment_overrides().items() >= expected.items()
