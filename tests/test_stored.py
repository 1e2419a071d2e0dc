"""What each version of each format has stored still opens. Add to `stored` with a new version, and never change it."""

import shutil
from pathlib import Path

import polars as pl
import pytest

import pumice
from pumice import session

STORED = Path(__file__).with_name("stored")


@pytest.fixture(params=sorted(each.name for each in STORED.iterdir()), autouse=True)
def version(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / request.param, tmp_path / "copy"))


@pytest.mark.parametrize("stored", ["run", "session", "slimmed.parquet", "parts.parquet"])
def test_the_original_comes_back(stored):
    pumice.restore(stored, "back.csv")
    assert Path("back.csv").read_bytes() == Path("towns.csv").read_bytes()


@pytest.mark.parametrize("folder", ["run", "session"])
def test_a_run_replays_to_its_bytes(folder):
    assert pumice.apply(folder, "towns.csv", "again.csv").notes == []
    assert Path("again.csv").read_bytes() == Path(folder, "clean.csv").read_bytes() != Path("towns.csv").read_bytes()


def test_recipe():
    assert pumice.apply("recipe.yaml", "towns.csv").data.rows()[1:5:3] == [
        ("1", "50667", "Bonn"),
        ("4", "01067", "Dresden"),
    ]


def test_session():
    with session.Session("session").wait() as opened:
        work = opened.now.work
    assert [is_on for _, is_on in work.entries] == [True, True, False]
    assert (work.rules, len(work.pairs), work.decisions["suggestion"].to_list()) == (("unique id",), 1, ["Bonn"])


def test_archive():
    assert pumice.verify("archive").passed
    assert pumice.query("archive", "SELECT zone, count(*) AS n FROM t GROUP BY zone").data.rows() == [("lan", 20)]
    assert pumice.ingest("logs", "archive", quiet_for=0).loaded == {}


def test_model():
    new = pl.DataFrame({"firm": ["Borax Works", "Zeta"]})
    assert pumice.dedupe(new, model="firms.model").clusters.to_list() == [2, 3]
