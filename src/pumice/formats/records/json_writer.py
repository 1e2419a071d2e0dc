"""Writing JSON Lines."""

from collections.abc import Collection, Iterable
from typing import BinaryIO

import polars as pl

from pumice.formats.records.keyed import JSON_LITERAL
from pumice.model.table import column
from pumice.values.cells import as_json


def write_json_lines(
    blocks: Iterable[pl.DataFrame], types: dict[str, pl.DataType], file: BinaryIO, bare: Collection[str] = ()
) -> None:
    """An object a row. Text is a string, unless its column is `bare`: it came from JSON's numbers and arrays."""
    keys = pl.DataFrame({"name": list(types)}).select(as_json(pl.col("name"), pl.String())).to_series()
    pieces: list[pl.Expr] = []
    for key, (name, dtype) in zip(keys, types.items(), strict=True):
        value = as_json(cells := column(name), dtype)
        if name in bare:
            as_written = cells.str.contains(rf"(?s)^(?:{JSON_LITERAL}|\[.*\]|\{{\s*\}})$")
            value = pl.when(as_written).then(cells.str.replace_all(r"\s*[\r\n]\s*", " ")).otherwise(value)
        pieces += [pl.lit(("," if pieces else "{") + key + ":"), value.fill_null("null")]
    for block in filter(len, blocks):
        block.select(pl.concat_str(*pieces, pl.lit("}"))).write_csv(file, include_header=False, quote_style="never")
