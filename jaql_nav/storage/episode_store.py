"""The model file: one SQLite database of recorded episodes, written in one transaction per episode."""

import json
import os
import sqlite3
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from jaql_nav.common.enums import LearnerName, Mode, Outcome
from jaql_nav.errors import EmptyModelError, ModelError
from jaql_nav.profile import Profile, parse_profile, serialize_profile, validate_profile
from jaql_nav.storage.episode import STEP_DTYPE, Episode, Origin
from jaql_nav.storage.robot_identity import RobotIdentity, describe_robot_mismatch

FORMAT_VERSION = 2
MAX_TRAINING_EPISODES = 100  # no learner uses more of one origin

_APPLICATION_ID = int.from_bytes(b"JAQL", "big")
_STEP_COLUMNS = "t, x, y, yaw, speed, turn, guarded, post_distance, post_heading"
_FORMAT_1_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION_ID}",
    "PRAGMA user_version = 1",
    "CREATE TABLE robot (profile TEXT NOT NULL, learner TEXT NOT NULL)",
    """CREATE TABLE runs (
        number INTEGER PRIMARY KEY AUTOINCREMENT, recorded TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
        mode TEXT NOT NULL, outcome TEXT NOT NULL, goal_x REAL, goal_y REAL, source TEXT NOT NULL,
        steps INTEGER NOT NULL, seconds REAL NOT NULL, metres REAL NOT NULL)""",
    """CREATE TABLE steps (
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, step INTEGER NOT NULL,
        t REAL NOT NULL, x REAL NOT NULL, y REAL NOT NULL, yaw REAL NOT NULL,
        speed REAL NOT NULL, turn REAL NOT NULL, guarded INTEGER NOT NULL,
        post_distance REAL NOT NULL, post_heading REAL NOT NULL,
        PRIMARY KEY (run, step)) WITHOUT ROWID""",
)
# It only adds columns, so a process of the previous release that has the file open can continue to write.
_FORMAT_2_MIGRATION = (
    "ALTER TABLE robot ADD COLUMN name TEXT",
    "ALTER TABLE robot ADD COLUMN built_in TEXT",
    f"ALTER TABLE runs ADD COLUMN origin TEXT NOT NULL DEFAULT '{Origin.UNKNOWN}'",
    "ALTER TABLE runs ADD COLUMN goal_yaw REAL",
    "PRAGMA user_version = 2",
)
_READ_ONLY_MESSAGE = "cannot be written: it or its directory is read-only, or it was moved"
_DAMAGED_MESSAGE = "is damaged or cut short; restore it from a copy"
# SQLite's messages, and their explanations. Python 3.10 does not give their codes.
_SQLITE_ERRORS = {
    "database or disk is full": "cannot be written: the disk is full; free some space",
    "disk I/O error": "cannot be read or written: the disk is failing, unplugged or over its quota",
    "attempt to write a readonly database": _READ_ONLY_MESSAGE,
    "unable to open database file": "cannot be opened: check that it and its directory may be read and written",
    "database is locked": "is locked by another program; close that, or wait for it to finish",
    "database disk image is malformed": _DAMAGED_MESSAGE,
    "file is not a database": "is not a jaql_nav model",
}


class EpisodeStore:
    """An open model file, with the `profile` and `learner_name` that it was last trained with.

    A file of an earlier format is migrated in the transaction of the first write, and never by reading.
    """

    def __init__(
        self, path: str | os.PathLike[str], create_for: tuple[Profile, LearnerName, RobotIdentity] | None = None
    ) -> None:
        self.path = Path(os.path.expanduser(path))
        with self._translate_errors():
            _validate_path(self.path, must_exist=create_for is None)
            self._real_path = Path(os.path.realpath(self.path))
            self._connect()
        try:
            self._execute_query("PRAGMA schema_version")  # rolls back a creation that was interrupted
            if self.path.stat().st_size == 0:
                if create_for is None:
                    raise EmptyModelError(f"{self.path} is empty, and not a jaql_nav model until something is taught")
                self._create_schema(*create_for)
            with self._open_transaction("DEFERRED"):
                self._validate_file()
                self.profile, self.learner_name, self._identity = self._read_header()
        except ModelError:
            self.close()
            raise

    @classmethod
    def open_for_robot(
        cls,
        path: str | os.PathLike[str],
        profile: Profile,
        learner_name: LearnerName,
        robot: str | os.PathLike[str] | Profile | None = None,
    ) -> "EpisodeStore":
        """Open this robot's model, or create it. `robot` is the argument from which `profile` was loaded."""
        store = cls(path, (validate_profile(profile), learner_name, RobotIdentity.from_profile(profile, robot)))
        try:
            store.update_profile(profile, robot)
        except ModelError:
            store.close()
            raise
        store.learner_name = learner_name
        return store

    def update_profile(self, profile: Profile, robot: str | os.PathLike[str] | Profile | None = None) -> None:
        """Accept a newer profile, which is stored with the next episode. Another robot's raises a ModelError."""
        identity = RobotIdentity.from_profile(profile, robot)
        if mismatch := describe_robot_mismatch(self.profile, self._identity, profile, identity):
            raise ModelError(f"model {self.path} is another robot's: {mismatch}")
        self.profile, self._identity = profile, self._identity.merge(identity)

    def require_writable(self) -> None:
        """Raise a ModelError if the file is read-only. It takes no lock, so any thread may call it at any time."""
        if not _is_writable(self._real_path):
            raise ModelError(f"model {self.path} {_READ_ONLY_MESSAGE}")

    def __len__(self) -> int:
        return int(self._execute_query("SELECT count(*) FROM runs")[0][0])

    def list_summaries(self) -> list[dict[str, Any]]:
        """The `runs` table: one dictionary for each episode, oldest first."""
        names = ("number", "recorded", "mode", "outcome", "steps", "seconds", "metres", "source", "origin")
        with self._open_transaction("DEFERRED"):
            rows = self._execute_query(f"SELECT {', '.join(names)} FROM {self._get_runs_table()} ORDER BY number")
        return [dict(zip(names, row, strict=True)) for row in rows]

    def load_episode(self, number: int) -> Episode:
        if (episode := self._find_episode(number)) is None:
            raise ModelError(f"model {self.path} has no episode {number}")
        return episode

    def iterate_newest_first(self) -> Iterator[Episode]:
        """Episodes are read lazily. One that another process has deleted by then is skipped."""
        numbers = self._execute_query("SELECT number FROM runs ORDER BY number DESC")
        return filter(None, (self._find_episode(number) for (number,) in numbers))

    def find_first_real_number(self) -> int | None:
        """The number of the oldest real episode that the learner can use. No later simulated episode is used."""
        needs_goal = self.learner_name == LearnerName.HEDGER
        with self._open_transaction("DEFERRED"):
            sql = f"SELECT min(number) FROM {self._get_runs_table()} WHERE origin = ? AND (goal_x NOT NULL OR NOT ?)"
            number: int | None = self._execute_query(sql, Origin.REAL, needs_goal)[0][0]
        return number

    def list_training_numbers(self) -> list[int]:
        """The episodes from which the learner selects, newest first."""
        first_real_number = self.find_first_real_number()
        with self._open_transaction("DEFERRED"):
            table = self._get_runs_table()
            rows = self._execute_query(f"SELECT number FROM {table} WHERE origin != ?", Origin.SIMULATED)
            rows += self._execute_query(
                f"SELECT number FROM {table} WHERE origin = ? AND ifnull(number < ?, 1) ORDER BY number DESC LIMIT ?",
                Origin.SIMULATED,
                first_real_number,
                MAX_TRAINING_EPISODES,
            )
        return sorted((number for (number,) in rows), reverse=True)

    def iterate_training_episodes(self) -> Iterator[Episode]:
        """The argument for `Learner.fit_episodes`: as `iterate_newest_first`, for `list_training_numbers`."""
        return filter(None, map(self._find_episode, self.list_training_numbers()))

    def add_episodes(self, *episodes: Episode) -> list[int]:
        """Store all `episodes`, or none. Returns their numbers, which this file never reuses."""
        numbers = []
        with self._write_transaction():
            self._write_header(self.profile, self.learner_name, self._identity)
            for episode in episodes:
                distance = float(np.hypot(np.diff(episode.steps["x"]), np.diff(episode.steps["y"])).sum())
                number = self._connection.execute(
                    "INSERT INTO runs (mode, outcome, goal_x, goal_y, source, origin, goal_yaw, steps, seconds, metres)"
                    " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (episode.mode, episode.outcome, *(episode.goal or (None, None)), episode.source, episode.origin)
                    + (episode.goal_yaw, len(episode.steps), float(episode.steps["t"][-1]), distance),
                ).lastrowid
                assert number is not None
                numbers.append(number)
                self._connection.executemany(
                    f"INSERT INTO steps (run, step, {_STEP_COLUMNS}) VALUES (?, ?{', ?' * len(_STEP_COLUMNS.split())})",
                    ((number, index, *row) for index, row in enumerate(episode.steps.tolist())),
                )
        return numbers

    def delete_episodes(self, numbers: Iterable[int]) -> None:
        """Delete all the episodes with these `numbers`, or none."""
        with self._write_transaction():
            for number in set(numbers):
                if not self._connection.execute("DELETE FROM runs WHERE number = ?", (number,)).rowcount:
                    raise ModelError(f"model {self.path} has no episode {number}")

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> "EpisodeStore":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self) -> None:
        # A worker thread may save, though never while another thread is using the connection.
        self._connection = sqlite3.connect(self._real_path, isolation_level=None, check_same_thread=False)
        self._was_opened_writable = _is_writable(self._real_path)

    def _get_runs_table(self) -> str:
        """The `runs` table in the current format. Call it in a transaction: another process may migrate the file."""
        format_1_view = f"(SELECT *, '{Origin.UNKNOWN}' AS origin, NULL AS goal_yaw FROM runs)"
        return "runs" if self._read_version() > 1 else format_1_view

    def _find_episode(self, number: int) -> Episode | None:
        with self._open_transaction("DEFERRED"):
            columns = "mode, outcome, goal_x, goal_y, source, origin, goal_yaw, steps"
            rows = self._execute_query(f"SELECT {columns} FROM {self._get_runs_table()} WHERE number = ?", number)
            steps = self._execute_query(f"SELECT {_STEP_COLUMNS} FROM steps WHERE run = ? ORDER BY step", number)
        if not rows:
            return None
        mode, outcome, goal_x, goal_y, source, origin, goal_yaw, step_count = rows[0]
        goal = None if goal_x is None else (goal_x, goal_y)
        with suppress(ValueError):
            if len(steps) == step_count:
                step_array = np.array(steps, dtype=STEP_DTYPE)
                return Episode(Mode(mode), Outcome(outcome), goal, step_array, source, Origin(origin), goal_yaw)
        raise ModelError(f"model {self.path}: episode {number} is damaged; remove it with jaql runs --drop {number}")

    def _create_schema(self, profile: Profile, learner_name: LearnerName, identity: RobotIdentity) -> None:
        with self._open_transaction():
            if not self._execute_query("SELECT 1 FROM sqlite_master"):  # another process may have created it first
                for statement in (*_FORMAT_1_SCHEMA, *_FORMAT_2_MIGRATION):
                    self._connection.execute(statement)
                self._connection.execute("INSERT INTO robot (profile, learner) VALUES ('', '')")
                self._write_header(profile, learner_name, identity)

    def _migrate(self) -> None:
        if self._read_version() == 1:
            *_, identity = self._read_header()
            for statement in _FORMAT_2_MIGRATION:
                self._connection.execute(statement)
            self._connection.execute("UPDATE robot SET name = ?, built_in = ?", identity)

    def _validate_file(self) -> None:
        if self._execute_query("PRAGMA application_id")[0][0] != _APPLICATION_ID:
            raise ModelError(f"{self.path} is not a jaql_nav model")
        if (
            self.path.stat().st_size % self._execute_query("PRAGMA page_size")[0][0]
        ):  # SQLite would read the rest as zeros
            raise ModelError(f"model {self.path} {_DAMAGED_MESSAGE}")

    def _read_version(self) -> int:
        version: int = self._execute_query("PRAGMA user_version")[0][0]
        if version > FORMAT_VERSION:
            raise ModelError(f"model {self.path} has format {version}, newer than {FORMAT_VERSION}: upgrade jaql_nav")
        return version

    def _read_header(self) -> tuple[Profile, LearnerName, RobotIdentity]:
        has_identity = self._read_version() > 1
        try:
            ((profile_json, learner_name, *identity_columns),) = self._execute_query("SELECT * FROM robot")
            values = json.loads(profile_json)
            profile = parse_profile(values)
            identity = RobotIdentity(*identity_columns) if has_identity else RobotIdentity.from_format_1(values)
            return profile, LearnerName(learner_name), identity
        except ValueError as error:
            raise ModelError(f"model {self.path} holds a damaged profile: {error}") from None

    def _write_header(self, profile: Profile, learner_name: LearnerName, identity: RobotIdentity) -> None:
        self._connection.execute(
            "UPDATE robot SET profile = ?, learner = ?, name = ?, built_in = ?",
            (json.dumps(serialize_profile(profile)), learner_name, *identity),
        )

    def _execute_query(self, sql: str, *parameters: object) -> list[Any]:
        with self._translate_errors():
            return self._connection.execute(sql, parameters).fetchall()

    @contextmanager
    def _open_transaction(self, lock: str = "IMMEDIATE") -> Iterator[None]:
        with self._translate_errors(), self._connection:
            if lock == "IMMEDIATE":
                self._connection.execute("PRAGMA synchronous = EXTRA")  # or a power cut could undo the latest save
                self._connection.execute("PRAGMA foreign_keys = ON")
            self._connection.execute(f"BEGIN {lock}")
            yield

    @contextmanager
    def _write_transaction(self) -> Iterator[None]:
        """A transaction on a file of the current format. If it fails, the migration is rolled back too."""
        if not self._was_opened_writable and _is_writable(self._real_path):
            with self._translate_errors():  # SQLite keeps a connection read-only after the permissions have changed
                self._connection.close()
                self._connect()
        with self._open_transaction():
            self._migrate()
            yield

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise ModelError(
                f"model {self.path} {_SQLITE_ERRORS.get(str(error), f'cannot be used: {error}')}"
            ) from None
        except OSError as error:
            raise ModelError(f"model {self.path} cannot be opened: {error.strerror}") from None


def require_writable_path(path: Path) -> None:
    """Raise a ModelError if the model at `path` is read-only, or is missing from a read-only directory."""
    if os.path.isfile(path):
        is_read_only = not _is_writable(Path(os.path.realpath(path)))
    else:  # opening it reports every other fault
        is_read_only = os.path.isdir(path.parent) and not os.path.isdir(path) and not _has_write_access(path.parent)
    if is_read_only:
        raise ModelError(f"model {path} {_READ_ONLY_MESSAGE}")


def _is_writable(real_path: Path) -> bool:
    """SQLite also needs the directory, for its journal."""
    return _has_write_access(real_path) and _has_write_access(real_path.parent)


def _has_write_access(path: Path) -> bool:
    return os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids)


def _validate_path(path: Path, must_exist: bool) -> None:
    """Raise a ModelError if `path` cannot be a model file, or an OSError if it is inaccessible.

    From Python 3.14, `Path.exists` and `Path.is_dir` return False for every OSError, which would hide its cause.
    """
    try:
        file_mode = path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError, ValueError):  # a ValueError is for a null byte in the path
        if must_exist:
            raise ModelError(f"model {path} does not exist") from None
        if not os.path.isdir(path.parent):
            raise ModelError(f"model {path}: the directory {path.parent} does not exist") from None
    else:
        if stat.S_ISDIR(file_mode):
            raise ModelError(f"model {path} is a directory, not a file")
