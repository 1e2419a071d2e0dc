"""Found rules as lines of text. There may be millions, so no line is made in Python."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

SCHEMA = pl.Schema({"rule": pl.String, "kind": pl.String, "support": pl.Int64, "confidence": pl.Float64})


@dataclass
class Listing:
    parts: list[pl.DataFrame] = field(default_factory=lambda: [SCHEMA.to_frame()])
    notes: list[str] = field(default_factory=list)

    def add(self, rules: pl.Series | Sequence[str], kind: str, **figures: pl.Series) -> None:
        self.parts.append(
            pl.DataFrame({"rule": pl.Series(rules, dtype=pl.String), **figures}).with_columns(kind=pl.lit(kind))
        )

    @property
    def frame(self) -> pl.DataFrame:
        return pl.concat(self.parts, how="diagonal_relaxed")


def spelled_sets(
    members: NDArray[Any], sizes: NDArray[Any], words: Sequence[str], joint: str, endings: pl.Series | None = None
) -> pl.Series:
    """Each set as its members' words and then its ending: the smaller sets first, then by their members."""
    starts, vocabulary = np.cumsum(sizes, dtype=np.int64) - sizes, pl.lit(pl.Series(words, dtype=pl.String))
    lines = [pl.Series("line", [], pl.String)]
    for size in np.flatnonzero(np.bincount(sizes)):
        chosen = np.flatnonzero(sizes == size)
        places = [str(at) for at in range(size)]
        frame = pl.DataFrame({**{name: members[starts[chosen] + int(name)] for name in places}, "set": chosen})
        text = pl.concat_str([vocabulary.gather(pl.col(name)) for name in places] or [pl.lit("")], separator=joint)
        ending = pl.lit("") if endings is None else pl.lit(endings).gather(pl.col("set"))
        lines.append(frame.sort(*places, "set").with_columns(line=text + ending)["line"])
    return pl.concat(lines)
