"""A database's json, jsonb and hstore columns: flattened to be read, and made whole again to be written back."""

import json
from collections.abc import Sequence

import polars as pl

from pumice.formats.records.keyed import Json
from pumice.formats.records.patching import rewritten
from pumice.formats.records.reading import within_limits
from pumice.model.scratch import Scratch
from pumice.model.source import DatabaseTable
from pumice.model.table import ROW, cells_of, column

KEYED = ("json", "jsonb", "hstore")


def flattened(
    frame: pl.LazyFrame, keyed: Sequence[str], scratch: Scratch
) -> tuple[pl.LazyFrame, dict[str, tuple[str, str]]]:
    """The keys of objects as columns, and the column and key behind each. Other JSON stays in its own column."""
    own = frame.collect_schema().names()
    parts, other_json = [frame.clear()], set()
    inner: dict[str, dict[str, str]] = {name: {} for name in own}
    for block in frame.collect_batches(chunk_size=50_000):
        for name in keyed:
            with within_limits(f"Column {name!r}"):
                cells, fits, _ = Json().parse(cells_of(block, name))
            keys = {f"{name}.{key}" + "_2" * (f"{name}.{key}" in own): key for key in cells}
            inner[name] |= keys
            left = cells_of(block, name).set(fits, None)
            block = block.with_columns(left.alias(name), **{flat: cells[key] for flat, key in keys.items()})
            if left.count():
                other_json.add(name)
        with scratch.file() as (path, file):
            block.write_ipc(file, compression="lz4")
        parts.append(pl.scan_ipc(path, glob=False))
    order = [kept for name in own for kept in [name] * (name in other_json or not inner[name]) + list(inner[name])]
    places = {flat: (name, key) for name, keys in inner.items() for flat, key in keys.items()}
    return pl.concat(parts, how="diagonal").select(map(column, order)), places


def made_whole(frame: pl.LazyFrame, origin: DatabaseTable, changes: pl.DataFrame) -> pl.LazyFrame:
    """The source's own columns, with the `changes` (ROW, column, text) to flattened ones made inside its documents."""
    assert origin.documents is not None
    keyed = [name for name, kind in origin.types.items() if kind.endswith(KEYED)]
    documents = pl.scan_parquet(origin.documents, glob=False).select(map(column, keyed))
    whole = pl.concat(
        [frame.drop(pl.selectors.by_name(*origin.keys, *keyed, require_all=False)), documents],
        how="horizontal",
    )
    for name in keyed:
        own = changes.filter(pl.col("column").is_in([flat for flat, place in origin.keys.items() if place[0] == name]))
        cells = column(name)
        if own.height:
            keys = pl.col("column").replace_strict({flat: key for flat, (_, key) in origin.keys.items()})
            own = own.sort(ROW, maintain_order=True).with_columns(keys, at=pl.col(ROW).rle_id())
            rows, old = whole.select(ROW, cells.fill_null("{}")).filter(pl.col(ROW).is_in(own[ROW].implode())).collect()
            new = rewritten(Json(), old.alias("document"), own)
            cells = pl.col(ROW).replace_strict(rows, new, default=cells, return_dtype=pl.String)
        if origin.types[name].endswith("hstore"):
            cells = cells.map_batches(_as_hstore, pl.String, is_elementwise=True)
        whole = whole.with_columns(cells.alias(name))
    return whole.select(ROW, *map(column, origin.types))


def _as_hstore(objects: pl.Series) -> pl.Series:
    def quoted(text: str | None) -> str:
        return "NULL" if text is None else '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

    distinct = objects.drop_nulls().unique()
    pairs = (json.loads(text).items() for text in distinct)
    written = pl.Series(
        [",".join(f"{quoted(key)}=>{quoted(value)}" for key, value in each) for each in pairs], dtype=pl.String
    )
    return objects.replace(distinct, written)
