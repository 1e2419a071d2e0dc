"""The manual's examples run."""

import re
import shutil
from pathlib import Path

import polars as pl

import pumice
from pumice.model.step import STEPS
from pumice.rules.parsing import parse

DOCS = Path(__file__).parent.parent / "docs"


def example(page, language):
    return re.search(f"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)[1]


def test_python(orders, tmp_path, monkeypatch):
    shutil.copytree(orders.parent, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    exec(example("python.md", "python"), {})
    assert Path("original.csv").read_bytes() == orders.read_bytes()


def test_session(orders, tmp_path, monkeypatch):
    shutil.copytree(orders.parent, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    exec(example("workbench.md", "python"), {})
    assert pl.read_csv("orders-clean/clean.csv").equals(pl.read_csv(pumice.clean(orders, "other").folder / "clean.csv"))


def test_recipe():
    frame = pl.DataFrame({"postcode": ["01067"], "city": [" Dresdn"], "status": ["Deliverd"]})
    recipe = pumice.Recipe.from_yaml(example("run-folder.md", "yaml"))
    assert pumice.apply(recipe, frame).data.rows() == [("01067", "Dresden", "Delivered")]


def test_rules():
    text = example("rules.md", "").removeprefix("\n")
    assert len(parse(text)) == len(text.splitlines())


def test_learning():
    exec(example("examples.md", "python"), {})


def test_every_step_and_field_is_in_the_manual():
    manual = (DOCS / "steps.md").read_text(encoding="utf-8").lower()
    named = [
        word for name, step in STEPS.items() if name not in ("fill", "slim") for word in (name, *step.model_fields)
    ]
    assert [word for word in named if word not in manual] == []
