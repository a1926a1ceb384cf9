"""Loading scene files, valid and invalid."""

import json

import numpy as np
import pytest
import yaml

from jaql_nav import SceneError
from jaql_nav.sim.scene import MAX_ROWS, load_scene
from test.support.config_files import ENCODERS, FILE_FORMATS, write_config_file

SCENE = """\
start: [0, 0, 1.5]
goal: [3, 10]
posts:
  - [1, 0.5, 0.1]
walls:
  - [0, 2, 4, 2]
"""


@pytest.mark.parametrize("style", ENCODERS)
def test_a_scene_loads_identically_in_every_encoding_and_style(tmp_path, style):
    scene = load_scene(write_config_file(tmp_path, ENCODERS[style](SCENE)))
    assert (scene.start, scene.goal, scene.name) == ((0, 0, 1.5), (3, 10), "mon robot é")
    assert (scene.posts.tolist(), scene.walls.tolist()) == ([[1, 0.5, 0.1]], [[0, 2, 4, 2]])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_json_scene_may_be_indented_with_tabs(tmp_path, encoding):
    content = {"name": "hall", "start": [0, 0, 0], "goal": [1e1, 0], "walkers": [[1, 1, 2, 2]], "reference_length": 11}
    scene = load_scene(write_config_file(tmp_path, json.dumps(content, indent="\t").encode(encoding), "scene.json"))
    assert (scene.name, scene.goal, scene.reference_length) == ("hall", (10, 0), 11)
    assert scene.walkers.tolist() == [[1, 1, 2, 2]]


@pytest.mark.parametrize(
    ("old", "new", "expected_message"),
    [
        ("goal: [3, 10]\n", "", "'goal' is missing"),
        ("posts", "post", "unknown key 'post'"),
        ("1.5]", "90]", "degrees"),
        ("0.5,", "0,5,", r"posts\[0\] must be 3 numbers.*decimals with a point"),
        ("0.1]", "0]", r"radius of posts\[0\]"),
        ("[3, 10]", "[3, .nan]", "y of goal must be finite"),
        ("[3, 10]", "[3, 1:30]", "must be a number"),
        ("[3, 10]", "[3000, 0]", "in metres"),
        ("[3, 10]", "[1, 0.5]", "inside a post"),
        ("4, 2]", "0, 2]", r"walls\[0\] ends where it begins"),
        ("  - [0, 2, 4, 2]", "  7", "walls must be a list"),
        ("goal:", "reference_length: 0\ngoal:", "above 0"),
    ],
)
def test_an_invalid_scene_raises_a_one_line_error(tmp_path, old, new, expected_message):
    with pytest.raises(SceneError, match=expected_message) as error:
        load_scene(write_config_file(tmp_path, SCENE.replace(old, new)))
    assert "\n" not in str(error.value)


def test_more_posts_than_the_limit_are_rejected(tmp_path):
    content = json.dumps({"start": [0, 0, 0], "goal": [1, 1], "posts": [[]] * (MAX_ROWS["posts"] + 1)})
    with pytest.raises(SceneError, match="limit"):
        load_scene(write_config_file(tmp_path, content, "scene.json"))


@pytest.mark.parametrize("suffix", FILE_FORMATS)
def test_the_largest_scene_is_within_the_file_limits_in_its_largest_encoding(tmp_path, suffix):
    rng = np.random.default_rng(0)
    rows = {key: rng.uniform(-999, -100, (count, 4)).tolist() for key, count in MAX_ROWS.items()}
    rows["posts"] = [[x, y, -radius / 1e4] for x, y, radius, _ in rows["posts"]]
    content = {"start": [0, 0, 0], "goal": [1, 1], **rows}
    text = json.dumps(content, indent=4) if suffix == "json" else yaml.dump(content, Dumper=yaml.CSafeDumper, indent=4)
    scene = load_scene(write_config_file(tmp_path, text.replace("\n", "\r\n").encode("utf-16"), f"largest.{suffix}"))
    assert {key: getattr(scene, key).tolist() for key in rows} == rows


def test_a_missing_file_is_named_in_the_error(tmp_path):
    with pytest.raises(SceneError, match="missing.json: No such file"):
        load_scene(tmp_path / "missing.json")


@pytest.mark.parametrize(("goal", "goal_yaw"), [([3, 10], None), ([3, 10, 0], 0.0), ([3, 10, -1.5], -1.5)])
def test_goal_may_have_a_heading(tmp_path, goal, goal_yaw):
    (tmp_path / "scene.yaml").write_text(SCENE.replace("[3, 10]", str(goal)))
    scene = load_scene(tmp_path / "scene.yaml")
    assert (scene.goal, scene.goal_yaw, scene.goal_pose) == ((3, 10), goal_yaw, tuple(goal))
