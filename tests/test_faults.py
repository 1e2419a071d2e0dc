"""Kills, signals, closed pipes, other runs and damaged files: docs/faults.md."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import pumice
from pumice import InputError, PumiceError
from pumice.model.errors import writing
from pumice.model.scratch import Scratch, clear_scratch
from pumice.store.atomic import drafts, whole_file, whole_folder
from pumice.store.match_model import read_model, write_model

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and flock")

# Sends the process a signal just before its Nth rename, and again before each later removal of a folder.
STOPPING = """
import os, sys
renames = 0
def stop(event, _):
    global renames
    renames += event == "os.rename"
    if (event == "os.rename" and renames == {at}) or (event == "shutil.rmtree" and renames >= {at}):
        os.kill(os.getpid(), {number})
sys.addaudithook(stop)
"""
PROGRAM = "from pumice.cli.main import run; run()"
REPLACING = """
from pathlib import Path
from pumice.store.atomic import whole_folder
with whole_folder(Path("run"), ["table"]) as draft:
    (draft / "table").write_text("new")
"""


@pytest.fixture(autouse=True)
def here(tmp_path, tmp_path_factory, monkeypatch):
    """Works in an empty folder, with an empty temporary one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", temporary := str(tmp_path_factory.mktemp("temporary")))
    monkeypatch.setattr(tempfile, "tempdir", temporary)
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


def python(code, *words, stdout=subprocess.PIPE):
    def as_in_a_terminal():
        for number in signal.SIGINT, signal.SIGHUP:
            signal.signal(number, signal.SIG_DFL)

    call = [sys.executable, "-B", "-c", code, *map(str, words)]
    return subprocess.run(call, stdout=stdout, stderr=subprocess.PIPE, text=True, preexec_fn=as_in_a_terminal)


def files(folder="."):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(("at", "table"), [(1, b"old"), (2, b"old"), (3, b"new"), (4, b"new")])
def test_a_kill_at_any_rename_of_a_folder_is_mended_by_the_next_write(at, table):
    Path("run").mkdir()
    Path("run/table").write_text("old")
    Path("run/notes").write_text("mine")
    assert python(STOPPING.format(at=at, number=9) + REPLACING).returncode == -9
    with whole_file(Path("other")):
        pass
    assert files() == {"run/table": table, "run/notes": b"mine", "other": b""}


def test_restore_finds_a_run_that_was_killed_while_it_was_replaced(save):
    pumice.clean(source := save("a,b\nx,1\n"), "run")
    python(STOPPING.format(at=2, number=9) + REPLACING)
    assert not Path("run").exists()
    assert pumice.restore("run", "back.csv").output.read_bytes() == source.read_bytes()


def test_an_earlier_folder_is_kept_if_its_place_is_taken():
    Path("run").mkdir()
    Path("run/table").write_text("old")
    python(STOPPING.format(at=2, number=9) + REPLACING)
    Path("run").write_text("later")
    with whole_file(Path("other")):
        pass
    assert {b"old", b"later"} <= set(files().values())


def test_scratch_is_cleared_after_a_kill_and_never_under_a_live_run():
    with (live := Scratch()).file() as (path, file):
        file.write(b"live")
    python("import os, pumice.model.scratch as s\nwith s.Scratch().file(): os.kill(os.getpid(), 9)")
    assert len(list(Path(tempfile.gettempdir()).iterdir())) == 2
    clear_scratch()
    assert (len(list(Path(tempfile.gettempdir()).iterdir())), path.read_bytes()) == (1, b"live")
    del live
    assert not files(tempfile.gettempdir())


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_repeated_signals_give_one_message_and_leave_nothing(save, name):
    source, before = save("a,b\nx,1\n"), files()
    done = python(STOPPING.format(at=1, number=getattr(signal, name)) + PROGRAM, "convert", source, "-o", "out.csv")
    assert (done.returncode, done.stderr) == (3, "pumice: Interrupted. Nothing was left half written.\n")
    assert files() == before


def test_a_table_and_its_restore_file_are_not_parted_by_ctrl_c(monkeypatch):
    def replace(draft, place):
        draft.rename(place)
        monkeypatch.setattr(Path, "replace", Path.rename)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(KeyboardInterrupt), drafts(Path("a"), Path("b")) as names:
        for name in names:
            name.write_text("new")
    assert files() == {"a": b"new", "b": b"new"}


def test_the_first_of_two_runs_is_kept_where_it_may_be_an_only_copy():
    def write(names, text):
        for name in names:
            name.write_text(text)

    with pytest.raises(PumiceError, match="Another run"), drafts(Path("a"), Path("b")) as slow:
        write(slow, "slow")
        with drafts(Path("a"), Path("b")) as quick:
            write(quick, "quick")
        assert slow[0].read_text() == "slow"
    with pytest.raises(PumiceError, match="Another run"), whole_folder(Path("run")), whole_folder(Path("run")) as draft:
        write([draft / "table"], "quick")
    assert files() == dict.fromkeys(["a", "b", "run/table"], b"quick")


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [("convert -o out.csv", 0, ""), ("check --rules a.rules --json", 1, ""), ("convert -o -", 3, "was closed")],
)
def test_a_closed_pipe_fails_only_a_run_whose_output_it_is(save, words, status, message):
    save("required a", "a.rules")
    reading, closed = os.pipe()
    os.close(reading)
    done = python(PROGRAM, *words.split(), save("a,b\n,1\nx,2\n"), stdout=closed)
    os.close(closed)
    assert (done.returncode, len(done.stderr.splitlines()), message in done.stderr) == (status, bool(message), True)


def test_a_file_that_may_not_grow(orders):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000));"
    done = python(limit + PROGRAM, "convert", orders, "-o", "out.xlsx")
    assert (done.returncode, len(done.stderr.splitlines()), "File too large" in done.stderr) == (3, 1, True)
    assert files() == {}


def test_a_full_disk_is_known_in_a_librarys_own_error():
    with pytest.raises(PumiceError, match="disk is full"), writing(Path("out")):
        raise RuntimeError(f"underlying IO error: {os.strerror(errno.ENOSPC)} (os error 28)")


def ingest(day):
    Path("logs").mkdir(exist_ok=True)
    Path(f"logs/{day}.log").write_text(f"time=2024-01-0{day}T10:00:00Z act=deny\n")
    pumice.ingest("logs", "archive", quiet_for=0)


def test_an_old_or_damaged_catalog_costs_no_part():
    ingest(1)
    shutil.copy(catalog := Path("archive/archive.json"), "backup")
    ingest(2)
    shutil.rmtree("logs")
    for text, cause in [
        (catalog.read_text().replace('"start":0', '"start":1'), "is damaged"),
        (Path("backup").read_text(), "older than the parts"),
    ]:
        catalog.write_text(text)
        before = files("archive")
        with pytest.raises(InputError, match=cause):
            ingest(3)
        assert files("archive") == before


def test_a_model_with_one_changed_digit_is_refused():
    settings, rows = read_model(next(Path(__file__).parent.rglob("*.model")))
    with Path("model").open("wb") as file:
        write_model(file, settings.model_copy(update={"threshold": 0.625}), rows)
    assert read_model(Path("model"))[1].equals(rows)
    Path("model").write_bytes(Path("model").read_bytes().replace(b'"threshold":0.625', b'"threshold":0.725'))
    with pytest.raises(InputError, match="damaged"):
        read_model(Path("model"))


def test_another_runs_recipe_is_noted(save):
    pumice.clean(save("a,b\nx,1\n"), "run")
    pumice.clean(save("a,b\ny,2\n"), "other")
    shutil.copy("other/recipe.yaml", "run")
    assert "another input" in pumice.restore("run", "back.csv", step=0).notes[0]
