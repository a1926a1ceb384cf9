"""Strict loading of hand-written YAML and JSON files: profiles, scenes and gamepad layouts."""

import json
import math
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

MAX_BYTES = 4_000_000  # the largest scene, with one number to a line, in UTF-16
MAX_VALUES = 100_000  # scalars, lists and mappings: twice those of the largest scene
MAX_DEPTH = 20  # of lists and mappings; a scene needs 3

_DEPTH_ERROR = f"the file is nested more deeply than the limit of {MAX_DEPTH} levels"
_UNICODE_REPLACEMENTS = {"\N{NO-BREAK SPACE}": " ", "\N{MINUS SIGN}": "-"}  # from web pages
# Common errors that the parsers describe poorly. Each pattern is matched from one character before the error.
_SYNTAX_HINTS = {
    r".\t": "a tab is not allowed here; indent with spaces",
    r".(//|/\*|#)": "JSON has no comments, and YAML's start with #",
    r",\d|0\d": "write decimals with a point",
}


class _StrictLoader(yaml.CSafeLoader):
    """Departs from YAML 1.1 wherever that would misread a file."""

    def construct_decimal(self, node: Any) -> int | float | str:
        """YAML 1.1 reads 010 as 8, and 1:30 as 90."""
        if node.value.lstrip("+-").isdecimal():
            return int(node.value)
        return self.construct_yaml_float(node) if "." in node.value and ":" not in node.value else str(node.value)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        for key, value in node.value:
            if str(key.value).isdecimal() and value.value == "":  # how YAML reads the 5 in {x: 0,5}
                raise ValueError(f"line {key.start_mark.line + 1}: a number has a comma; write decimals with a point")
        _build_unique_dict([(str(key.value), value) for key, value in node.value])
        return super().construct_mapping(node, deep)


_StrictLoader.add_constructor("tag:yaml.org,2002:int", _StrictLoader.construct_decimal)
_StrictLoader.add_constructor("tag:yaml.org,2002:float", _StrictLoader.construct_decimal)


def load_config_file(path: Path) -> Any:
    """The content of a YAML or JSON file. Raises ValueError, which the caller prefixes with the file's role."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"the file is larger than the limit of {MAX_BYTES:,} bytes")
        text = content.decode(json.detect_encoding(content))
        for character, replacement in _UNICODE_REPLACEMENTS.items():
            text = text.replace(character, replacement)
        return _parse_json(text) if path.suffix.lower() == ".json" else _parse_yaml(text)
    except OSError as error:
        raise ValueError(error.strerror) from None
    except (yaml.YAMLError, UnicodeError):
        raise ValueError("the file is not UTF-8 or UTF-16 text") from None


def _parse_yaml(text: str) -> Any:
    try:
        value_count = depth = 0
        for event in yaml.parse(text, _StrictLoader):  # constructs no objects, so an oversized file fails fast
            # A few lines of aliases can expand to gigabytes.
            if isinstance(event, yaml.AliasEvent) or getattr(event, "tag", None):
                line = event.start_mark and event.start_mark.line + 1
                raise ValueError(f"line {line}: aliases (*name) and tags (!name) are not supported; write the value")
            value_count += isinstance(event, yaml.NodeEvent)
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            _check_size(value_count, depth)
        return yaml.load(text, _StrictLoader)
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # newer libyaml has a limit too, and reads ahead
            raise ValueError(_DEPTH_ERROR) from None
        assert error.problem_mark is not None
        raise _make_syntax_error(text, error.problem_mark.line, error.problem_mark.column, str(error.problem)) from None


def _parse_json(text: str) -> Any:
    try:
        content = json.loads(text, object_pairs_hook=_build_unique_dict)
    except RecursionError:
        raise ValueError(_DEPTH_ERROR) from None
    except json.JSONDecodeError as error:
        has_trailing_comma = text[: error.pos + 1].rstrip("]}").rstrip().endswith(",") and error.pos < len(text)
        problem = "JSON allows no comma here" if has_trailing_comma else f"it is not JSON: {error.msg}"
        raise _make_syntax_error(text, error.lineno - 1, error.colno - 1, problem) from None
    value_count, depth, level = 1, 0, [content]
    while collections := [collection for collection in level if isinstance(collection, list | dict)]:
        value_count, depth = value_count + sum(map(len, collections)), depth + 1
        _check_size(value_count, depth)
        level = [value for items in collections for value in (items.values() if isinstance(items, dict) else items)]
    return content


def _check_size(value_count: int, depth: int) -> None:
    if value_count > MAX_VALUES:
        raise ValueError(f"the file has more than the limit of {MAX_VALUES:,} values")
    if depth > MAX_DEPTH:
        raise ValueError(_DEPTH_ERROR)


def _build_unique_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        ((key, count),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r:.40} is given {count} times")
    return content


def _make_syntax_error(text: str, line: int, column: int, problem: str) -> ValueError:
    """`line` and `column` count from 0."""
    source_line = "".join(text.split("\n", line + 1)[line : line + 1])
    context = (" " + source_line)[column : column + 3]
    problem = next((hint for pattern, hint in _SYNTAX_HINTS.items() if re.match(pattern, context)), problem)
    excerpt = source_line[max(column - 20, 0) : column + 20].strip()
    return ValueError(f"line {line + 1}, column {column + 1}{f', near {excerpt!r}' if excerpt else ''}: {problem}")


def validate_mapping(
    name: str, content: Any, allowed: Collection[str], required: Collection[str] = ()
) -> dict[str, Any]:
    """Return `content` if it is a mapping with every `required` key and only `allowed` keys."""
    if not isinstance(content, dict):
        raise ValueError(f"{name} must be 'key: value' pairs, with keys from: {', '.join(allowed)}")
    for key in content:
        if key not in allowed:
            raise ValueError(f"unknown key {key!r:.40} in {name}; the keys are: {', '.join(allowed)}")
    for key in required:
        if key not in content:
            raise ValueError(f"the key '{key}' is missing from {name}")
    return content


def parse_float(name: str, value: Any) -> float:
    """`value` as a finite float. Text is accepted because YAML 1.1 reads `1e-1` as text."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise ValueError(f"{name} must be a number, not {'empty' if value is None else type(value).__name__}")
    try:
        result = float(value)
    except (ValueError, OverflowError):
        hint = "; write decimals with a point" if "," in str(value) else ""
        raise ValueError(f"{name} must be a number, not {value!r:.40}{hint}") from None
    if not math.isfinite(result):
        raise ValueError(f"{name} must be finite, not {result}")
    return result


def parse_angle(name: str, value: Any) -> float:
    """`value` in rad or rad/s. A magnitude above 2 pi is assumed to be in degrees, and is rejected."""
    result = parse_float(name, value)
    if abs(result) > math.tau + 0.01:
        raise ValueError(f"{name} is {result:g}, which looks like degrees; in radians it is {math.radians(result):.4f}")
    return result
