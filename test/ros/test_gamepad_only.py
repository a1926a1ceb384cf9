"""From an empty model to phase two, with six processes and `joy` as the only operator input."""

import json
import math

import numpy as np

from jaql_nav.profile import load_profile
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.messages import parse_odometry
from jaql_nav.ros.simulation.scene_manager import TRUE_POSE
from jaql_nav.storage.episode_store import EpisodeStore
from test.support.fake_drivers import POST_RADIUS, FakeGamepad
from test.support.robot_harness import LONG_TIMEOUT_MARGIN
from test.support.ros_harness import ROBOT_NODES, RosHarness
from test.support.scripted_operator import ScriptedOperator

GOAL = (0.6, 0.0)
WALL = (-3.0, 5.0, 3.0, 5.0)  # stays in view, because removing the only obstacle stops the robot as a blank laser does
# The mode and start position of each episode. Its post is midway between that position and the goal.
EPISODES = [("teach", (2.8, 0.3)), ("teach", (0.9, -2.2)), ("practise", (-1.5, -0.6)), ("drive", (0.0, 2.2))]


def test_robot_avoids_moved_post_after_operator_marks_teaches_and_practises(tmp_path):
    episode_posts = [np.array([[*np.add(start, GOAL) / 2, POST_RADIUS]]) for _, start in EPISODES]
    for index, rows in enumerate(rows for posts in episode_posts for rows in ([], posts.tolist())):
        scene = {"start": [0, 0, 0], "goal": [9, 9], "posts": rows, "walls": [WALL]}
        (tmp_path / f"scene{index}.json").write_text(json.dumps(scene))
    profile, model_path, true_poses, bumper_states = load_profile("turtlebot4"), tmp_path / "robot.jaql", [], []

    with RosHarness(tmp_path, robot="turtlebot4", patience=LONG_TIMEOUT_MARGIN) as harness:
        harness.create_subscription(TRUE_POSE, lambda message: true_poses.append(parse_odometry(message)))
        harness.create_subscription(topics.BUMPER, lambda message: bumper_states.append(message.data))
        harness.start_nodes("simulator", world=tmp_path / "scene*.json", real_time_factor=6.0)
        harness.start_nodes(*ROBOT_NODES, model=model_path, use_sim_time=True)
        operator = ScriptedOperator(harness, FakeGamepad(harness), profile, get_true_pose=lambda: true_poses[-1])
        harness.wait_until(lambda: true_poses and harness.status and harness.status.goal, "the simulation")

        operator.enable_motion()
        operator.drive_to(GOAL)
        true_goal = operator.mark_goal()
        for (mode, start), posts in zip(EPISODES, episode_posts, strict=True):
            operator.drive_to(start)
            operator.turn_toward(true_goal)
            assert harness.call_service("move_posts").success  # adds the post, and does not move the robot
            operator.posts = posts
            assert operator.run_episode(mode, true_goal) == "goal", mode
            assert math.dist(operator.position, true_goal) < profile.goal_radius + 0.15
            assert harness.call_service("move_posts").success

    assert bumper_states and not any(bumper_states)
    with EpisodeStore(model_path) as store:
        episodes = [summary for summary in store.list_summaries() if summary["outcome"] != "manual"]
        assert [summary["mode"] for summary in episodes] == ["teach", "teach", "practise"]
        assert len(store) >= len(episodes) + len(EPISODES)  # the drive to each start position is stored too
        assert {summary["origin"] for summary in store.list_summaries()} == {"simulated"}  # under use_sim_time
