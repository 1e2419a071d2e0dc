"""Writing a slimmed table and its restore file, which take their places once they have given the input back."""

import base64
import hashlib
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import polars as pl

from pumice import __version__
from pumice.formats.compact_parquet import CompactWriter
from pumice.formats.delimited import DelimitedReader
from pumice.formats.delimited_writer import write_delimited
from pumice.formats.reader import GAP
from pumice.jobs.outputs import mode_like
from pumice.jobs.slim_input import Block, SlimInput
from pumice.model.compression import packing, split_compression
from pumice.model.errors import InputError, PumiceError
from pumice.model.scratch import Scratch
from pumice.model.source import Source
from pumice.model.table import column
from pumice.redundancy import skeleton
from pumice.redundancy.planning import Plan, Trial, Wishes, tried, widened
from pumice.redundancy.templates import delimited, found_in
from pumice.store.atomic import drafts, new_file
from pumice.store.restore_file import Entry, Manifest, RestoreFile, TableFormat, beside, write_restore_file
from pumice.store.run_folder import restored_names
from pumice.store.slimmed import PATCH, SlimmedFile, digest_values, stored_sha256
from pumice.values.cells import from_text

GZIPPED = 4 << 20  # bytes of the input; beyond them, gzip's size is an estimate
_FORMATS: dict[str, TableFormat] = {".parquet": "parquet", ".csv": "csv", ".tsv": "tsv"}


def table_format(path: Path) -> TableFormat:
    name, compression = split_compression(path.name)
    if not (found := _FORMATS.get(Path(name).suffix.lower())) or (compression and found == "parquet"):
        raise InputError(
            f"A slimmed table is .parquet, .csv or .tsv, so {path.name} will not do. Try -o {path.stem}.parquet."
        )
    return found


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    height: int
    exceptions: dict[str, int]
    notes: tuple[str, ...] = ()
    sizes: dict[str, int] = field(default_factory=dict)  # as the tasks of a cluster have measured them


def measured(given: SlimInput, wishes: Wishes) -> Outcome:
    def attempt(trial: Trial) -> None:
        for block in given.blocks():
            trial.slimmed(block.cells)

    trial = tried(given.sample(), wishes, attempt)
    return Outcome(trial.plan, trial.height, trial.exceptions)


class _Writing:
    def __init__(self, given: SlimInput, path: Path, draft: Path, mode: int, added: pl.Series | None) -> None:
        self.added = added
        self.given, self.path, self.draft, self.mode = given, path, draft, mode
        self.format, self.scratch = table_format(path), Scratch()
        self.size = sum(file.likely_size for file in given.source.files)

    def attempt(self, trial: Trial) -> None:
        self.draft.unlink(missing_ok=True)
        self.skeleton, self.digest = skeleton.Skeleton(), hashlib.sha256()
        with ExitStack() as stack:
            self.side, side_file = stack.enter_context(self.scratch.file())
            side = stack.enter_context(closing(CompactWriter(side_file, self.size)))
            write = stack.enter_context(self._table(stack.enter_context(new_file(self.draft, self.mode))))
            at = 0
            for block in self.given.blocks():
                at += (height := block.cells.height)
                if (slimmed := trial.slimmed(block.cells)) is not None:
                    typed = self._typed(block, trial.plan)
                    if self.given.is_typed and self.format == "parquet":
                        slimmed = slimmed.with_columns(cells for cells in typed if cells.name in slimmed.schema)
                    write(slimmed if self.added is None else slimmed.hstack([self.added[at - height : at]]))
                    side.write(self._side(block, typed, trial.plan))
            side.finish()

    @contextmanager
    def _table(self, file: BinaryIO) -> Iterator[Callable[[pl.DataFrame], None]]:
        if self.format == "parquet":
            with closing(CompactWriter(file, self.size)) as writer:
                yield writer.write
                writer.finish()
            return
        blocks = 0

        def write(rows: pl.DataFrame) -> None:
            nonlocal blocks
            write_delimited([rows], dict(rows.schema), packed, "," if self.format == "csv" else "\t", not blocks)
            blocks += 1

        with packing(file, split_compression(self.path.name)[1]) as packed:
            yield write

    def _types(self, plan: Plan) -> dict[str, pl.DataType]:
        return {name: self.given.types.get(name, pl.String()) for name in plan.columns}

    def _typed(self, block: Block, plan: Plan) -> pl.DataFrame:
        """The cells with the input's types."""
        if not self.given.is_typed:
            return widened(block.cells, plan.columns)
        types, own = self._types(plan), block.rows.schema
        if odd := [n for n, t in own.items() if t not in (types[n], pl.Null) and types[n] != pl.String]:
            raise InputError(f"The files disagree on the type of {odd[0]!r}. Slim them one at a time.")
        cells = {
            name: block.rows[name] if own.get(name) == dtype else block.cells.get_column(name, default=None)
            for name, dtype in types.items()
        }
        return pl.DataFrame(
            {
                n: pl.Series(dtype=t).clear(block.rows.height) if (c := cells[n]) is None or not c.count() else c
                for n, t in types.items()
            }
        )

    def _side(self, block: Block, typed: pl.DataFrame, plan: Plan) -> pl.DataFrame:
        chosen = [each.column for each in plan.removals if each.formula == "stored"]
        text = widened(block.cells, plan.columns)
        if GAP in block.rows.columns and not self.given.is_values:
            is_delimited = isinstance(reader := block.reader, DelimitedReader)
            derive = delimited(reader.dialect) if isinstance(reader, DelimitedReader) else found_in
            side = self.skeleton.of(block.rows, block.cells, derive, not is_delimited)
        else:
            side = skeleton.SCHEMA.to_frame().clear(block.rows.height)
        side = side.hstack([(typed if self.has_schema else text)[name] for name in chosen])
        if not self.has_schema:
            return side
        digest_values(self.digest, typed)
        native = {*chosen, *(plan.kept if self.format == "parquet" and self.given.is_typed else ())}
        patches = (
            pl.when(from_text(pl.lit(text[name]), dtype).ne_missing(column(name)))
            .then(column(name))
            .alias(PATCH + name)
            for name, dtype in typed.schema.items()
            if name not in native
        )
        return side.hstack(typed.with_columns(patches).select(pl.selectors.starts_with(PATCH)).get_columns())

    @property
    def has_schema(self) -> bool:
        return self.given.is_typed or self.given.is_values

    def manifest(self, trial: Trial, stages: Sequence[str]) -> Manifest:
        source, schema = self.given.source, pl.DataFrame(schema=self._types(trial.plan)).to_arrow().schema
        return Manifest(
            pumice=__version__,
            input=source.name,
            input_sha256=source.sha256,
            several=bool(source.parts),
            entries=[] if self.given.is_values else list(map(self._entry, source.files, restored_names(source))),
            rows=trial.height,
            arrow_schema=base64.b64encode(schema.serialize()).decode() if self.has_schema else None,
            values_sha256=self.digest.hexdigest() if self.has_schema else None,
            table_format=self.format,
            table_sha256=stored_sha256(self.draft),
            columns=list(trial.plan.columns),
            stages=list(stages),
            removals=list(trial.plan.removals),
            spellings=trial.plan.spellings,
            lookups={
                name: each.entries["value"].to_list() for name, each in trial.formulas.items() if each.entries.height
            },
            templates=self.skeleton.templates,
        )

    def _entry(self, file: Source, name: str) -> Entry:
        reader = self.given.readers.get(file.name)
        entry = Entry(name=name, sha256=file.sha256, rows=reader.layout().height if reader else 0)
        if not reader:  # it is blank
            with file.open() as blank:
                return entry.model_copy(update={"tail": blank.read().decode()})
        if not (text := reader.text):
            return entry.model_copy(update={"section": 0})
        return entry.model_copy(update={"codec": text.codec, "tail": reader.tail, "escapes": text.escapes()})

    def save(self, manifest: Manifest, restore_draft: Path) -> SlimmedFile:
        """The files whose entries have a section are kept whole."""
        sections = [self.side]
        for entry, file in zip(manifest.entries, self.given.source.files, strict=False):
            if entry.section is not None:
                with self.scratch.file() as (path, whole), packing(whole, ".zst") as packed:
                    file.copy_to(packed)
                entry.section, sections = len(sections), [*sections, path]
        restore_draft.unlink(missing_ok=True)
        with new_file(restore_draft) as restore:
            write_restore_file(restore, manifest, sections)
        return SlimmedFile(self.draft, RestoreFile.open(restore_draft))


def written(
    given: SlimInput,
    wishes: Wishes,
    path: Path,
    stages: Sequence[str],
    added: pl.Series | None = None,
    plan: Plan | None = None,
    agreed: Mapping[str, pl.DataFrame] | None = None,
) -> Outcome:
    """`added` is one more column for a Parquet table, and no part of the input.

    A `plan` has been tried on more rows than these, which have `agreed` on entries of its lookups.
    """
    source = given.source
    with drafts(beside(path), path) as (restore_draft, draft), ThreadPoolExecutor(1) as worker:
        digests = worker.submit(lambda: source.sha256)
        writing = _Writing(given, path, draft, mode_like(source), added)
        if plan:
            trial = Trial(plan, given.sample().clear(), wishes)
            for name, entries in (agreed or {}).items():
                trial.formulas[name].agreed = entries
            writing.attempt(trial)
            if not trial.holds:
                raise InputError(f"{source.name} changed while it was being read. Run again when it is complete.")
        else:
            trial = tried(given.sample(), wishes, writing.attempt)
        digests.result()
        given.engine.progress("Proving", 0)
        manifest = writing.manifest(trial, stages)
        slimmed = writing.save(manifest, restore_draft)
        failed = [at for at, (_, write) in enumerate(slimmed.files()) if not write(None)]
        for at in failed:
            manifest.entries[at].section = 0
        slimmed = writing.save(manifest, restore_draft) if failed else slimmed
        if (failed and not all(write(None) for _, write in slimmed.files())) or (
            writing.has_schema and not slimmed.has_its_values()
        ):
            raise PumiceError(
                f"The slimmed table would not give {source.name} back, so nothing was written. Try a .parquet output."
            )
        source.check_unchanged()
    whole = [entry.name for entry in manifest.entries if entry.section and entry.rows]
    notes = (
        [f"The cells of {whole[0]} do not give back its bytes, so the restore file holds it whole."] if whole else []
    )
    return Outcome(trial.plan, trial.height, trial.exceptions, tuple(notes))


def measured_sizes(whole: Source, output: Path) -> dict[str, int]:
    size = tried = packed = 0
    for source in whole.files:
        with source.open() as file:
            start = file.read(max((GZIPPED if source.size <= GZIPPED else GZIPPED // 4) - tried, 0))
            size += len(start) if source.compression else source.size
            while source.compression and (block := file.read(1 << 22)):
                size += len(block)
        tried, packed = tried + len(start), packed + len(zlib.compress(start, 6))
    table, restore = (path.stat().st_size if path.exists() else 0 for path in (output, beside(output)))
    return {"input": size, "gzip": packed * size // max(tried, 1), "table": table, "restore": restore}
