"""The manual's examples run."""

import re
import runpy
import shutil
from pathlib import Path

import polars as pl
import pytest
from doc_examples import DOCS, PAGES, calls_in, lay_out_inputs
from typer.main import get_command

import pumice
from pumice.cli.main import app
from pumice.model.step import STEPS
from pumice.rules.parsing import parse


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


def test_the_reference_is_as_the_help_makes_it():
    made = runpy.run_path(str(DOCS / "make_commands.py"))["page"]()
    assert (DOCS / "commands.md").read_text(encoding="utf-8") == made, "Run: python docs/make_commands.py"


def test_every_example_is_a_call_that_the_program_takes():
    program = get_command(app)
    for words in (call for page in PAGES for call in calls_in(page)):
        definition = program
        while hasattr(definition, "commands"):
            definition = definition.commands[words.pop(0)]
        with definition.make_context("pumice", words) as context:
            assert context.args == []


RUN = "archive fields logs matching outliers pipelines profile pseudonymize slim steps teaching workbooks"


@pytest.mark.parametrize("page", ["../README", *RUN.split()])
def test_a_pages_commands_run(command, tmp_path, page):
    lay_out_inputs(tmp_path, page)
    calls = [words for words in calls_in(DOCS / f"{page}.md") if words[0] != "ui"]
    assert calls
    for words in calls:
        done = command(*(word.replace("/var/log/", "") for word in words))
        assert done.exit_code in (0, int(words[0] == "check")), (words, done.stderr)


def test_every_link_leads_to_a_file_and_a_heading():
    def anchors(path):
        headings = re.findall("(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, name, anchor))
    assert broken == []
