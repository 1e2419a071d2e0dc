"""`fields`: which field of a log each column of a report uses."""

from dataclasses import asdict, dataclass
from typing import Any, Unpack

import polars as pl

from pumice.engines.engine import Engine, of_one_type
from pumice.engines.local import LocalEngine
from pumice.formats.catalog import open_reader
from pumice.jobs.inputs import Input, Reading, slimmed_notes, source_of
from pumice.matching.fields import FALSE_MATCH, FALSE_MISS, FieldMatch, check_levels, match_fields
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import counted

# Enough for a report's frequent values to turn up, and little enough to answer at once.
_MOST_ROWS, _MOST_CELLS = 20_000, 1_000_000


def fields(
    report: Input,
    log: Input,
    *,
    false_match: float = FALSE_MATCH,
    false_miss: float = FALSE_MISS,
    engine: Engine | None = None,
    **reading: Unpack[Reading],
) -> Fields:
    """Match a report's columns to a log's fields. Either may be a header alone. Reading options are for the log."""
    check_levels(false_match, false_miss)
    engine = engine or LocalEngine()
    report_rows, report_notes = _first_rows(engine, report, ReadOptions())
    log_rows, log_notes = _first_rows(engine, log, ReadOptions.given(**reading))
    evidence = (
        "Names and values were compared." if report_rows.height and log_rows.height else "Only names were compared."
    )
    levels = (
        f"By the fitted model, a match is wrong with probability at most {100 * false_match:g}% (--false-match), "
        f"and none passes over no field likelier than {100 * false_miss:g}% (--false-miss)."
    )
    matches = match_fields(report_rows, log_rows, false_match, false_miss)
    return Fields(matches, [*report_notes, *log_notes, evidence, levels])


@dataclass(frozen=True)
class Fields:
    """The result of `fields`, in the report's order."""

    fields: list[FieldMatch]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        listed = [{**asdict(field), "others": list(field.others)} for field in self.fields]
        return {"fields": listed, "notes": self.notes}


def _first_rows(engine: Engine, data: Input, options: ReadOptions) -> tuple[pl.DataFrame, list[str]]:
    """The start of a table, with every column of the blocks read, and notes on the reading."""
    reader = open_reader(source_of(data, options), options)
    name, parts, height, most = reader.source.name, [], 0, _MOST_ROWS
    for block in reader.blocks():
        parts.append(block.head(most).lazy())
        height, most = height + block.height, min(most, _MOST_CELLS // max(block.width, 1))
        engine.progress(f"Reading {name}", reader.share_read)
        if height > most:
            notes = [
                f"Only the start of {name} was read, {counted(most, 'row')}. A field that comes later is not seen."
            ]
            break
    else:
        if not (layout := reader.layout()).columns:
            raise InputError(f"{name} has no header and no rows.")
        notes = [f"{name}: {note}" for note in layout.notes]
    return pl.concat(of_one_type(parts), how="diagonal_relaxed").head(most).collect(), notes + slimmed_notes(
        reader.source
    )
