"""What the source imports is what an installation brings."""

import ast
import inspect
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import pumice

ROOT = Path(__file__).parent.parent


def imported(folder):
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def test_every_import_is_a_declared_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [line for name, lines in project["optional-dependencies"].items() if name != "dev" for line in lines]
    declared = {canonicalize_name(Requirement(line).name) for line in [*project["dependencies"], *extras]}
    homes = packages_distributions()
    outside = set(imported(ROOT / "src")) - sys.stdlib_module_names - {"pumice"}
    assert [name for name in outside if not declared & set(map(canonicalize_name, homes.get(name, [name])))] == []


@pytest.mark.parametrize("name", [name for name in pumice.__all__ if name.islower()])
def test_a_notebook_can_show_each_function_s_signature(name):
    assert inspect.signature(getattr(pumice, name)).return_annotation is not inspect.Signature.empty
