"""The model file: episodes round-trip, writes are atomic, and an invalid file is rejected without being changed."""

import os
import pickle
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from jaql_nav import ModelError, Navigator, ProfileError
from jaql_nav.common.enums import LearnerName
from jaql_nav.errors import EmptyModelError
from jaql_nav.profile import load_profile
from jaql_nav.storage.episode import Origin
from jaql_nav.storage.episode_store import FORMAT_VERSION, EpisodeStore
from test.support.cli import run_cli
from test.support.files import read_directory
from test.support.training import OPEN_SPACE, evaluate_navigator, generate_random_episode

ROOT = Path(__file__).parents[2]
MODEL_DIRECTORY = ROOT / "test" / "models"
BURGER = load_profile("burger")
EPISODE = generate_random_episode(BURGER)
UNPRIVILEGED_USER_ID = 65534

SIZE_LIMITED_WRITER_SCRIPT = """
import pickle, resource, signal, sys
from jaql_nav.storage.episode_store import EpisodeStore
size_limit, path, profile, episode = pickle.load(sys.stdin.buffer)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit))
EpisodeStore.open_for_robot(path, profile, "jaql").add_episodes(episode)
"""
CONTINUOUS_WRITER_SCRIPT = """
import sys
from jaql_nav.storage.episode_store import EpisodeStore
store = EpisodeStore(sys.argv[1])
episode = store.load_episode(1)
while True:
    store.add_episodes(episode)
    print(len(store), flush=True)
"""


def open_store(path, profile=BURGER):
    return EpisodeStore.open_for_robot(path, profile, LearnerName.JAQL)


@pytest.fixture
def model_path(tmp_path):
    """A model with two episodes."""
    with open_store(tmp_path / "robot.jaql") as store:
        store.add_episodes(EPISODE, EPISODE)
        return store.path


def execute_sql(path, sql):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(sql).fetchall()


def read_table_columns(path):
    tables = execute_sql(path, "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
    return {table: execute_sql(path, f"PRAGMA table_info({table})") for (table,) in tables}


@contextmanager
def drop_root_privileges():
    """File permissions do not apply to root."""
    user_id = os.geteuid()
    os.seteuid(user_id or UNPRIVILEGED_USER_ID)
    try:
        yield
    finally:
        os.seteuid(user_id)


@contextmanager
def restrict_permissions(model_path, directory_mode, file_mode, drops_privileges=True):
    """Yield the directory of a copy of the model with these modes, and then assert that its contents are unchanged."""
    with tempfile.TemporaryDirectory() as directory:  # other users cannot access pytest's temporary directories
        copy_path = Path(shutil.copy(model_path, directory))
        copy_path.chmod(file_mode)
        copy_path.parent.chmod(directory_mode)
        with drop_root_privileges() if drops_privileges else nullcontext():
            yield copy_path.parent
        copy_path.parent.chmod(0o700)
        copy_path.chmod(0o600)
        assert read_directory(directory) == {model_path.name: model_path.read_bytes()}


def write_until_killed(path, size_limit):
    """Store an episode in a process that the kernel kills when it writes past `size_limit` bytes of a file."""
    arguments = pickle.dumps((size_limit, path, BURGER, EPISODE))
    process = subprocess.run([sys.executable, "-Bc", SIZE_LIMITED_WRITER_SCRIPT], input=arguments)
    assert process.returncode == -signal.SIGXFSZ
    assert path.stat().st_size == size_limit


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_model_of_every_format_can_be_read_written_and_evaluated(tmp_path, version):
    path = shutil.copyfile(MODEL_DIRECTORY / f"format-{version}.jaql", tmp_path / "model")
    assert execute_sql(path, "PRAGMA user_version") == [(version,)]
    with EpisodeStore(path) as store:
        profile, step_counts = store.profile, [len(episode.steps) for episode in store.iterate_newest_first()]
    assert step_counts == [116, 107]
    with EpisodeStore(path) as store:
        store.add_episodes(EPISODE)
        assert np.array_equal(next(store.iterate_newest_first()).steps, EPISODE.steps)
        store.delete_episodes([3])
    with Navigator(profile, path) as navigator:
        assert evaluate_navigator(navigator, "post", episode_count=2).success_rate == 1


def test_the_tables_cannot_change_without_a_new_format_version(model_path):
    assert read_table_columns(model_path) == read_table_columns(MODEL_DIRECTORY / f"format-{FORMAT_VERSION}.jaql")


def test_the_reference_documents_every_table_and_column(model_path):
    section = (ROOT / "docs/reference.md").read_text(encoding="utf-8").partition("## The model file")[2]
    assert f"the format version, now {FORMAT_VERSION}." in section
    documented = {
        table: re.findall(r"`(\w+)`", re.sub(r"\(.*?\)", "", text))
        for table, text in re.findall(r"^\| `(\w+)` \|(.*)", section, re.MULTILINE)
    }
    actual = {table: [column[1] for column in columns] for table, columns in read_table_columns(model_path).items()}
    assert documented == actual


@pytest.fixture
def format_1_path(tmp_path):
    return shutil.copyfile(MODEL_DIRECTORY / "format-1.jaql", tmp_path / "format-1.jaql")


def test_reading_a_format_1_model_does_not_migrate_it(format_1_path):
    with open_store(format_1_path, replace(BURGER, speed=0.1)) as store:
        assert [episode.origin for episode in store.iterate_training_episodes()] == [Origin.UNKNOWN] * 2
        assert [summary["origin"] for summary in store.list_summaries()] == ["unknown"] * 2
    assert format_1_path.read_bytes() == (MODEL_DIRECTORY / "format-1.jaql").read_bytes()


def test_the_first_write_migrates_every_row(format_1_path, model_path):
    run_rows, step_rows = (execute_sql(format_1_path, f"SELECT * FROM {table}") for table in ("runs", "steps"))
    with EpisodeStore(format_1_path) as store:
        assert store.add_episodes(EPISODE) == [3]
    assert execute_sql(format_1_path, "PRAGMA user_version") == [(2,)]
    assert read_table_columns(format_1_path) == read_table_columns(model_path)
    assert execute_sql(format_1_path, "SELECT * FROM runs WHERE number < 3") == [
        (*row, "unknown", None) for row in run_rows
    ]
    assert execute_sql(format_1_path, "SELECT * FROM steps WHERE run < 3") == step_rows
    assert execute_sql(format_1_path, "SELECT origin FROM runs WHERE number = 3") == [("real",)]


def test_a_deletion_migrates_and_keeps_the_identity(format_1_path):
    with EpisodeStore(format_1_path) as store:
        store.delete_episodes([1])
    assert execute_sql(format_1_path, "SELECT name, built_in FROM robot") == [("burger", "burger")]
    assert execute_sql(format_1_path, "SELECT DISTINCT run FROM steps") == [(2,)]


def test_a_failed_write_rolls_back_the_migration_and_can_be_retried(format_1_path):
    original_bytes = format_1_path.read_bytes()
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    with EpisodeStore(format_1_path) as store:
        with pytest.raises(ModelError, match="no episode 7"):
            store.delete_episodes([7])
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(original_bytes), hard_limit))
        try:
            with pytest.raises(ModelError, match="disk"):
                store.add_episodes(EPISODE)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))
        assert [summary["origin"] for summary in store.list_summaries()] == ["unknown"] * 2
        assert format_1_path.read_bytes() == original_bytes
        assert store.add_episodes(EPISODE) == [3]


def test_an_interrupted_migration_is_rolled_back(format_1_path):
    original_bytes = format_1_path.read_bytes()
    write_until_killed(format_1_path, size_limit=len(original_bytes) + 1000)
    with EpisodeStore(format_1_path) as store:
        assert len(store) == 2
    assert format_1_path.read_bytes() == original_bytes


def test_an_open_store_continues_after_another_process_has_migrated_the_file(format_1_path):
    with EpisodeStore(format_1_path) as store:
        episodes = store.iterate_newest_first()
        assert next(episodes).origin == Origin.UNKNOWN
        arguments = pickle.dumps((resource.RLIM_INFINITY, format_1_path, BURGER, EPISODE))
        subprocess.run([sys.executable, "-Bc", SIZE_LIMITED_WRITER_SCRIPT], input=arguments, check=True)
        assert (next(episodes).origin, store.load_episode(3).origin) == (Origin.UNKNOWN, Origin.REAL)
        assert store.add_episodes(replace(EPISODE, origin=Origin.SIMULATED)) == [4]
        assert [summary["origin"] for summary in store.list_summaries()][2:] == ["real", "simulated"]


def test_a_format_1_writer_that_has_the_file_open_can_still_insert(format_1_path):
    with closing(sqlite3.connect(format_1_path, isolation_level=None)) as connection:
        connection.execute("SELECT * FROM runs").fetchall()
        with EpisodeStore(format_1_path) as store:
            store.add_episodes(EPISODE)
            columns = "mode, outcome, goal_x, goal_y, source, steps, seconds, metres"
            connection.execute(f"INSERT INTO runs ({columns}) SELECT {columns} FROM runs WHERE number = 1")
            assert store.list_summaries()[-1]["origin"] == "unknown"


def test_a_file_that_a_later_release_migrates_while_it_is_open_is_not_written(model_path):
    with EpisodeStore(model_path) as store:
        execute_sql(model_path, "PRAGMA user_version = 99")
        with pytest.raises(ModelError, match="format 99"):
            store.add_episodes(EPISODE)


@pytest.mark.parametrize(("directory_mode", "file_mode"), [(0o555, 0o666), (0o777, 0o444)])
@pytest.mark.parametrize("version", [1, 2])
def test_a_read_only_model_refuses_to_start_storing_but_can_be_used(tmp_path, version, directory_mode, file_mode):
    source_path = MODEL_DIRECTORY / f"format-{version}.jaql"

    def use_model(path, report_path):
        assert "1 of 1" in run_cli("evaluate", path, "--runs", 1)
        assert "teach" in run_cli("runs", path)
        run_cli("report", path, "--output", report_path)

    with (
        restrict_permissions(source_path, directory_mode, file_mode, drops_privileges=False) as directory,
        tempfile.TemporaryDirectory() as output_directory,
    ):
        path = directory / source_path.name
        use_model(path, tmp_path / "report.html")  # loads the modules, which another user may be unable to read
        for command in ("train", "teach", "import"):
            run_cli(command, "--help")
        os.chmod(output_directory, 0o777)
        with drop_root_privileges():
            use_model(path, Path(output_directory, "report.html"))
            with Navigator("burger", path) as navigator:
                for mode in ("teach", "practise"):
                    with pytest.raises(ModelError, match="read-only"):
                        navigator.begin(mode, (2, 0))
                navigator.begin("drive", (2, 0))
            for arguments in (("train", path), ("teach", path), ("import", path, directory / "missing.bag")):
                (line,) = run_cli(*arguments, exit_code=1).splitlines()
                assert "read-only" in line


def test_an_episode_can_be_stored_once_the_model_has_become_writable(model_path):
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o777)
        content = model_path.read_bytes()
        with drop_root_privileges():
            path = Path(directory, "robot.jaql")
            path.write_bytes(content)
            path.chmod(0o444)
            with EpisodeStore(path) as store:
                with pytest.raises(ModelError, match="read-only"):
                    store.require_writable()
                path.chmod(0o644)
                store.require_writable()
                assert store.add_episodes(EPISODE) == [3]


@pytest.mark.parametrize(
    ("corrupt_file", "expected_message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "cut short"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4096]), "cut short"),
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "cut short"),
        (lambda path: path.write_text("radius: 0.125\n" * 20), "not a jaql_nav model"),
        (lambda path: path.write_text("x"), "not a jaql_nav model"),
        (lambda path: execute_sql(path, "PRAGMA application_id = 0"), "not a jaql_nav model"),
        (lambda path: execute_sql(path, "PRAGMA user_version = 99"), "format 99.*upgrade"),
        (lambda path: execute_sql(path, "UPDATE robot SET profile = '{}'"), "damaged profile"),
        (
            lambda path: execute_sql(path, "DELETE FROM steps WHERE run = 2 AND step > 9"),
            "episode 2 is damaged.*--drop 2",
        ),
    ],
)
def test_a_corrupt_unrelated_or_newer_file_is_rejected_and_unchanged(model_path, corrupt_file, expected_message):
    corrupt_file(model_path)
    original_bytes = model_path.read_bytes()
    with pytest.raises(ModelError, match=expected_message):
        Navigator(BURGER, model_path)
    assert model_path.read_bytes() == original_bytes


def test_an_invalid_profile_is_never_stored(model_path):
    original_files = read_directory(model_path.parent)
    for path in (model_path, model_path.with_name("new")):
        with pytest.raises(ProfileError, match="stop_time is 20"):
            open_store(path, replace(BURGER, stop_time=20))
    assert read_directory(model_path.parent) == original_files


@pytest.mark.parametrize(
    ("directory_mode", "file_mode", "name", "expected_message"),
    [
        (0o555, 0o666, "robot.jaql", "read-only"),
        (0o777, 0o444, "robot.jaql", "read-only"),
        (0o555, 0o666, "new.jaql", "may be read and written"),
        (0o777, 0o000, "robot.jaql", "may be read and written"),
        (0o000, 0o666, "robot.jaql", "Permission denied"),
        (0o000, 0o666, "subdirectory/new.jaql", "Permission denied"),
    ],
)
def test_writing_without_permission_raises_an_error_and_changes_nothing(
    model_path, directory_mode, file_mode, name, expected_message
):
    with (
        restrict_permissions(model_path, directory_mode, file_mode) as directory,
        pytest.raises(ModelError, match=expected_message),
        open_store(directory / name) as store,
    ):
        store.add_episodes(EPISODE)


def test_a_model_in_an_inaccessible_directory_is_not_reported_as_missing(model_path):
    with (
        restrict_permissions(model_path, 0o000, 0o666) as directory,
        pytest.raises(ModelError, match="Permission denied"),
    ):
        EpisodeStore(directory / model_path.name)


def test_a_missing_model_or_directory_is_named_in_the_error(tmp_path):
    with pytest.raises(ModelError, match="missing.jaql does not exist"):
        EpisodeStore(tmp_path / "missing.jaql")
    with pytest.raises(ModelError, match="directory .*missing does not exist"):
        Navigator(BURGER, tmp_path / "missing" / "model")
    assert not list(tmp_path.iterdir())


def test_deletion_is_atomic_and_leaves_nothing_to_learn_from(model_path):
    with EpisodeStore(model_path) as store:
        with pytest.raises(ModelError, match="no episode 7"):
            store.delete_episodes([1, 7])
        assert len(store) == 2
        store.delete_episodes([1, 2])
    with Navigator(BURGER, model_path) as navigator:
        assert not navigator.episode.updater.learner.is_trained
    assert execute_sql(model_path, "SELECT count(*) FROM steps") == [(0,)]


def test_two_writers_both_keep_their_episodes(model_path):
    with open_store(model_path) as first, open_store(model_path) as second:
        assert (first.add_episodes(EPISODE), second.add_episodes(EPISODE, EPISODE)) == ([3], [4, 5])
        assert len(first) == len(second) == 5
        first.delete_episodes([5])
        assert second.add_episodes(EPISODE) == [6]


def test_a_reader_skips_an_episode_that_another_connection_deletes(model_path):
    with EpisodeStore(model_path) as reader, EpisodeStore(model_path) as writer:
        episodes = reader.iterate_newest_first()
        writer.delete_episodes([2])
        assert [len(episode.steps) for episode in episodes] == [len(EPISODE.steps)]


def test_a_full_disk_loses_nothing_and_the_save_can_be_retried(model_path):
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    with Navigator(BURGER, model_path) as navigator:
        store = navigator.episode.updater.store
        navigator.begin("teach", (9, 9))
        for t, x, y, yaw, *_ in EPISODE.steps:
            navigator.step(t, (x, y, yaw), OPEN_SPACE, stick=(1, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (model_path.stat().st_size, hard_limit))
        try:
            with pytest.raises(ModelError, match="disk"):
                navigator.end()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))
        assert len(store) == 2
        navigator.end()
        assert [summary["steps"] for summary in store.list_summaries()] == [len(EPISODE.steps)] * 3


def test_an_interrupted_creation_is_rolled_back_and_can_be_repeated(tmp_path):
    write_until_killed(tmp_path / "model", size_limit=10_000)
    with pytest.raises(EmptyModelError):
        EpisodeStore(tmp_path / "model")
    with open_store(tmp_path / "model") as store:
        assert store.add_episodes(EPISODE) == [1]


def test_an_interrupted_save_is_rolled_back(model_path):
    original_bytes = model_path.read_bytes()
    write_until_killed(model_path, size_limit=len(original_bytes) + 1000)
    with EpisodeStore(model_path) as store:
        assert len(store) == 2
    assert model_path.read_bytes() == original_bytes


def test_a_writer_killed_while_saving_leaves_every_committed_episode_intact(model_path):
    command = [sys.executable, "-c", CONTINUOUS_WRITER_SCRIPT, model_path]
    for kill_delay in np.random.default_rng(0).uniform(0, 0.03, 6):
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            first_line = process.stdout.readline()
            time.sleep(kill_delay)
            process.kill()
            committed_count = int((first_line + process.stdout.read()).split()[-1])
        with EpisodeStore(model_path) as store:
            assert len(store) in (committed_count, committed_count + 1)
            assert all(np.array_equal(episode.steps, EPISODE.steps) for episode in store.iterate_newest_first())


@pytest.mark.parametrize("goal_yaw", [None, 0.0, -2.5])
def test_goal_yaw_round_trips(tmp_path, goal_yaw):
    with open_store(tmp_path / "robot.jaql") as store:
        store.add_episodes(replace(EPISODE, goal=(1.0, 2.0), goal_yaw=goal_yaw))
    with EpisodeStore(tmp_path / "robot.jaql") as store:
        episode = store.load_episode(1)
    assert (episode.goal, episode.goal_yaw) == ((1.0, 2.0), goal_yaw)
