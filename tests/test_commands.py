"""The command line: its output, its refusals, and that nothing is lost or half written."""

import errno
import hashlib
import json
import os
import re
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from typer.main import get_command

import pumice
from pumice.cli.main import app
from pumice.store import atomic
from pumice.values.pseudonyms.keys import Key

RUN = {"clean.csv", "findings.csv", "original.csv.zst", "recipe.yaml", "report.html", "run.json"}


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_clean_writes_a_private_folder_named_after_the_input(command, orders, tmp_path):
    done = command("clean", orders)
    assert done.exit_code == 0
    assert "pumice restore orders-clean" in done.stdout.splitlines()[-1]
    folder = tmp_path / "orders-clean"
    assert {path.name for path in folder.iterdir()} == RUN
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [folder, *folder.iterdir()])


def test_every_command_has_a_summary_and_json(command, orders):
    calls = {
        ("clean", orders, "-o", "run", "--force"): "applied",
        ("profile", orders, "-o", "page.html"): "columns",
        ("apply", "run/recipe.yaml", orders, "-o", "again.csv"): "changed",
        ("restore", "run", "-o", "back.csv", "--force"): "input_sha256",
        ("convert", orders, "-o", "table.parquet"): "rows",
    }
    for call, field in calls.items():
        assert "orders.csv" in command(*call).stdout or call[0] == "apply"
        assert json.loads(command(*call, "--json").stdout)[field]
    assert Path("again.csv").read_bytes() == Path("run/clean.csv").read_bytes()
    assert Path("back.csv").read_bytes() == orders.read_bytes()


COMMANDS = dict(get_command(app).commands)
COMMANDS |= {f"rules {name}": definition for name, definition in COMMANDS.pop("rules").commands.items()}


@pytest.mark.parametrize(("name", "definition"), COMMANDS.items())
def test_help_has_examples_and_explains_every_option(command, name, definition):
    assert f"pumice {name} " in command(*name.split(), "--help").stdout.partition("Examples:")[2]
    assert [parameter.name for parameter in definition.params if not parameter.help] == []


@pytest.mark.parametrize("call", ["label in.csv -o mine.csv", "rules minimize a.rules -o mine.csv"])
def test_a_file_that_a_person_edits_is_replaced_only_with_force(command, save, call):
    save("a,b\nx,1\ny,2\n", "in.csv"), save("a -> b", "a.rules")
    mine = save("mine", "mine.csv")
    assert ("--force" in command(*call.split()).stderr, mine.read_text()) == (True, "mine")
    assert command(*call.split(), "--force").exit_code == 0
    assert mine.read_text() != "mine"


def test_a_share_may_be_a_percentage(command, orders):
    assert "at most 2%" in command("fields", orders, orders, "--false-match", "2%").stderr


def test_force_replaces_a_run_and_keeps_the_users_own_files(command, orders, save):
    command("clean", orders, "-o", "run")
    Path("run/notes.txt").write_text("mine")
    assert command("clean", save("a\tb\nx\t1\n", "other.tsv"), "-o", "run", "--force").exit_code == 0
    kept = RUN - {"clean.csv", "original.csv.zst"} | {"clean.tsv", "original.tsv.zst", "notes.txt"}
    assert {path.name for path in Path("run").iterdir()} == kept


def test_force_does_not_replace_findings_that_were_reviewed(command, orders):
    command("clean", orders, "-o", "run")
    manifest = Path("run/run.json")  # an older one has no SHA-256 of the findings, and a status must tell
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"written": {}}))
    (findings := Path("run/findings.csv")).write_bytes(
        edited := findings.read_bytes().replace(b"suggested", b"rejected")
    )
    assert "Add --review" in command("clean", orders, "-o", "run", "--force").stderr
    assert findings.read_bytes() == edited
    assert command("clean", orders, "-o", "run", "--force", "--review", findings).exit_code == 0


@pytest.mark.parametrize("writer", ["run.json", "session.json"])
def test_force_does_not_replace_a_suggestion_that_was_edited(command, save, writer):
    towns = save("town\n" + "Lisbon\n" * 9 + "Lisbno\n")
    command("clean", towns, "-o", "run")
    findings = Path("run/findings.csv")
    if writer == "session.json":  # the workbench writes findings of its own
        findings.write_bytes(findings.read_bytes() + b"\n")
        written = {findings.name: hashlib.sha256(findings.read_bytes()).hexdigest()}
        Path("run", writer).write_text(json.dumps({"session": 1, "written": written}))
    own = findings.read_bytes()
    findings.write_bytes(edited := own.replace(b'"Lisbon"', b'"Lisboa"'))
    assert "Add --review" in command("clean", towns, "-o", "run", "--force").stderr
    assert findings.read_bytes() == edited
    findings.write_bytes(own)
    assert command("clean", towns, "-o", "run", "--force").exit_code == 0


REFUSALS = {
    "clean absent.csv": "absent.csv does not exist",
    "clean empty.csv": "is empty",
    "clean blank.csv": "no header and no rows",
    "clean picture.csv": "binary",
    "clean cut.parquet": "not a readable Parquet",
    "clean papers/*.csv": "no file in or like",
    "clean in.csv --highlight": "in a workbook",
    "convert in.csv --to-table t": "needs a database",
    "clean in.csv -o in.csv": "is the input",
    "clean in.csv -o empty.csv --force": "is a file",
    "clean in.csv -o . --force": "the folder that you are in",
    "clean in.csv -o papers --force": "not from a run",
    "clean in.csv -o run": "--force",
    "clean run/clean.csv -o run --force": "inside run",
    "clean in.csv -o in.csv/out": "Cannot write",
    "clean in.csv --protect twon": "Did you mean 'town'",
    "clean in.csv --encoding klingon": "not a text encoding",
    "clean in.csv --separator ab": "one ASCII punctuation mark",
    "convert in.csv -o link.csv": "is the input",
    "convert in.csv -o out.doc": "Use .csv",
    "profile in.csv -o in.csv": "is the input",
    "apply run in.csv -o in.csv": "is the input",
    "apply run in.csv -o run/clean.csv": "part of a run folder",
    "apply in.csv run/recipe.yaml -o out.csv": "not a recipe",
    "restore papers -o out.csv": "not a run folder",
    "restore run -o run/original.csv.zst": "part of a run folder",
    "restore run -o in.csv": "may be newer",
    "clean in.csv -o cleaned.csv": "Try -o cleaned",
    "profile in.csv --no-values": "Add -o",
    "restore run -o papers": "is a folder",
}


@pytest.mark.parametrize(("call", "cause"), REFUSALS.items())
def test_a_wrong_call_gets_one_message_and_changes_nothing(command, save, tmp_path, call, cause):
    pumice.clean(save("town,n\nOslo ,1\nRome,2\nBern,3\n", "in.csv"), "run")
    files = {"empty.csv": b"", "blank.csv": b"\n \n", "picture.csv": bytes(range(256)) * 9, "cut.parquet": b"PAR1\x15"}
    Path("papers").mkdir()
    for name, content in (files | {"papers/thesis.txt": b"mine"}).items():
        save(content, name)
    Path("link.csv").symlink_to("in.csv")
    before, done = tree(tmp_path), command(*call.split())
    assert (done.exit_code, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert cause in done.stderr
    assert tree(tmp_path) == before


def test_an_unreadable_input(command, save, monkeypatch):
    def refuse(path, *_):
        raise PermissionError(errno.EACCES, "Permission denied")

    source = save("a,b\n1,2\n")
    monkeypatch.setattr(Path, "open", refuse)  # file modes do not stop root, whom CI runs as
    done = command("clean", source)
    assert (done.exit_code, "Permission denied" in done.stderr) == (2, True)


def test_a_file_out_of_reach_is_not_left_out_of_its_folder(command, tmp_path, monkeypatch):
    def refuse(path, real=os.stat, **options):
        if str(path).endswith("b.csv"):  # as for a link into a closed folder
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(path, **options)

    (folder := tmp_path / "parts").mkdir()
    for name in ("a.csv", "b.csv"):
        (folder / name).write_text("a,b\n1,2\n")
    monkeypatch.setattr(os, "stat", refuse)
    done = command("convert", folder, "-o", "all.csv")
    assert (done.exit_code, "b.csv: Permission denied" in done.stderr) == (2, True)


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize("files_written", range(len(RUN)))
def test_a_failure_while_writing_leaves_the_earlier_run(command, orders, tmp_path, monkeypatch, failure, files_written):
    command("clean", orders, "-o", "run", "--accept", "none")
    before, allowed = tree(tmp_path), iter(range(files_written))

    def sync(descriptor):
        if next(allowed, None) is None:
            raise failure

    monkeypatch.setattr(atomic.os, "fsync", sync)
    done = command("clean", orders, "-o", "run", "--force")
    assert done.exit_code == 3
    assert re.search("disk is full|Interrupted", done.stderr)
    assert tree(tmp_path) == before


def test_ctrl_c_at_any_line_of_the_early_sync_ends_the_process(tmp_path):
    code = """
import contextlib, pathlib, sys
from pumice.store.atomic import whole_file

def interrupt(frame, event, _):
    if event == "line" and not next(countdown, 0):
        raise KeyboardInterrupt
    return interrupt if frame.f_code.co_name == "_syncing" else None

for lines in range(30):
    countdown = iter(range(lines, 0, -1))
    sys.settrace(interrupt)
    with contextlib.suppress(KeyboardInterrupt), whole_file(pathlib.Path(sys.argv[1])):
        pass
"""
    subprocess.run([sys.executable, "-c", code, tmp_path / "out"], check=True, timeout=30)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_failure_that_only_an_early_sync_is_told_of_leaves_no_file(tmp_path, monkeypatch):
    told = threading.Event()

    def sync(descriptor):
        if not told.is_set():
            told.set()
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(atomic.os, "fsync", sync)
    monkeypatch.setattr(atomic, "_SYNC_BYTES", 0)
    with pytest.raises(pumice.PumiceError, match="disk is full"), atomic.whole_file(tmp_path / "out") as file:
        file.write(b"rows")
        file.flush()
        assert told.wait(30)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("damage", [lambda data: data[:-40], lambda data: data[:99] + b"\0\0" + data[101:]])
def test_a_damaged_original_is_never_given_back(command, orders, damage):
    command("clean", orders, "-o", "run")
    (stored := Path("run/original.csv.zst")).write_bytes(damage(stored.read_bytes()))
    assert "is damaged" in command("restore", "run", "-o", "back.csv").stderr
    assert list(Path().iterdir()) == [Path("run")]


def test_an_input_that_changes_during_the_run_is_refused(save, tmp_path):
    result = pumice.clean(source := save("a,b\nx,1\n"))
    save("a,b\nx,1\ny,2\n")
    with pytest.raises(pumice.InputError, match="changed while"):
        result.save(tmp_path / "run")
    assert list(tmp_path.iterdir()) == [source]


def test_an_output_is_as_private_as_its_input(command, save):
    (source := save("a,b\nx,1\n")).chmod(0o600)
    command("convert", source, "-o", "out.csv")
    assert stat.S_IMODE(Path("out.csv").stat().st_mode) == 0o600


def test_cells_cannot_drive_the_terminal(command, save):
    done = command("profile", save("[red]a\x1b[2J,n\n\x1b]0;x\x07[/b],1\n"))
    assert "[red]a\\x1b[2J" in done.stdout
    assert "\x1b" not in done.output


def test_the_first_run_says_that_it_compiles_and_the_second_does_not(save, tmp_path):
    words = [Path(sys.executable).with_name("pumice"), "convert", save('{"a": 1}\n{"a": 2}\n', "a.jsonl"), "-o", "-"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    runs = [subprocess.run(words, env=environment, capture_output=True, text=True) for _ in range(2)]
    assert [(each.stdout, each.stderr.count("Compiling")) for each in runs] == [("a\n1\n2\n", 1), ("a\n1\n2\n", 0)]


def test_an_argument_too_many_is_repeated_without_its_password(command):
    done = command("verify", "archive", "postgresql://ann:secret@localhost/shop")
    assert ("ann:***@" in done.stderr, "secret" in done.stderr) == (True, False)


@pytest.mark.parametrize("rival", [None, b"the key of another run"])
def test_a_key_is_made_where_there_are_no_hard_links(tmp_path, monkeypatch, rival):
    def link(_, path):
        if rival:
            path.write_bytes(rival)
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", link)
    key = Key.at(path := tmp_path / "team.key")
    assert (key.secret, list(tmp_path.iterdir())) == (path.read_bytes().strip(), [path])
    assert key.secret == rival if rival else (len(key.secret), stat.S_IMODE(path.stat().st_mode)) == (64, 0o600)


def test_slim_does_not_write_over_its_list_of_sub_tables(command, orders, save):
    names = save("order\n", "names.txt")
    assert "is the input" in command("slim", orders, "--subtables", names, "--recipe", names).stderr
    assert names.read_text() == "order\n"
