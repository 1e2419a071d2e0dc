"""The program as a shell meets it: completion, a quick start, and the consoles and paths of other systems."""

import os
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path
from typing import get_args

import pytest

from pumice.anomalies import column_tests, row_tests
from pumice.cli import options
from pumice.cli.commands import outliers, rules, slimming
from pumice.jobs import discover
from pumice.model.layout import LOGS, Format
from pumice.redundancy import removals
from pumice.store.places import place_of

PROGRAM = Path(sys.executable).with_name("pumice")


def run(*words, **environment):
    return subprocess.run(words, env=os.environ | environment, capture_output=True, check=True)


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_bash_completes_commands_options_and_choices_and_is_left_the_files():
    wanted = {
        "cle": "clean",
        "rules im": "implies",
        "clean a.csv --acc": "--accept",
        "clean a.csv --format sy": "syslog",
        "clean ord": "",
        "clean a.csv -o ord": "",
    }
    script = """eval "$(_PUMICE_COMPLETE=source_bash "$0")"; complete -p pumice
    for line; do
      COMP_WORDS=(pumice $line); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _pumice_completion "$0"; echo "${COMPREPLY[*]}"
    done"""
    registered, *offered = run("bash", "-c", script, PROGRAM, *wanted).stdout.decode().splitlines()
    assert offered == list(wanted.values())
    assert "-o default" in registered  # where nothing is offered, bash completes a file's name


def test_the_choices_that_are_offered_are_the_jobs_own():
    assert {*options.FORMATS, "pattern"} == {*get_args(Format)[:-1], *LOGS}
    assert (*row_tests.METHODS, *column_tests.TESTS) == outliers.METHODS
    assert (get_args(removals.Kind), discover.KINDS) == (slimming.TYPES, rules.KINDS)


def test_help_imports_nothing_heavy():
    lines = run(PROGRAM, "--help", PYTHONPROFILEIMPORTTIME="1").stderr.decode().splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported
    assert not imported & {"polars", "numpy", "pyarrow", "numba", "pydantic", "sqlglot"}


def test_a_windows_code_page_stops_no_summary_and_garbles_no_rule(save):
    source, console = save("Łódź,名\na,1\na,2\n"), {"PYTHONIOENCODING": "cp1252"}
    assert b"\\u540d" in run(PROGRAM, "profile", source, **console).stdout
    printed = run(PROGRAM, "rules", "minimize", save("名 -> Łódź", "a.rules"), **console).stdout
    assert printed.decode() == "名 -> Łódź\n"


@pytest.mark.parametrize("path", ["C:/data/a.csv", r"C:\data\a.csv", "c:a.csv", r"\\server\share\a.csv"])
def test_a_drive_is_no_scheme_of_a_url(path):
    assert place_of(path) == Path(path)


@pytest.mark.parametrize("name", ["May [1] (copy)", unicodedata.normalize("NFD", "Köln é"), "100%20 #1 & $HOME"])
def test_odd_names_go_through_and_come_back(command, save, name):
    Path(name).mkdir()
    source = save("city,n\nOslo,1\nRome,2\n", f"{name}/{name}.csv")
    for call in (
        ("clean", name, "-o", f"{name} run"),
        ("profile", f"{name}/*.csv"),
        ("slim", source, "-o", f"{name}.parquet"),
        ("query", f"{name}.parquet", "select city from t"),
        ("restore", f"{name}.parquet", "-o", f"{name} back.csv"),
        ("restore", f"{name} run", "-o", f"{name} back"),
    ):
        assert command(*call).exit_code == 0
    assert (
        Path(f"{name} back.csv").read_bytes() == Path(f"{name} back", f"{name}.csv").read_bytes() == source.read_bytes()
    )


def test_backslashes_survive_a_step_and_its_recipe(command, save):
    save("b\n2\n", r"new\table.csv" if os.name == "posix" else "table.csv")
    step = r"append new\table.csv" if os.name == "posix" else r"append .\table.csv"
    command("transform", source := save("b\n1\n"), step, "--recipe", "r.yaml")
    assert command("apply", "r.yaml", source, "-o", "-").stdout == "b\n1\n2\n"


def test_an_archive_keeps_parts_whose_folder_is_listed_in_another_case(command, save):
    command("ingest", save("time,n\n2024-05-01 10:00:00,1\n", "fw.csv"), "-o", "archive", "--quiet-for", "0")
    Path("archive/source=fw.csv").rename("archive/source=FW.csv")
    if not Path("archive/source=fw.csv").exists():
        Path("archive/source=fw.csv").symlink_to("source=FW.csv")
    command("ingest", "fw.csv", "-o", "archive", "--quiet-for", "9999")
    assert command("verify", "archive").exit_code == 0
