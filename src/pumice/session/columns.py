"""What the grid knows of a column. Each part is made when first needed, and kept while the cells stay the same."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

import numpy as np
import polars as pl

from pumice.engines.local import LocalEngine
from pumice.model.errors import InputError
from pumice.model.table import ROW, Table, column, require_columns
from pumice.profiling.columns import ColumnProfile, profile_column
from pumice.profiling.distributions import binned
from pumice.rules.checking.violations import scales_of
from pumice.values.cells import as_text

_SAMPLE = 50_000  # cells that tell a column's type and structure
_CELL_BYTES = 64  # of a cell with its keys and orders
_sorter = ThreadPoolExecutor(1)


class ColumnView:
    def __init__(self, engine: LocalEngine, name: str, cells: pl.Series) -> None:
        self._engine, self.name, self.cells = engine, name, cells
        self._orders: dict[bool, Future[pl.Series]] = {}
        self._key: pl.Series | None = None

    @cached_property
    def text(self) -> pl.Series:
        return self.cells.to_frame().lazy().select(value=as_text(pl.col("value"), self.cells.dtype)).collect()["value"]

    @cached_property
    def profile(self) -> ColumnProfile:
        rows = self.text.to_frame().with_row_index(ROW, 1).lazy()
        counts, sample = self._engine.count(rows.drop(ROW)), self._engine.sample(rows, _SAMPLE)["value"]
        return profile_column(self.name, counts, sample)

    @cached_property
    def bins(self) -> pl.DataFrame:
        """Each `value` that is in the histogram, in order, with its `point` and `bin`."""
        values = self.profile.counts.filter("fits")["value"]
        points = self.profile.type.read(values).to_physical().to_numpy()
        places = pl.DataFrame({"value": values, "point": points, "bin": binned(points, self.profile.type)[0]})
        return places[np.argsort(points, kind="stable")]

    def key(self, table: Table) -> pl.Series:
        """What the step `sort` orders by, or the text where that step would refuse."""
        if self._key is None:
            scales = scales_of(self._engine, table)
            try:
                self._key = scales.read(self.cells, self.name, scales.natural(self.name))
            except InputError:
                self._key = self.text
        return self._key

    def order(self, table: Table, descending: bool) -> Future[pl.Series]:
        """The places of all rows. Ties keep their order, and empty cells go last."""
        if descending not in self._orders:
            keys = self.key(table).to_frame("key").with_row_index()
            # On one core, so that the other is free for the first screens.
            self._orders[descending] = _sorter.submit(
                lambda: keys.sort(
                    "key", descending=descending, nulls_last=True, maintain_order=True, multithreaded=False
                )["index"]
            )
        return self._orders[descending]


class ColumnViews:
    """Those used last, as far as memory allows."""

    def __init__(self, engine: LocalEngine) -> None:
        self._engine, self._lock = engine, threading.Lock()
        self._views: dict[str, ColumnView] = {}

    def of(self, table: Table, name: str) -> ColumnView:
        require_columns([name], table.columns, "The view")
        cells = table.frame.select(value=column(name)).collect(engine="in-memory")["value"]
        with self._lock:
            view = self._views.pop(name, None)
            if not view or not view.cells.equals(cells, check_dtypes=True):
                view = ColumnView(self._engine, name, cells)
            most = max(self._engine.memory_budget // (_CELL_BYTES * max(table.height, 1)), 4)
            self._views = dict([*self._views.items(), (name, view)][-most:])
            return view
