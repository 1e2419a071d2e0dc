"""What each parser must do with any bytes: refuse them with a PumiceError, or read them and lose nothing."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import polars as pl
import yaml

from pumice import PumiceError, Recipe
from pumice.formats.catalog import open_reader
from pumice.formats.reader import GAP, PLAIN, RAW
from pumice.model.layout import ReadOptions
from pumice.model.source import Source
from pumice.rules.parsing import parse, parse_condition
from pumice.steps.wording import step_of

SEEDS: dict[str, list[str]] = yaml.safe_load(Path(__file__).with_name("seeds.yaml").read_bytes())


def table(data: bytes, **options: str) -> None:
    """The rows, with what stands between them, spell the file."""
    with suppress(PumiceError):
        reader, spelled = open_reader(Source("input", data), ReadOptions.given(**options)), []
        reader.keeps_text = True
        for block in [block for block in reader.blocks() if block.height and GAP in block.columns]:
            for gap, row in zip(block[GAP], _rows_of(block), strict=True):
                spelled.append((gap or "") + row)
        if (text := reader.text) and not text.escaped:
            assert len(spelled) == reader.layout().height
            assert text.encode("".join(spelled) + reader.tail) == data


def _rows_of(block: pl.DataFrame) -> list[str]:
    if RAW in block.columns:
        return block[RAW].to_list()
    rows = block.drop(GAP).fill_null("").rows()
    return [marks[0].join(cells) + marks[1:] for *cells, marks in rows] if PLAIN in block.columns else []


def rules(data: bytes) -> None:
    """A rule reads back from its own spelling."""
    text = data.decode(errors="replace")
    with suppress(PumiceError):
        parse_condition(text, ["a", "b", "zip"])
    try:
        found = parse(text)
    except PumiceError:
        return
    for rule in found:
        assert parse(str(rule)) == [rule]
        assert rule.allowed(100) >= 0


def recipe(data: bytes) -> None:
    try:
        found = Recipe.from_yaml(data)
    except PumiceError:
        return
    _reads_back(found)


def step(data: bytes) -> None:
    try:
        found = step_of(data.decode(errors="surrogateescape"), "Step 1")  # as Python reads a command line
    except PumiceError:
        return
    _reads_back(Recipe((found,)))


def _reads_back(found: Recipe) -> None:
    try:
        text = found.to_yaml()
    except PumiceError:  # a view's SQL is first read when it is described
        return
    assert Recipe.from_yaml(text) == found


PROPERTIES = {
    "delimited": partial(table, format="delimited"),
    "logs": table,
    "rules": rules,
    "recipe": recipe,
    "step": step,
}
