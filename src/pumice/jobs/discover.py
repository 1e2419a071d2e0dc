"""`discover`: the rules that a table follows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import polars as pl

from pumice.engines.engine import Engine
from pumice.formats.postgres import input_name
from pumice.jobs.inputs import Input, Location, Reading, engine_for, load, named_columns, share_of, source_of
from pumice.jobs.outputs import Destination
from pumice.model.errors import InputError
from pumice.model.layout import Layout, ReadOptions
from pumice.model.phrases import counted
from pumice.model.table import ROW, Table, cells_of, column
from pumice.rules.checking.violations import scales_of
from pumice.rules.discovery import column_rules
from pumice.rules.discovery.listing import Listing
from pumice.rules.discovery.shortlist import shortlist
from pumice.values.cells import text_view
from pumice.values.codes import dense_codes

KINDS = ("fd", "key", "cfd", "dc")
_SHORT = 3  # columns on the left, unless all rules are wanted; and then still for conditional ones
_DENIAL_SIZE = 5  # predicates
_MOST_CELLS = 400_000_000
_FEW_ROWS = 50
_ON_COLUMNS = "# Of single columns. Every row keeps these, and new rows very likely will."


def discover(
    data: Input,
    output: Location | None = None,
    *,
    kind: str | Sequence[str] = KINDS,
    all: bool = False,
    columns: str | Sequence[str] = (),
    top: int = 50,
    max_size: int | None = None,
    max_error: float | str = 0,
    min_support: float | str = 0.05,
    force: bool = False,
    engine: Engine | None = None,
    **reading: Unpack[Reading],
) -> Discovered:
    """The most telling rules that nearly hold; or with `all`, every minimal one.

    Unless `kind` leaves any out, the telling rules are followed by a few on single columns, such as `required email`.

    >>> discover(pl.DataFrame({"a": [1, 1, 2], "b": [5, 6, 7]}), kind="fd", all=True).rules["rule"].to_list()
    ['b -> a']
    """
    engine, options = engine_for(engine, data), ReadOptions.given(**reading)
    kinds = {part.strip().lower() for entry in ([kind] if isinstance(kind, str) else kind) for part in entry.split(",")}
    if not kinds or not kinds <= set(KINDS):
        raise InputError(f"--kind is one or more of {', '.join(KINDS)}.")
    error, support = share_of(max_error, "--max-error"), share_of(min_support, "--min-support")
    if error and not all:
        raise InputError("--max-error is for --all. Without it, discovery allows for dirty cells by itself.")
    if top < 1 or (max_size is not None and max_size < 1):
        raise InputError("--top and --max-size must be 1 or more.")
    source, destination = source_of(data, options, engine), Destination.of(output)
    if destination:
        destination.check(source)
        destination.check_new(force, "It may hold your own edits")
    table = load(engine, source, options)
    if names := named_columns(columns, table, "--columns"):
        table = table.with_frame(table.frame.select(ROW, *map(column, names)))
    if table.height < 2:
        raise InputError(f"{input_name(source)} has {counted(table.height, 'row')}, and no rule shows in so few.")
    if all:
        listing = engine.alone(lambda local: _everything(local, table, kinds, max_size, error, support))
    else:
        listing = _telling(engine, table, kinds, max_size or _SHORT, top)
    result = Discovered(listing.frame, table.layout, [*table.layout.notes, *listing.notes], listing.notes, destination)
    if destination:
        with destination.file(source) as file:
            result.lines().to_frame().write_csv(file, include_header=False, quote_style="never")
    return result


def _telling(engine: Engine, table: Table, kinds: set[str], longest: int, top: int) -> Listing:
    scales = scales_of(engine, table)
    listing = shortlist(engine, table, scales, kinds, longest, top)
    if kinds == set(KINDS):
        column_rules.add_column_rules(listing, engine, table, scales, top)
    if listing.frame.is_empty():
        few = f" A table of under about {_FEW_ROWS} rows seldom shows one." * (table.height < _FEW_ROWS)
        listing.notes.append(f"No rule stands out from chance.{few} For all that hold, add --all.")
    return listing


def _everything(
    engine: Engine, table: Table, kinds: set[str], size: int | None, error: float, support: float
) -> Listing:
    from pumice.rules.discovery import complete, complete_denials
    from pumice.rules.discovery.hitting_sets import DEEPEST, Bounds

    if table.height * len(table.columns) > _MOST_CELLS:
        raise InputError(f"--all holds the table in memory, up to {_MOST_CELLS:,} cells. Choose fewer --columns.")
    text, listing, names = engine.gather(text_view(table.frame, table.types)), Listing(), table.columns
    cells = {name: cells_of(text, name) for name in names}
    codes = np.stack([dense_codes(each).astype(np.int32) for each in cells.values()])
    bounds = Bounds(min(size or DEEPEST, DEEPEST))
    engine.progress("Searching", 0)
    if "fd" in kinds:
        complete.all_dependencies(listing, names, codes, bounds, error)
    if "key" in kinds:
        complete.all_keys(listing, names, codes, bounds, error)
    if "cfd" in kinds:
        least = max(2, int(np.ceil(support * table.height - 1e-9)))
        complete.all_conditional(
            listing, cells, codes, replace(bounds, size=min(size or _SHORT, DEEPEST)), error, least
        )
    if "dc" in kinds:
        rows, widest = engine.sample(table.frame, complete_denials.MOST_ROWS), complete_denials.MOST_COLUMNS
        if rows.height < table.height or len(names) > widest:
            part = f"{counted(rows.height, 'row')} and the first {counted(min(len(names), widest), 'column')}"
            listing.notes.append(f"Denial constraints are those of {part}. Other rows may break them: run check.")
        typed = {name: cells_of(rows, name) for name in names[:widest]}
        bounds = replace(bounds, size=min(size or _DENIAL_SIZE, DEEPEST))
        complete_denials.all_denials(listing, typed, scales_of(engine, table), bounds, error)
    return listing


@dataclass(frozen=True, repr=False)
class Discovered:
    """The result of `discover`."""

    rules: pl.DataFrame  # rule, kind, support and confidence
    layout: Layout
    notes: list[str]
    unsearched: list[str]
    destination: Destination | None

    @property
    def name(self) -> str:
        return input_name(self.layout.source)

    @property
    def on_columns(self) -> int:
        """How many of the rules are about a single column's values. They come last."""
        return int(self.rules["kind"].is_in(column_rules.KINDS).sum())

    def lines(self) -> pl.Series:
        """The rules file."""
        heading = [f"Rules of {self.name}, {counted(self.layout.height, 'row')}.", *self.unsearched]
        rule, figured = pl.col("rule"), self.rules["support"].count()
        if figured:
            tenths = (pl.col("confidence") * 1000 + 1e-6).floor()  # never rounded up to 100%
            sureness = pl.format(", confidence {}%", (tenths / 10).round(1).cast(pl.String).str.strip_suffix(".0"))
            figures = pl.format("  # support {} rows{}", "support", sureness.fill_null(""))
            rule = pl.coalesce(rule.str.pad_end(60) + figures, rule)
        comments = pl.Series("rule", ["# " + " ".join(line.splitlines()) for line in heading])
        lines, first = self.rules.select(rule).to_series(), self.rules.height - self.on_columns
        divider = pl.Series("rule", ["", _ON_COLUMNS] if self.on_columns else [], pl.String)
        return pl.concat([comments, lines[:first], divider, lines[first:]])

    def to_dict(self) -> dict[str, Any]:
        shown = {"input": self.name, "rows": self.layout.height, "rules": self.rules.to_dicts()}
        return {**shown, "notes": self.notes, "output": self.destination and str(self.destination)}

    def __repr__(self) -> str:
        return f"<Discovered {counted(self.rules.height, 'rule')} in {self.name}>"

    def _repr_html_(self) -> str:
        return self.rules._repr_html_()
