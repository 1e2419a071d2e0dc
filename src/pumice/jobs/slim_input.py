"""The input of `slim`, which may be read more than once: each block as text, with what the way back needs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import polars as pl

from pumice.engines.engine import Engine, of_one_type
from pumice.engines.local import size_of
from pumice.formats.catalog import open_reader, write_afresh
from pumice.formats.columnar import ColumnarReader
from pumice.formats.delimited import DelimitedReader
from pumice.formats.reader import GAP, PLAIN, RAW, Reader
from pumice.formats.several import SeveralReader
from pumice.jobs.inputs import split_names
from pumice.jobs.outputs import Destination
from pumice.model.errors import InputError
from pumice.model.layout import Layout, ReadOptions
from pumice.model.source import Source
from pumice.model.table import column, require_columns
from pumice.redundancy.planning import widened
from pumice.values.cells import as_text

_SAMPLE_BYTES = 64 << 20  # in memory


@dataclass(frozen=True)
class Block:
    rows: pl.DataFrame  # as read
    cells: pl.DataFrame  # as text
    reader: Reader


class _MoreColumns(Exception):
    """Some came after the header was written."""


class SlimInput:
    """The first blocks are held, as the sample to plan on. An input that is no larger is read only once."""

    def __init__(self, engine: Engine, source: Source, options: ReadOptions, keeps_text: bool = True) -> None:
        self.engine, self.source, self.options, self._keeps_text = engine, source, options, keeps_text
        self.is_discarded: Callable[[str], bool] = lambda _: False
        self.readers: dict[str, Reader] = {}
        self._late: list[str] = []  # named by the user, and not in the sample
        self._head, held, self.is_whole = list[Block](), 0, True
        self._rest: Iterator[Block] | None = self._blocks()
        for block in self._rest:
            self._head.append(block)
            held += size_of(block.cells)
            if held > min(_SAMPLE_BYTES, engine.memory_budget):
                self.is_whole = False
                break
        if not self.names:
            raise InputError(f"{source.name} has no header and no rows.")

    def _blocks(self) -> Iterator[Block]:
        def opened(source: Source, options: ReadOptions) -> Reader:
            self.readers[source.name] = reader = open_reader(source, options)
            reader.keeps_text, reader.unwanted = self._keeps_text, lambda name: self.is_discarded(name)
            return reader

        source = self.source
        self._reader = whole = (
            SeveralReader(source, self.options, opened) if source.parts else opened(source, self.options)
        )
        blocks = (
            whole.with_readers() if isinstance(whole, SeveralReader) else ((rows, whole) for rows in whole.blocks())
        )
        for rows, reader in blocks:
            own = pl.DataFrame({name: cells for name, cells in rows.to_dict().items() if name not in (GAP, RAW, PLAIN)})
            if not isinstance(reader, DelimitedReader):  # whose cells are text already, and never ""
                own = own.select(as_text(column(name), dtype).alias(name) for name, dtype in own.schema.items())
            self.engine.progress(f"Reading {source.name}", whole.share_read)
            yield Block(rows, own, reader)

    def blocks(self) -> Iterator[Block]:
        rest, self._rest = self._rest, None
        for block in self._head if self.is_whole else chain(self._head, rest) if rest else self._blocks():
            if late := {name: pl.lit(None, pl.String) for name in self._late if name not in block.cells.columns}:
                block = replace(block, rows=block.rows.with_columns(**late), cells=block.cells.with_columns(**late))
            gone = [name for name in block.cells.columns if self.is_discarded(name)]
            names = pl.selectors.by_name(gone)
            yield (replace(block, rows=block.rows.drop(names), cells=block.cells.drop(names)) if gone else block)

    @property
    def is_spread(self) -> bool:
        """Whether a cluster reads it."""
        return False

    @property
    def names(self) -> list[str]:
        """The columns of the sample."""
        return list(dict.fromkeys(name for block in self._head for name in block.cells.columns)) + self._late

    def named(self, given: str | Sequence[str], option: str) -> list[str]:
        """Columns that the user names. One that the sample lacks may still come in a log."""
        names, known = split_names(given, self.names), self.names
        if not set(names) <= set(known) and not self.is_whole and not isinstance(self._head[0].reader, DelimitedReader):
            known = list(dict.fromkeys(name for block in self.blocks() for name in block.cells.columns))
        require_columns(names, known, option)
        self._late += [name for name in names if name not in self.names]
        return names

    def write_plainly(self, destination: Destination) -> None:
        """The columns that are not discarded, as `convert` would write them."""
        types = {name: self.types.get(name, pl.String()) for name in self.names if not self.is_discarded(name)}
        late: dict[str, pl.DataType] = {}

        def alike() -> Iterator[pl.DataFrame]:
            for block in self.blocks():
                late.update({name: pl.String() for name in block.cells.columns if name not in types})
                rows = block.rows if self.is_typed else block.cells
                yield (
                    rows
                    if rows.schema == types
                    else pl.concat([pl.DataFrame(schema=types), rows], how="diagonal_relaxed").select(
                        map(column, types)
                    )
                )
            if late:
                raise _MoreColumns

        while True:
            try:
                with destination.file(self.source) as file:
                    return write_afresh(alike(), types, destination.name, file)
            except _MoreColumns:
                types, late = types | late, {}

    def sample(self) -> pl.DataFrame:
        rows = pl.concat((block.cells for block in self._head), how="diagonal", rechunk=True)
        return widened(rows, [name for name in self.names if not self.is_discarded(name)])

    @cached_property
    def types(self) -> dict[str, pl.DataType]:
        own = [block.rows.clear().drop(GAP, RAW, PLAIN, strict=False).lazy() for block in self._head]
        return dict(pl.concat(of_one_type(own), how="diagonal_relaxed").collect_schema())

    @property
    def is_typed(self) -> bool:
        return any(reader.text is None for reader in self.readers.values())

    @property
    def is_values(self) -> bool:
        """Whether it comes back as equal values and types, and not as its bytes."""
        return not self._keeps_text or any(isinstance(reader, ColumnarReader) for reader in self.readers.values())

    def layout(self) -> Layout:
        """Once a pass has ended."""
        return self._reader.layout()
