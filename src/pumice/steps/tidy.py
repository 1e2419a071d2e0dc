"""Steps that mend how text was stored, whatever it says."""

import polars as pl

from pumice.engines.engine import Engine
from pumice.model.table import Table
from pumice.steps.column_step import ColumnStep
from pumice.values.mojibake import mended
from pumice.values.spacing import squeezed, trimmed


class Trim(ColumnStep):
    name = "trim"
    inner: bool = False

    def describe(self) -> str:
        return f"In {self.column}, remove white space around values{' and close gaps inside' if self.inner else ''}."

    def apply(self, table: Table, engine: Engine) -> Table:
        return self.rewritten(table, (squeezed if self.inner else trimmed)(self.text(table)))


class FixEncoding(ColumnStep):
    name = "fix_encoding"

    def describe(self) -> str:
        return f"In {self.column}, mend text that was decoded in the wrong encoding."

    def apply(self, table: Table, engine: Engine) -> Table:
        return self.rewritten(table, self.text(table).map_batches(mended, pl.String, is_elementwise=True))
