"""The manual's examples run, its links resolve, and the messages that it quotes exist in the source."""

import ast
import glob
import re
import shlex
from pathlib import Path

import pytest

from jaql_nav.bringup.arguments import ARGUMENTS, parse_arguments
from jaql_nav.cli import main
from jaql_nav.profile import load_profile
from jaql_nav.sim.scene import load_scene
from jaql_nav.sim.tasks import TASKS
from test.support.bag_import import COMMANDS, ODOMETRY
from test.support.bags import write_bag
from test.support.cli import run_cli

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FENCED_BLOCK = re.compile(r"```(\w*)\n(.*?)```", re.DOTALL)


@pytest.fixture(autouse=True)
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_page(page):
    return PAGES[page].read_text(encoding="utf-8")


def read_prose(page):
    return FENCED_BLOCK.sub("", read_page(page))


def find_code_blocks(page, language):
    return [code for kind, code in FENCED_BLOCK.findall(read_page(page)) if kind == language]


def find_pages_with(language):
    return [page for page in PAGES if find_code_blocks(page, language)]


def find_shell_lines(page):
    return [line for block in find_code_blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()]


def find_commands(*prefix):
    """The remaining arguments of each command in the manual that starts with `prefix`."""
    lines = [line for page in PAGES for line in find_shell_lines(page) + re.findall(r"`([^`\n]+)`", read_prose(page))]
    matches = [shlex.split(line, comments=True) for line in lines if line.startswith(" ".join(prefix) + " ")]
    assert matches
    return [words[len(prefix) :] for words in matches]


@pytest.mark.parametrize("page", find_pages_with("python"))
def test_python_examples_run(page, capsys):
    names = {}
    for example in find_code_blocks(page, "python"):
        exec(example, names)
    expected_ending = {"reference.md": "drive goal", "gazebo.md": "</sdf>"}.get(page, "")
    assert capsys.readouterr().out.strip().endswith(expected_ending)


@pytest.mark.parametrize("page", find_pages_with("yaml"))
def test_profile_and_scene_examples_load(page):
    for example in find_code_blocks(page, "yaml"):
        Path("example.yaml").write_text(example, encoding="utf-8")
        (load_scene if "start:" in example else load_profile)("example.yaml")


@pytest.mark.parametrize(
    ("page", "expected"), [("cli.md", "1 of 1 reached the goal"), ("bags.md", "Learned turn response")]
)
def test_command_line_examples_run(page, expected):
    Path("hall.yaml").write_text(*find_code_blocks("cli.md", "yaml"), encoding="utf-8")
    write_bag(Path("rosbag2_drive"), {"/odom": ODOMETRY, "/cmd_vel": COMMANDS})
    lines = [shlex.split(line, comments=True)[1:] for line in find_shell_lines(page) if line.startswith("jaql ")]
    outputs = [run_cli(*(path for word in words for path in glob.glob(word) or [word])) for words in lines]
    assert any(expected in output for output in outputs)


def test_every_command_and_option_that_is_named_exists():
    for name, *words in find_commands("jaql") + find_commands("ros2", "run", "jaql_nav", "jaql"):
        if name != "--help":
            options = {option for parameter in main.commands[name].params for option in parameter.opts}
            assert {word for word in words if word.startswith("--")} <= options, name


def test_every_make_target_benchmark_node_and_launch_argument_that_is_named_exists():
    for target, *_ in find_commands("make"):
        assert re.search(rf"^{target}:", (ROOT / "Makefile").read_text(), re.MULTILINE), target
    for option, module, *_ in find_commands("python"):
        path = ROOT / module.replace(".", "/")
        assert option == "-m" and (path.with_suffix(".py").is_file() or path.is_dir() or "NAME" in module), module
    for node, *_ in find_commands("ros2", "run", "jaql_nav"):
        assert node in ("jaql", "NAME") or (ROOT / f"jaql_nav/ros/{node}.py").is_file(), node
    for file, *words in find_commands("ros2", "launch", "jaql_nav"):
        source, arguments = (ROOT / "launch" / file).read_text(), dict(word.split(":=") for word in words)
        if (launch := file.removesuffix(".launch.py")) in ARGUMENTS:
            parse_arguments(launch, arguments)
        else:
            assert all(f'"{name}"' in source for name in arguments), file


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", read_prose(page)):
        file, _, anchor = link.partition("#")
        target = PAGES[page].parent / (file or page)
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.+)", read_prose(target.name), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], link


def test_every_page_task_and_simulation_argument_is_listed():
    assert set(re.findall(r"\| \[.+\]\(docs/(.+)\) \|", read_page("README.md"))) == set(PAGES) - {"README.md"}
    assert [task for task in TASKS if f"| `{task}` |" not in read_page("cli.md")] == []
    assert [name for name in ARGUMENTS["gazebo"] if f"`{name}`" not in read_page("gazebo.md")] == []


def test_troubleshooting_quotes_real_messages():
    nodes = (node for path in ROOT.glob("jaql_nav/**/*.py") for node in ast.walk(ast.parse(path.read_bytes())))
    strings = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    symptoms = re.findall(r"^\| (.+?) \|", read_page("troubleshooting.md"), re.MULTILINE)
    quoted = [part for quote in re.findall(r"`(.+?)`", " ".join(symptoms)) for part in quote.split(" … ")]
    assert quoted and [part for part in quoted if part not in strings] == []
