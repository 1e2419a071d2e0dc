"""Polars, pandas and Arrow tables as input. Held as Parquet in memory, they have an original like any file."""

import io
from typing import Any

import polars as pl

from pumice.model.errors import InputError
from pumice.model.source import Source


def frame_source(data: Any) -> Source:
    import pyarrow as pa
    import pyarrow.parquet as pq

    data = data.collect() if isinstance(data, pl.LazyFrame) else data.to_frame() if hasattr(data, "to_frame") else data
    if not hasattr(data, "__arrow_c_stream__"):
        raise InputError(f"Cannot read a {type(data).__name__}. Give a path, or a Polars, pandas or Arrow table.")
    stored = io.BytesIO()
    try:
        if isinstance(data, pl.DataFrame):
            data.write_parquet(stored, compression="lz4")
        else:
            pq.write_table(pa.table(data), stored, compression="lz4")
    except (pa.ArrowException, pl.exceptions.PolarsError, ValueError) as error:
        cause = "; ".join(map(str, error.args))
        raise InputError(
            f"Arrow cannot hold the table ({cause}). Column names must differ, and each column needs one plain type: "
            "astype(str) gives it one."
        ) from error
    return Source("table.parquet", stored.getvalue())
