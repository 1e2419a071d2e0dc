"""Accepted repairs as steps, each as general as it can be while doing exactly what was accepted.

A step is tried on the table, and it keeps only the entries that change no cell but those accepted. What no general
step can say is left to edits of single cells.
"""

from collections.abc import Iterator

import polars as pl

from pumice.engines.changes import changed_cells
from pumice.engines.engine import Engine
from pumice.model.progress import tracked
from pumice.model.step import Step
from pumice.model.table import ROW, Table, column
from pumice.rules.discovery.dependencies import JOINT
from pumice.steps import EditCells, FixEncoding, Replace, ReplaceWhere, Trim
from pumice.steps.row_names import with_names
from pumice.values.cells import as_text

_WITNESS = pl.col("witness")


def repair(engine: Engine, table: Table, verdicts: dict[str, pl.DataFrame]) -> tuple[list[Step], Table]:
    """The steps that make the applied repairs, and the table after them."""
    steps = []
    for name in tracked(list(verdicts), "Repairing", engine.progress):
        writer = _ColumnRepairs(engine, table, name, verdicts[name].filter(pl.col("status") == "applied"))
        for step in writer.steps():
            steps.append(step)
            writer.table = table = table.with_frame(engine.settle(step.apply(table, engine).frame))
    return steps, table


class _ColumnRepairs:
    """The repairs of one column that no step has made yet, and the table as the steps so far leave it."""

    def __init__(self, engine: Engine, table: Table, name: str, repairs: pl.DataFrame) -> None:
        self.engine, self.table, self.name = engine, table, name
        self.left = repairs.with_columns(pl.col("value").fill_null(""))

    def steps(self) -> Iterator[Step]:
        # The narrow steps go first: a cell with a typo and a stray space must not meet the trim.
        for witness in self.left["witness"].drop_nulls().unique().sort():
            where = witness.split(JOINT)
            if (entries := self._exact_entries(witness == _WITNESS, where)).height:
                yield ReplaceWhere(column=self.name, where=where if where[1:] else witness, changes=entries.rows())
        yield from self._replacements(~pl.col("kind").is_in(["encoding", "whitespace"]))
        for kind, step in (
            ("encoding", FixEncoding(column=self.name)),
            ("whitespace", Trim(column=self.name)),
            ("whitespace", Trim(column=self.name, inner=True)),
        ):
            if kind in self.left["kind"] and self._does_only_repairs(step):
                yield step
        yield from self._replacements(pl.lit(True))
        if self.left.height:
            yield EditCells.of(self.name, with_names(self.engine, self.table, self.left))

    def _replacements(self, chosen: pl.Expr) -> Iterator[Step]:
        # What another column spoke for may be right in other rows next month, so it is never replaced everywhere.
        if (entries := self._exact_entries(chosen & _WITNESS.is_null(), [])).height:
            yield Replace(column=self.name, values=dict(entries.rows()))

    def _exact_entries(self, chosen: pl.Expr, where: list[str]) -> pl.DataFrame:
        """The (key,) old and new values for which every matching cell has that very repair. Those leave `left`."""
        keys = {**{f"key{at}": name for at, name in enumerate(where)}, "value": self.name}
        wanted = self.left.filter(chosen)
        if wanted.is_empty():
            return wanted
        texts = {role: as_text(column(name), self.table.types[name]).fill_null("") for role, name in keys.items()}
        alike = self.engine.join(self.table.frame.select(ROW, **texts), wanted.select("value").unique(), ["value"])
        # A cell that has another reason for the same repair is as good.
        alike = alike.join(self.left.select(ROW, "suggestion", chosen=chosen), ROW, "left")
        unanimous = (pl.col("suggestion").null_count() == 0) & (pl.col("suggestion").n_unique() == 1)
        made = alike.filter((unanimous & pl.col("chosen").any()).over(list(keys)))
        self.left = self.left.join(made, ROW, "anti")
        return made.select(*keys, "suggestion").unique().sort(list(keys))

    def _does_only_repairs(self, step: Step) -> bool:
        """Whether a step makes some repairs and no other change. If so, those leave `left`."""
        changes = changed_cells(self.engine, self.table.frame, step.apply(self.table, self.engine), [self.name])
        changes = changes.select(ROW, suggestion=pl.col("text").fill_null(""))
        if changes.is_empty() or changes.join(self.left, [ROW, "suggestion"], "anti").height:
            return False
        self.left = self.left.join(changes, ROW, "anti")
        return True
