"""Reading a slimmed table with its restore file: the table at any stage, and the input's bytes."""

import base64
import codecs
import hashlib
import io
from collections.abc import Callable, Collection, Iterator
from compression import zstd
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, Self

import polars as pl

from pumice.formats.reader import ahead
from pumice.model.blocks import Recut
from pumice.model.errors import InputError
from pumice.model.source import Source
from pumice.model.table import ROW, cells_of, column
from pumice.redundancy.planning import Plan, rebuilt
from pumice.redundancy.removals import Formula, Removal
from pumice.redundancy.skeleton import write_text
from pumice.store.restore_file import Entry, Manifest, RestoreFile, beside
from pumice.store.run_folder import RESTORE
from pumice.values.cells import as_json, as_text, from_text

PATCH = ROW + "patch "  # before a column's name: the cells of a typed input that their text does not give back
_BLOCK_CELLS = 1 << 20


def stored_sha256(path: Path) -> str:
    with Source.of_file(path).open_stored() as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_values(digest: Any, rows: pl.DataFrame) -> None:
    """Add rows to a digest that does not depend on how they are cut into blocks."""
    cells = (as_json(column(name), dtype).alias(name) for name, dtype in rows.schema.items())
    rows.select(cells).write_csv(text := io.BytesIO(), include_header=False, quote_style="never")
    digest.update(text.getbuffer())


@dataclass(frozen=True)
class SlimmedFile:
    table: Path
    restore: RestoreFile

    @classmethod
    def open(cls, path: Path) -> Self:
        """`path` is the table, or its restore file. Both are read whole, to check them."""
        table = path.with_suffix("") if path.suffix == RESTORE else path
        if not beside(table).exists():
            raise InputError(
                f"{beside(table)} does not exist. Give a run folder, or a slimmed file with its {RESTORE} beside it."
            )
        restore = RestoreFile.open(beside(table))
        if stored_sha256(table) != restore.manifest.table_sha256:
            raise InputError(
                f"{table} is damaged or edited, or {restore.path.name} is another file's. Use a backup of both."
            )
        return cls(table, restore)

    @property
    def manifest(self) -> Manifest:
        return self.restore.manifest

    @cached_property
    def plan(self) -> Plan:
        return Plan(tuple(self.manifest.columns), tuple(self.manifest.removals), self.manifest.spellings)

    @cached_property
    def types(self) -> dict[str, pl.DataType]:
        """Of the input's columns."""
        import pyarrow as pa

        if not (encoded := self.manifest.arrow_schema):
            return dict.fromkeys(self.plan.columns, pl.String())
        return dict(pl.DataFrame(pa.ipc.read_schema(pa.py_buffer(base64.b64decode(encoded))).empty_table()).schema)

    def _parquet_blocks(self, file: Any) -> Iterator[pl.DataFrame]:
        import pyarrow as pa
        import pyarrow.parquet as pq

        with pq.ParquetFile(file, pre_buffer=False) as parquet:
            for batch in parquet.iter_batches(max(_BLOCK_CELLS // len(self.plan.columns), 4096), use_threads=False):
                yield pl.DataFrame(pa.Table.from_batches([batch]))

    def _stored_blocks(self) -> Iterator[pl.DataFrame]:
        if self.manifest.table_format == "parquet":
            yield from self._parquet_blocks(self.table)
            return
        source, names = Source.of_file(self.table).seekable(), self.plan.kept
        separator, schema = (
            "," if self.manifest.table_format == "csv" else "\t",
            {str(at): pl.String for at in range(len(names))},
        )
        rows = pl.scan_csv(
            source.content,
            separator=separator,
            has_header=False,
            skip_rows=1,
            schema=schema,
            glob=False,
            raise_if_empty=False,
        )
        for block in rows.with_columns(pl.nth(0).replace("", None)).collect_batches():
            block.columns = names
            yield block

    def _text_blocks(self, down_to: int = 0) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Blocks as text with the side table's columns, each with its rows as they are stored."""
        values = {name: pl.Series(each, dtype=pl.String) for name, each in self.manifest.lookups.items()}
        formulas = {each.column: Formula(each, values.get(each.column)) for each in self.plan.removals}
        side = Recut(self._parquet_blocks(self.restore.side_table()))
        for stored in filter(len, ahead(self._stored_blocks())):
            rows = stored = stored.hstack(side.exactly(stored.height))
            if self.manifest.arrow_schema:
                own = {
                    name: dtype
                    for name, dtype in stored.schema.items()
                    if name in self.types and name not in self.plan.spellings
                }
                rows = stored.with_columns(as_text(column(name), dtype).alias(name) for name, dtype in own.items())
            yield rebuilt(self.plan, formulas, rows, down_to), stored

    def blocks(self, stage: int = 0) -> Iterator[pl.DataFrame]:
        """The table after so many stages, with the input's types. The first block may be empty."""
        gone = sum(each.kind in self.manifest.stages[:stage] for each in self.plan.removals)
        types = {name: self.types.get(name, pl.String()) for name in self.plan.after(gone)}
        yield pl.DataFrame(schema=types)
        for text, stored in self._text_blocks(gone):
            yield pl.DataFrame({name: self._typed(name, dtype, text, stored) for name, dtype in types.items()})

    def scan(self, wanted: Collection[str] | None = None, added: str | None = None) -> pl.LazyFrame:
        """The input's columns, or those of them that are `wanted`, and the table's own column `added`.

        Only the removed columns that are used are rebuilt.
        """
        names = [name for name in self.plan.columns if wanted is None or name in wanted]
        stored = pl.scan_parquet(self.table, glob=False, hive_partitioning=False)
        if self.manifest.table_format != "parquet" or self.manifest.arrow_schema:
            rows = pl.concat(block.select(map(column, names or self.plan.columns[:1])) for block in self.blocks())
            return (rows.hstack(stored.select(column(added)).collect()) if added else rows).lazy()
        needed, removals = set(names), []
        for removal in self.plan.removals:
            if removal.column in needed:
                needed |= set(removal.reads)
                removals.append(removal)
        spelled = (each.write(column(name)).alias(name) for name, each in self.plan.spellings.items() if name in needed)
        frame = stored.with_columns(spelled)
        for removal in reversed(removals):
            frame = frame.with_columns(self._expression(removal).alias(removal.column))
        return frame.select(map(column, [*names, *filter(None, [added])] or self.plan.kept[:1]))

    def _expression(self, removal: Removal) -> pl.Expr:
        if removal.formula in ("constant", "copy", "respelling", "sum") and not removal.exceptions:
            return removal.expression
        values = self.manifest.lookups.get(removal.column)

        def whole_column(inputs: pl.Series) -> pl.Series:
            if removal.formula == "stored":
                return pl.concat(block[removal.column] for block in self._parquet_blocks(self.restore.side_table()))
            formula = Formula(removal, None if values is None else pl.Series(values, dtype=pl.String))
            return formula.rebuilt(inputs.struct.unnest())

        return pl.struct(pl.int_range(pl.len()).alias(ROW), *map(column, removal.reads)).map_batches(
            whole_column, pl.String
        )

    def _typed(self, name: str, dtype: pl.DataType, text: pl.DataFrame, stored: pl.DataFrame) -> pl.Series:
        if not self.manifest.arrow_schema or name not in self.types:
            return text[name]
        if PATCH + name not in stored.columns:
            return stored[name].cast(dtype)
        both = pl.DataFrame({"text": cells_of(text, name), "patch": stored[PATCH + name].cast(dtype)})
        return both.select(pl.coalesce("patch", from_text(pl.col("text"), dtype))).to_series()

    def has_its_values(self) -> bool:
        digest = hashlib.sha256()
        for block in self.blocks():
            digest_values(digest, block)
        return digest.hexdigest() == self.manifest.values_sha256

    def files(self) -> Iterator[tuple[Entry, Callable[[BinaryIO | None], bool]]]:
        """Each file of the input, with a function to call in turn: it writes it, and says if its SHA-256 matches."""
        rows = Recut(ahead(text for text, _ in self._text_blocks()))
        for entry in self.manifest.entries:
            yield entry, lambda file, entry=entry: self._write(entry, rows, file)  # type: ignore[misc]

    def _write(self, entry: Entry, rows: Recut, file: BinaryIO | None) -> bool:
        digest = hashlib.sha256()

        def take(data: bytes) -> None:
            digest.update(data)
            if file:
                file.write(data)

        encoded = _Encoding(entry, take)

        def texts() -> Iterator[io.BytesIO]:
            left = entry.rows
            while left:
                left -= (block := rows.take(left)).height
                if entry.section is None:
                    write_text(self.manifest.templates, block, block, text := io.BytesIO())
                    yield text

        for text in ahead(texts()):
            encoded.write(text.getbuffer())
        if entry.section is None:
            encoded.write(entry.tail.encode())
        else:
            with self.restore.section(entry.section) as section, zstd.ZstdFile(section) as whole:
                while data := whole.read(1 << 20):
                    take(data)
        return digest.hexdigest() == entry.sha256


class _Encoding:
    """Whole records in UTF-8 go in, and the file's own bytes come out."""

    def __init__(self, entry: Entry, take: Callable[[bytes], None]) -> None:
        self._codec, self._take = codecs.lookup(entry.codec).name, take
        self._escapes, self._written = entry.escapes[::-1], 0

    def write(self, data: Any) -> None:
        if self._codec not in ("utf-8", "ascii"):
            data = str(data, "utf-8").encode(self._codec, "replace")
        at = 0
        while self._escapes and (place := at + self._escapes[-1] - self._written) < len(data):
            self._take(bytes(data[at:place]) + bytes.fromhex(str(data[place + 2 : place + 4], "ascii")))
            self._written, at = self._escapes.pop() + 1, place + 4
        self._take(data[at:] if at else data)
        self._written += len(data) - at
