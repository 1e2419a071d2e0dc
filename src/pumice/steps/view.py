"""AJAX's view: one SELECT over the recipe's tables."""

from typing import ClassVar

from pumice.engines.engine import Engine
from pumice.model.errors import InputError
from pumice.model.phrases import listed
from pumice.model.step import MAIN, Step
from pumice.model.table import ROW, Table

_OWN = "t"  # the table that the step works on


class View(Step):
    name = "view"
    takes_rest: ClassVar[str] = "sql"
    reads_files: ClassVar[bool] = False
    sql: str

    @property
    def _selected(self) -> dict[str, str]:
        """Each table's name in the SQL, and in the recipe."""
        from pumice.engines.sql import tables_in

        return {name: (self.table or MAIN) if name == _OWN else name for name in tables_in(self.sql)}

    @property
    def subject(self) -> str:
        return self.table or next(iter(self._selected.values()), MAIN)

    @property
    def others(self) -> tuple[str, ...]:
        return tuple(self._selected.values())

    @property
    def moves_rows(self) -> bool:
        return True

    def describe(self) -> str:
        return f"Select from {listed(self.others) or 'no table'} with SQL."

    def apply(self, table: Table, engine: Engine) -> Table:
        from pumice.engines.sql import explained, selected

        frames = {name: table.named[known].frame.drop(ROW) for name, known in self._selected.items()}
        with explained():
            frame = selected(self.sql, frames)
            if ROW in frame.collect_schema():
                raise InputError(f"The name {ROW} is reserved. Choose another.")
            return table.succeeded_by(engine.transform(frame, lambda rows: rows))
