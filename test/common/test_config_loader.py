"""The syntax errors and size limits of YAML and JSON files, as `load_scene` reports them."""

import pytest

from jaql_nav import SceneError
from jaql_nav.common.config_loader import MAX_BYTES, MAX_DEPTH, MAX_VALUES
from jaql_nav.sim.scene import load_scene
from test.support.config_files import FILE_FORMATS, write_config_file


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("large.yaml", b"#" * (MAX_BYTES + 1), "larger than the limit"),
        ("deep.yaml", b"[" * 100_000, "nested more deeply"),
        ("deep.json", b"[" * 100_000, "nested more deeply"),
        *(
            (f"deeper.{suffix}", "[" * (MAX_DEPTH + 1) + "]" * (MAX_DEPTH + 1), "nested more")
            for suffix in FILE_FORMATS
        ),
        *((f"nested.{suffix}", "[" * MAX_DEPTH + "]" * MAX_DEPTH, "'key: value' pairs") for suffix in FILE_FORMATS),
        *((f"long.{suffix}", str([0] * MAX_VALUES), "100,000 values") for suffix in FILE_FORMATS),
        ("comment.json", '{\n// the hall\n"goal": [0, 0]}', "line 2.*JSON has no comments"),
        ("comma.json", '{"goal": [0, 0],\n}', "no comma here"),
        ("commas.json", '{"goal": [0, 0,]}', "no comma here"),
        ("decimal.json", '{"reference_length": 3,5}', "decimals with a point"),
        ("decimals.json", '{"goal": [3,05, 1]}', "decimals with a point"),
        ("alias.yaml", b"a: &a {x: 1}\nb: {<<: [*a, *a]}", "line 2.*aliases"),
        ("latin.yaml", "name: café".encode("latin-1"), "not UTF-8"),
        ("latin.json", '{"name": "café"}'.encode("latin-1"), "not UTF-8"),
        ("truncated.json", b'{"start": [0, 0,', "line 1, column 17"),
        ("duplicate.json", b'{"goal": [0, 0], "goal": [1, 1]}', "given 2 times"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_malformed_or_oversized_file_is_rejected(tmp_path, name, content, expected_message):
    with pytest.raises(SceneError, match=expected_message):
        load_scene(write_config_file(tmp_path, content, name))
