"""`check`: every row that breaks a rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any, Unpack

import polars as pl

from pumice.engines.engine import Engine
from pumice.formats.postgres import input_name, is_url, selection
from pumice.jobs.inputs import Input, Location, Reading, engine_for, load, named_columns, source_of
from pumice.jobs.outputs import Destination, check_files
from pumice.jobs.rule_files import RuleFile, Rules
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.table import ROW, Table, column
from pumice.rules.checking.in_database import database_subject
from pumice.rules.checking.outcomes import Outcome, Subject, check_rules, local_subject, unread_notes
from pumice.rules.checking.violations import SCHEMA, scales_of
from pumice.rules.language import FoundIn, Rule
from pumice.values.cells import text_view

_OWN = ("row", "rule", "line", "status", "conflicts", "conflicts_with")


def check(
    data: Input,
    rules: Rules,
    output: Location | None = None,
    *,
    key: str | Sequence[str] = (),
    passing: Location | None = None,
    failing: Location | None = None,
    database: str | None = None,
    to_table: str | None = None,
    append: bool = False,
    replace: bool = False,
    engine: Engine | None = None,
    **reading: Unpack[Reading],
) -> Checked:
    """Check a table against a rules file, or a list of its lines. `to_table` is loaded only if the check passes.

    >>> check(pl.DataFrame({"zip": [1, 1, 2], "city": list("ABC")}), ["zip -> city"]).violations["row"].to_list()
    [1, 2]
    """
    engine, options, file = engine_for(engine, data), ReadOptions.given(**reading), RuleFile.of(rules)
    if database and not to_table:
        raise InputError("--database is where a table that passes is loaded. Name the table with --to-table.")
    if to_table and not database and not is_url(_sole(data)):
        raise InputError("--to-table needs a database. Give its postgresql:// URL with --database.")
    target = Destination.of(database, data, to_table, append, replace)
    files = [Destination.of(place) for place in (output, passing, failing)]
    if sum(not each.place for each in files if each) > 1:
        raise InputError("Two outputs want standard output. Give -o, --passing and --failing a file each.")
    check_files(files, *file.paths)
    for each in filter(None, files):
        each.check_afresh()
    if is_url(url := _sole(data)) and engine.is_local:
        table, outcomes, notes = _in_database(engine, str(url), options, file, whole=bool(passing or target))
    else:
        source = source_of(data, options, engine)
        for each in filter(None, [*files, target]):
            each.check(source, *file.paths)
            each.check_table(engine, source)
        table = load(engine, source, options)
        subject = local_subject(engine, table, scales_of(engine, table), partial(file.table, engine))
        outcomes, notes = _judged(engine, subject, file.rules(table.columns))
    own_key = [name for name in table.layout.source.database.key if name in table.types]
    names = named_columns(key or own_key, table, "--key")
    result = Checked(table, outcomes, names, [*table.layout.notes, *notes], engine, [each for each in files if each])
    if files[0]:
        files[0].write_long_report(engine, result.report(), table.layout.source)
    for destination, wanted in zip(files[1:], (False, True), strict=True):
        if destination:
            destination.write(engine, table.with_frame(result.rows(failing=wanted)), None)
    if target and result.passed:
        target.write(engine, table, None)
        result.written.append(target)
    elif target:
        result.notes.append(f"The check failed, so nothing was loaded into {target}.")
    return result


def _sole(data: Input) -> object:
    return data[0] if isinstance(data, list | tuple) and len(data) == 1 else data


def _judged(engine: Engine, subject: Subject, rules: list[Rule]) -> tuple[list[Outcome], list[str]]:
    now = datetime.now(UTC).replace(tzinfo=None)
    return check_rules(engine, subject, rules, now), unread_notes(engine, subject, rules)


def _in_database(
    engine: Engine, url: str, options: ReadOptions, file: RuleFile, whole: bool
) -> tuple[Table, list[Outcome], list[str]]:
    def reference(name: str) -> Table | None:
        return file.table(engine, name) if file.place_of(name).is_file() else None

    with selection(url, options) as rows:
        named = {name for rule in file.rules() for name in rule.columns}
        if not (rows.has_documents and named - rows.plain_columns):
            rules = file.rules(list(rows.declared))
            subject, table = database_subject(engine, rows, rules, reference, whole)
            return table, *_judged(engine, subject, rules)
        table = load(engine, rows.source(), options)  # the keys inside documents exist only once they are flattened
        wanted = [rule.table for rule in file.rules() if isinstance(rule, FoundIn)]
        others = {name: reference(name) or load(engine, rows.other(name).source(), options) for name in wanted}
    subject = local_subject(engine, table, scales_of(engine, table), others.__getitem__)
    outcomes, notes = _judged(engine, subject, file.rules(table.columns))
    return (
        table,
        outcomes,
        [*notes, "A rule names a key inside a document, so the table was read out and checked here."],
    )


@dataclass(frozen=True, repr=False)
class Checked:
    """The result of `check`."""

    table: Table  # of a database, it may have only the rows that break a rule
    outcomes: list[Outcome]
    key: list[str]
    notes: list[str]
    engine: Engine
    written: list[Destination]

    @property
    def passed(self) -> bool:
        return all(outcome.status != "failed" for outcome in self.outcomes)

    @property
    def height(self) -> int:
        return self.outcomes[0].height

    @property
    def name(self) -> str:
        return input_name(self.table.layout.source)

    @cached_property
    def keys(self) -> dict[int, dict[str, str | None]]:
        """The key of each row to look at first. In a database, a row's number does not find it."""
        rows = [row for outcome in self.outcomes for row in outcome.worst]
        if not (self.key and rows):
            return {}
        cells = text_view(self.table.frame, {name: self.table.types[name] for name in self.key})
        return {each.pop(ROW): each for each in self.engine.gather(cells.filter(pl.col(ROW).is_in(rows))).to_dicts()}

    @cached_property
    def violations(self) -> Any:
        """A row for each rule and row that breaks it."""
        return self.engine.data(self.report())

    def report(self) -> pl.LazyFrame:
        taken = {name: f"input_{name}" for name in self.table.columns if name in _OWN}
        while clashes := [name for name, new in taken.items() if new in self.table.types]:
            taken |= {name: f"input_{taken[name]}" for name in clashes}
        cells, parts = self.table.frame.rename(taken), []
        for outcome in [each for each in self.outcomes if each.rows] or self.outcomes[:1]:
            found = self.engine.beside(cells, outcome.found).select(
                ROW,
                row=ROW,
                rule=pl.lit(str(outcome.rule)),
                line=pl.lit(outcome.rule.line),
                status=pl.lit(outcome.status),
                conflicts="pairs",
                conflicts_with="partners",
            )
            joined = cells.join(found, ROW, maintain_order="left")
            parts.append(joined.select(*_OWN, *(column(taken.get(name, name)) for name in self.table.columns)))
        return self.engine.chained(parts)

    def rows(self, failing: bool) -> pl.LazyFrame:
        """Those that break a rule, or those that break none. A rule that only warns does not count."""
        found = [each.found.select(ROW) for each in self.outcomes if each.rows and not each.rule.warn]
        broken = self.engine.chained(found or [SCHEMA.to_frame().lazy().select(ROW)])
        frame = self.table.frame
        return frame.join(self.engine.beside(frame, broken), ROW, "semi" if failing else "anti", maintain_order="left")

    def to_dict(self) -> dict[str, Any]:
        def first(outcome: Outcome) -> list[dict[str, Any]]:
            return [{"row": row, "key": self.keys.get(row)} for row in outcome.worst]

        return {
            "input": self.name,
            "rows": self.height,
            "passed": self.passed,
            "rules": [outcome.to_dict() | {"first": first(outcome)} for outcome in self.outcomes],
            "notes": self.notes,
            "outputs": list(map(str, self.written)),
        }

    def __repr__(self) -> str:
        failed = sum(outcome.status == "failed" for outcome in self.outcomes)
        return f"<Checked {self.name}: {failed:,} of {len(self.outcomes):,} rules failed>"

    def _repr_html_(self) -> str:
        return pl.DataFrame(outcome.to_dict() for outcome in self.outcomes)._repr_html_()
