"""A word that has slid into the next cell of its row, and left its own empty."""

from collections.abc import Iterator
from itertools import pairwise

import polars as pl

from pumice.model.table import ROW, column
from pumice.repair.evidence import evidence, quoted, sentence
from pumice.repair.scene import Scene

_JOINT = r"[,;]?\s+"
_MOST_WORDS = 3


def slid_words(scene: Scene) -> Iterator[tuple[str, pl.DataFrame]]:
    for first, second in pairwise(scene.view.columns):
        for full, emptied in (first, second), (second, first):
            profile = scene.profile.columns[emptied]
            if 0 < 2 * profile.missing < profile.rows:
                yield from _slides(scene, full, emptied, at_end=full == first)


def _slides(scene: Scene, full: str, emptied: str, at_end: bool) -> Iterator[tuple[str, pl.DataFrame]]:
    both = scene.view.frame.select(ROW, value=column(full), other=column(emptied))
    known = {"word": emptied, "rest": full}
    is_known = {
        role: pl.col(role).is_in(scene.view.columns[name].counts["value"].implode()) for role, name in known.items()
    }

    def split(rows: pl.DataFrame) -> pl.DataFrame:
        """At the longest run of words that the other column has as a value."""
        rest = r"(?P<rest>.*?\S)" if at_end else r"(?P<rest>\S.*)"
        words = (r"(?P<word>\S+?" + r" \S+?" * count + ")" for count in reversed(range(_MOST_WORDS)))
        patterns = (f"^{rest}{_JOINT}{word}$" if at_end else f"^{word}{_JOINT}{rest}$" for word in words)
        parts = (rows.with_columns(parts=pl.col("value").str.extract_groups(each)).unnest("parts") for each in patterns)
        return pl.concat(parts).filter(is_known["word"]).unique(ROW, keep="first", maintain_order=True)

    cells = scene.engine.map(both.filter(pl.col("other").is_null()), split)
    if cells.is_empty():
        return
    # In the rows where both are filled, such an ending is only chance.
    usual = scene.view.sample.select(ROW, value=column(full), other=column(emptied)).drop_nulls().head(2000)
    expected = (split(usual).height + 0.5) / (usual.height + 1) * scene.profile.columns[emptied].missing
    if (confidence := min(1 - expected / cells.height, 0.97)) < 0.6:
        return
    sureness = pl.when(is_known["rest"] | (cells.height >= 5)).then(confidence).otherwise(0.7 * confidence)
    reason = sentence(quoted(pl.col("word")), f" has slid from {emptied} into {full}")
    for role, name in known.items():
        yield name, evidence(cells, kind="slide", reason=reason, suggestion=pl.col(role), confidence=sureness)
