"""What a file of text has besides cells: a template for each row, what stands between rows, and odd rows whole."""

from collections import defaultdict
from typing import BinaryIO

import numpy as np
import polars as pl

from pumice.formats.reader import GAP, PLAIN, RAW
from pumice.model.table import ROW
from pumice.redundancy.templates import Derive, Template, plain, render

TEMPLATE = ROW + "template"
SCHEMA = pl.Schema({TEMPLATE: pl.Int32(), GAP: pl.String(), RAW: pl.String()})
_ROUNDS = 24
_MOST_TEMPLATES = 20_000
_OPEN, _VERBATIM = -1, -2  # in place of a row's template: none yet, and none even from the row itself


class Skeleton:
    def __init__(self) -> None:
        self.numbers: dict[Template, int] = {}
        self._uses: dict[int, dict[int, int]] = defaultdict(dict)  # by which cells are filled: each template's rows

    @property
    def templates(self) -> list[Template]:
        return list(self.numbers)

    def of(self, block: pl.DataFrame, cells: pl.DataFrame, derive: Derive, by_gaps: bool) -> pl.DataFrame:
        """SCHEMA for a block that has its text. With `by_gaps`, how a row is written depends on its empty cells."""
        if PLAIN in block.columns:
            number = self.numbers.setdefault(plain(cells.columns, block[PLAIN][0]), len(self.numbers))
            numbers = pl.Series(TEMPLATE, np.full(block.height, number, np.int32))
            return pl.DataFrame([numbers, block[GAP], pl.Series(RAW, dtype=pl.String).clear(block.height)])
        raw, found = block[RAW], np.full(block.height, _OPEN)
        kinds = (
            cells.select(pl.all().is_null()).hash_rows().to_numpy() if by_gaps else np.zeros(block.height, np.uint64)
        )
        names = hash(tuple(cells.columns)) * by_gaps
        left, tried = np.arange(block.height), defaultdict[int, set[int]](set)
        for turn in range(_ROUNDS):
            distinct, first, groups = np.unique(kinds[left], return_index=True, return_inverse=True)
            choices = np.full(len(distinct), -1)
            for at in np.argsort(first).tolist():
                uses, seen, row = self._uses[kind := int(distinct[at]) ^ names], tried[kind], int(left[first[at]])
                known = [number for number, rows in uses.items() if rows > 1 and number not in seen]
                if known and turn < _ROUNDS // 2:
                    choices[at] = max(known, key=uses.__getitem__)
                elif len(self.numbers) < _MOST_TEMPLATES:
                    template = derive(raw[row], cells.row(row, named=True))
                    choices[at] = self.numbers.setdefault(template, len(self.numbers))
                    found[row] = _VERBATIM
                seen.add(choices[at])
            rows, chosen = left[choices[groups] >= 0], choices[groups][choices[groups] >= 0]
            fits = (render(self.templates, chosen, cells[rows]) == raw.gather(rows)).to_numpy().astype(bool)
            found[rows[fits]] = chosen[fits]
            counts = np.bincount(groups[found[left] >= 0], minlength=len(distinct))
            for at in np.flatnonzero(counts).tolist():
                uses = self._uses[int(distinct[at]) ^ names]
                uses[int(choices[at])] = uses.get(int(choices[at]), 0) + int(counts[at])
            if not len(left := left[found[left] == _OPEN]) or not len(rows):
                break
        numbers = pl.Series(TEMPLATE, found, pl.Int32)
        return pl.DataFrame([numbers.set(numbers < 0, None), block[GAP], raw.set(numbers >= 0, None)])


def write_text(templates: list[Template], skeleton: pl.DataFrame, cells: pl.DataFrame, file: BinaryIO) -> None:
    """The rows as they were written, in UTF-8."""
    numbers, gaps = skeleton[TEMPLATE], skeleton[GAP]
    if not numbers.has_nulls() and numbers.min() == numbers.max() and not gaps.slice(1).count():
        template = templates[numbers[0]]
        names, separator = [name for name, _ in template.slots], template.texts[1:2]
        if len(names) > 1 and len(separator[0]) == 1 and template == plain(names, separator[0] + template.texts[-1]):
            file.write((gaps[0] or "").encode())
            rows = pl.DataFrame([cells[name] for name in names])
            rows.write_csv(
                file,
                include_header=False,
                separator=separator[0],
                line_terminator=template.texts[-1],
                quote_style="never",
            )
            return
    rows_made = numbers.is_not_null().arg_true()
    text = skeleton[RAW].clone()
    if len(rows_made):
        made = render(
            templates, numbers.drop_nulls().to_numpy(), cells if len(rows_made) == len(numbers) else cells[rows_made]
        )
        text = text.scatter(rows_made, made) if len(rows_made) < len(numbers) else made
    (gaps.fill_null("") + text if gaps.count() else text).to_frame().write_csv(
        file, include_header=False, line_terminator="", quote_style="never"
    )
