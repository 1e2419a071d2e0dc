"""Copying JSON or a log with only the changed fields rewritten. Each change is proved by reading its record again."""

from typing import BinaryIO

import polars as pl

from pumice.formats.changes import Changes
from pumice.formats.reader import ahead
from pumice.formats.records.grammar import Grammar
from pumice.formats.records.reading import stretches
from pumice.formats.text import Text
from pumice.model.errors import InputError
from pumice.model.layout import Layout
from pumice.model.table import ROW


def patch_records(layout: Layout, changes: Changes, file: BinaryIO) -> None:
    text, rows_before = Text(layout.source, str(layout.options.encoding)), layout.source.rows_before
    file.write(text.encode("\ufeff" * text.start.startswith("\ufeff")))
    for grammar, stretch in ahead(stretches(text, layout.format, layout.options)):
        places, bodies = stretch["row"].arg_true(), stretch["body"]
        if (here := changes.take(len(places))).height:
            changed = places.gather(here[ROW].unique(maintain_order=True))
            here = here.with_columns(at=pl.col(ROW).rle_id())
            new = rewritten(grammar, old := bodies.gather(changed), here)
            for row, name in _misread(grammar, old, new, here).head(1).select(ROW, "column").rows():
                raise InputError(
                    f"A step's value for {name!r} cannot be written into row {rows_before + row + 1:,} of "
                    f"{layout.source.name}. Convert the input to CSV or Parquet first."
                )
            bodies = bodies.clone().scatter(changed, new)
        rows_before += len(places)
        file.write(text.encode((bodies + stretch["end"]).str.join().item()))


def rewritten(grammar: Grammar, records: pl.Series, changes: pl.DataFrame) -> pl.Series:
    """The records with each `column` of the one `at` a place set to its `text`."""
    records = records.clone()
    for (name,), own in changes.partition_by("column", as_dict=True).items():
        records.scatter(own["at"], grammar.rewrite(records.gather(own["at"]), name, own["text"]))
    return records


def _misread(grammar: Grammar, old: pl.Series, new: pl.Series, changes: pl.DataFrame) -> pl.DataFrame:
    """The changes that the format cannot say, or that spill into another field or line."""
    wanted, found, nothing = grammar.parse(old).cells, grammar.parse(new).cells, old.clear(len(old))
    for (name,), own in changes.partition_by("column", as_dict=True).items():
        wanted[name] = wanted.get(name, nothing).clone().scatter(own["at"], own["text"])
    faulty = new.str.count_matches("[\r\n]") > old.str.count_matches("[\r\n]")
    for name in {*wanted, *found}:
        if not (left := wanted.get(name, nothing)).equals(right := found.get(name, nothing)):
            faulty |= left.fill_null("") != right.fill_null("")
    return changes.filter(faulty.gather(changes["at"]))
