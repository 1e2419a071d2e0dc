"""The step that gives some columns' values keyed stand-ins, in every column."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import polars as pl

from pumice.engines.engine import Engine
from pumice.engines.threads import in_threads
from pumice.model.phrases import counted, listed
from pumice.model.step import Step
from pumice.model.table import ROW, Table, cells_of, column, unused
from pumice.steps.column_step import Name, Names
from pumice.values.cells import as_text
from pumice.values.pseudonyms.keys import Key
from pumice.values.pseudonyms.search import replacements
from pumice.values.pseudonyms.stand_ins import StandIns


@dataclass(frozen=True)
class Extract:
    table: Table
    changed: dict[str, int]  # cells, by the column's new name
    stand_ins: StandIns


class Pseudonymize(Step):
    spreads: ClassVar[bool] = True
    name = "pseudonymize"
    positional = ("columns",)
    columns: Names
    key_file: Name

    @property
    def reads(self) -> tuple[str, ...]:
        return tuple(self.columns)

    @property
    def writes(self) -> tuple[str, ...]:
        return self.reads

    @property
    def secrets(self) -> tuple[Path, ...]:
        return (Path(self.key_file).expanduser(),)

    @property
    def moves_rows(self) -> bool:
        """It moves none, but rules out a patched copy, which would keep titles, comments and unparsed lines."""
        return True

    def describe(self) -> str:
        return f"Give the values of {listed(self.columns)} keyed stand-ins, wherever they appear."

    def apply(self, table: Table, engine: Engine) -> Table:
        return self.extract(table, engine).table

    def extract(self, table: Table, engine: Engine) -> Extract:
        key = Key.at(Path(self.key_file).expanduser())
        chosen = table.frame.select(_text(name, table.types[name]) for name in dict.fromkeys(self.columns))
        stand_ins = StandIns.of(engine.map(chosen, lambda rows: _distinct(rows).to_frame())["value"].unique(), key)
        as_json = table.layout.bare | {name for name, dtype in table.types.items() if dtype in (pl.List, pl.Array)}
        types = table.types

        def hide(rows: pl.DataFrame) -> tuple[pl.DataFrame, tuple[Counter[str], set[str]]]:
            hidden, counts = self._hidden(rows, types, stand_ins)
            return hidden, (
                Counter(counts),
                {name for name in counts if name in as_json and not _arrays_parse(hidden, name)},
            )

        frame, seen = engine.rewrite(table.frame, hide)
        changed, broken = sum((counts for counts, _ in seen), Counter[str]()), {name for _, own in seen for name in own}
        names = _new_names(table.columns, stand_ins)
        bare = frozenset(names.get(name, name) for name in (table.layout.bare | as_json & changed.keys()) - broken)
        frame = frame.rename(names)
        made = replace(table, frame=frame, reshaped=True, layout=replace(table.layout, bare=bare))
        notes = *key.notes, *self._caveats(table, stand_ins, list(names.values()))
        counts = {names.get(name, name): changed[name] for name in table.columns if name in changed}
        return Extract(made.noting(*notes), counts, stand_ins)

    def _hidden(
        self, rows: pl.DataFrame, types: dict[str, pl.DataType], stand_ins: StandIns
    ) -> tuple[pl.DataFrame, dict[str, int]]:
        """A partition with its stand-ins, and how many cells of each column have one."""
        texts = rows.select(_text(name, dtype) for name, dtype in types.items())
        others = texts[[name for name in types if name not in self.columns]]
        # All the columns at once, since a search is dear to set up.
        found = in_threads(lambda cells: replacements(cells, stand_ins.sought), _distinct(others))
        made, counts = {ROW: rows[ROW]}, {}
        for name, dtype in types.items():
            pairs, old = stand_ins.whole if name in self.columns else found, cells_of(texts, name)
            new = old.to_frame().join(pairs, "value", "left", maintain_order="left")["stand_in"]
            if new.count():
                counts[name] = new.count()
                made[name] = new.cast(dtype).fill_null(rows[name]) if dtype == pl.Binary else new.fill_null(old)
            else:  # an Enum lists its values, even those that no row has
                made[name] = old if "Enum" in str(dtype) or dtype == pl.Categorical else cells_of(rows, name)
        return pl.DataFrame(made), counts

    def _caveats(self, table: Table, stand_ins: StandIns, renamed: list[str]) -> list[str]:
        notes = []
        if renamed:
            notes.append(f"The name of {counted(len(renamed), 'column')} held a value. See {listed(renamed)}.")
        if stand_ins.unsought:
            notes.append(
                f"Too short to tell from other text, and so replaced only in the chosen columns: "
                f"{counted(stand_ins.unsought, 'value')}. Choose every column that holds such values."
            )
        if nested := [name for name, dtype in table.types.items() if dtype.is_nested() and "Binary" in str(dtype)]:
            notes.append(f"Bytes inside lists and structs were not searched, in {counted(len(nested), 'column')}.")
        return notes


def _new_names(columns: list[str], stand_ins: StandIns) -> dict[str, str]:
    names: dict[str, str] = {}
    for old, new in replacements(pl.Series(columns), stand_ins.sought).rows():
        names[old] = unused(new, [*columns, *names.values()])
    return names


def _text(name: str, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.Binary:  # some programs store all text so
        return column(name).map_batches(_decoded, pl.String, is_elementwise=True)
    return column(name) if dtype == pl.String else as_text(column(name), dtype).alias(name)


def _decoded(cells: pl.Series) -> pl.Series:
    distinct = cells.alias("value").drop_nulls().unique()
    texts = pl.Series([each.decode(errors="backslashreplace") for each in distinct], dtype=pl.String)
    return cells.alias("value").replace_strict(distinct, texts, default=None, return_dtype=pl.String)


def _distinct(texts: pl.DataFrame) -> pl.Series:
    columns = (cells_of(texts, name).unique() for name in texts.columns)
    return pl.concat([pl.Series("value", dtype=pl.String), *columns]).drop_nulls().unique()


def _arrays_parse(rows: pl.DataFrame, name: str) -> bool:
    """A stand-in for a number in an array leaves text that is no longer JSON."""
    cells = cells_of(rows, name)
    return not cells.filter(cells.str.starts_with("[")).str.json_path_match("$").has_nulls()
