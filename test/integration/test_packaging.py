"""`package.xml` declares the dependencies of the source."""

import ast
import sys
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[2]
UNDECLARED_PACKAGES = {
    "jaql_nav",
    "cython",  # a build dependency, which a compiled module does not import
    "gz",  # Gazebo's Python bindings have no rosdep key, and only the replacement for ros_gz_bridge needs them
    "gymnasium",  # an extra, which no node or command imports
    "rosbags",  # an extra, which only `jaql import` needs
}


def find_imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")[0]


def test_package_xml_declares_every_imported_package():
    dependencies = ElementTree.parse(ROOT / "package.xml").iter("exec_depend")
    declared = {dependency.text.removeprefix("python3-") for dependency in dependencies}
    sources = [*ROOT.glob("jaql_nav/**/*.py"), *ROOT.glob("launch/*.py")]
    imported = {name for path in sources for name in find_imported_packages(path)}
    assert imported - set(sys.stdlib_module_names) - UNDECLARED_PACKAGES - declared == set()
