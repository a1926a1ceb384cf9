"""Property-based tests. `conftest.py` derandomizes Hypothesis, so the examples are always the same."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from jaql_nav import Navigator, Scan, SceneError
from jaql_nav.common.enums import LearnerName, Mode, Outcome
from jaql_nav.common.geometry import to_world
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.scene import Scene, load_scene
from jaql_nav.storage.episode import STEP_DTYPE, Episode
from jaql_nav.storage.episode_store import EpisodeStore
from test.support.profiles import load_constant_speed_profile
from test.support.training import train_navigator

BURGER = load_constant_speed_profile("burger")

numbers = st.floats(-1e9, 1e9)
poses = st.tuples(numbers, numbers, numbers)
sticks = st.none() | st.tuples(*[st.floats(-2, 2) | st.floats(allow_nan=False, allow_infinity=False)] * 2)
step_rows = st.tuples(*[st.booleans() if STEP_DTYPE[name].kind == "b" else numbers for name in STEP_DTYPE.names])
# Below the threshold for an odometry jump.
small_displacements = st.tuples(st.floats(0, 0.04), st.floats(-0.01, 0.01), st.floats(-0.2, 0.2))


@st.composite
def scans(draw):
    """Any field of view and direction, with a constant background range and arbitrary float32 values among it."""
    ranges = np.full(draw(st.sampled_from([360, 1081, 7, 1, 0])), draw(st.just(math.inf) | st.floats(0.2, 3)))
    readings = st.tuples(st.integers(0, 1080), st.floats(width=32) | st.floats(0, 3))
    for beam_index, value in draw(st.lists(readings, max_size=30)):
        ranges[beam_index : beam_index + 1] = value
    field_of_view = draw(st.just(math.tau) | st.floats(0.1, 7)) * draw(st.sampled_from([1, -1]))
    range_limits = draw(st.floats(0, 0.2)), draw(st.floats(1, 30) | st.just(math.inf))
    return Scan(ranges, draw(st.floats(-7, 7)), field_of_view / max(len(ranges), 1), *range_limits)


@pytest.fixture(
    scope="module",
    params=[(LearnerName.JAQL, None), (LearnerName.JAQL, 0.22), (LearnerName.HEDGER, None)],
    ids=["constant speed", "learned speed", "hedger"],
)
def trained_navigator(request, tmp_path_factory):
    learner_name, max_speed = request.param
    model_path = tmp_path_factory.mktemp("trained") / "model"
    with Navigator(replace(BURGER, max_speed=max_speed), model_path, learner_name) as navigator:
        train_navigator(navigator)
        yield navigator


@settings(max_examples=50)
@given(
    mode=st.sampled_from([Mode.DRIVE, Mode.PRACTISE, Mode.TEACH]),
    pose=poses,
    local_goal=st.tuples(st.floats(0.3, 5) | numbers, st.floats(-5, 5)),
    inputs=st.lists(
        st.tuples(small_displacements | small_displacements | poses, scans(), sticks), min_size=5, max_size=5
    ),
)
def test_any_scan_pose_and_stick_gives_a_finite_command_within_the_limits(
    trained_navigator, mode, pose, local_goal, inputs
):
    trained_navigator.begin(mode, to_world(pose, local_goal))
    try:
        for index, (displacement, scan, stick) in enumerate(inputs):
            step = trained_navigator.step(BURGER.control_period * index, pose, scan, stick)
            assert 0 <= step.speed <= trained_navigator.profile.speed_limit
            assert abs(step.turn) <= trained_navigator.profile.max_turn_rate
            pose = (*to_world(pose, displacement[:2]), pose[2] + displacement[2])
    finally:
        trained_navigator.episode.discard()


@settings(max_examples=4)
@given(frame=st.tuples(st.floats(-1000, 1000), st.floats(-1000, 1000), st.floats(-7, 7)), wraps_yaw=st.booleans())
def test_commands_are_invariant_to_the_odometry_frame(trained_navigator, frame, wraps_yaw):
    scene = Scene((0, 0, 0), (2, 0), np.array([[1, 0.02, 0.04]]), np.array([[0, 0.7, 3, 0.6]]))
    robot, inputs, commands = SimulatedRobot(trained_navigator.profile, scene, np.random.default_rng(0)), [], []
    # The collision monitor keeps its response estimate between episodes, so each run needs a new navigator.
    store = trained_navigator.episode.updater.store
    with Navigator(store.profile, store.path, store.learner_name) as navigator:
        navigator.begin(Mode.DRIVE, robot.goal)
        for _ in range(50):
            inputs.append((robot.t, robot.odometry, robot.scan()))
            commands.append(navigator.step(*inputs[-1])[:2])
            robot.advance(commands[-1], BURGER.control_period)

    def transform_pose(pose):
        yaw = pose[2] + frame[2]
        return (*to_world(frame, pose[:2]), yaw % math.tau if wraps_yaw else yaw)

    with Navigator(store.profile, store.path, store.learner_name) as navigator:
        navigator.begin(Mode.DRIVE, to_world(frame, robot.goal))
        replayed_commands = [navigator.step(t, transform_pose(pose), scan)[:2] for t, pose, scan in inputs]
    assert np.any(commands, axis=0).all()
    assert np.array(replayed_commands) == pytest.approx(np.array(commands), abs=1e-6)


@settings(max_examples=30)
@given(
    steps=arrays(STEP_DTYPE, st.integers(1, 20), elements=step_rows),
    goal=st.none() | st.tuples(numbers, numbers),
    source=st.text(),
)
def test_an_episode_round_trips_through_the_store(tmp_path_factory, steps, goal, source):
    path = tmp_path_factory.mktemp("store") / "model"
    with EpisodeStore.open_for_robot(path, BURGER, LearnerName.JAQL) as store:
        (number,) = store.add_episodes(Episode(Mode.PRACTISE, Outcome.GOAL, goal, steps, source))
    with EpisodeStore(path) as store:
        loaded = store.load_episode(number)
    assert (loaded.mode, loaded.outcome, loaded.goal, loaded.source) == (Mode.PRACTISE, Outcome.GOAL, goal, source)
    assert np.array_equal(loaded.steps, steps)


@settings(max_examples=200)
@given(
    suffix=st.sampled_from(["yaml", "json"]),
    index=st.integers(0, 70),
    deleted_count=st.integers(0, 3),
    inserted_text=st.text("[]{}:,-.#&*!?<=\"'\t\r\n 0e"),
)
def test_a_mistyped_scene_loads_or_raises_a_one_line_error(
    tmp_path_factory, suffix, index, deleted_count, inserted_text
):
    text = '{"start": [0, 0, 1.5],\n "goal": [3, 10],\n "posts": [[1, 0.5, 0.1]]}\n'
    path = tmp_path_factory.getbasetemp() / f"mistyped.{suffix}"
    path.write_text(text[:index] + inserted_text + text[index + deleted_count :])
    try:
        scene = load_scene(path)
    except SceneError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert np.isfinite([*scene.start, *scene.goal, *scene.posts.flat]).all()
