"""Working out from its first lines how a delimited file is written, and where its table starts."""

import re
from collections import Counter
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import accumulate, islice

import polars as pl

from pumice.formats.dialect import LINE_END, Dialect
from pumice.formats.table_finder import count_header_rows, count_titles, is_data, reach
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions

_SEPARATORS = ",;\t|^~\x01\x1f"
_HEAD_LINES = 200
_HEAD_CHARACTERS = 1 << 18


@dataclass(frozen=True)
class Grid:
    """Text from the start or end of a file, as records and cells."""

    text: str
    dialect: Dialect

    @cached_property
    def _parsed(self) -> pl.DataFrame:
        record = pl.col("record")
        return (
            self.dialect.records(self.text)
            .to_frame()
            .with_columns(
                cells=self.dialect.cells(record),
                blank=self.dialect.is_blank(record),
                lines=record.str.count_matches(LINE_END),
            )
        )

    @cached_property
    def records(self) -> list[str]:
        return self._parsed["record"].to_list()

    @cached_property
    def rows(self) -> list[list[str]]:
        return self._parsed["cells"].to_list()

    @cached_property
    def filled(self) -> list[int]:
        """The positions of the records that are not blank."""
        return (~self._parsed["blank"]).arg_true().to_list()

    @cached_property
    def lines_before(self) -> list[int]:
        return [0, *accumulate(self._parsed["lines"])]

    @cached_property
    def width(self) -> int:
        """The usual number of cells in a record."""
        widths = Counter(len(self.rows[at]) for at in self.filled[len(self.filled) // 3 :])
        return max(widths, key=lambda width: (widths[width], width), default=0)


@dataclass(frozen=True)
class Head:
    options: ReadOptions  # all settled but the footer
    header: list[list[str]]
    width: int
    length: int  # characters before the first row
    lines: int  # lines before the first row


def sniff(text: str, given: ReadOptions, name: str) -> Head:
    """Settle what `given` leaves open, from the first block of a file."""
    mark = int(text.startswith("\ufeff"))
    start = mark + _after_lines(text[mark:], given.skip_lines or 0)
    skipped = given.skip_lines or 0
    if hint := re.match(rf'"?sep=(.)"?(?:{LINE_END})', text[mark : mark + 12], re.IGNORECASE):
        given = given.over(ReadOptions.given(separator=hint[1]))
        if given.skip_lines is None:
            start, skipped = mark + hint.end(), 1
    sample = _sample(text, start)
    dialect = _dialect(sample, given, name)
    grid = Grid(sample, dialect)
    titles = count_titles(grid.rows) if given.skip_lines is None else 0
    titles = titles if grid.filled and grid.filled[0] < titles else 0  # empty lines alone are no title
    table = [at for at in grid.filled if at >= titles]
    if not table:
        raise InputError(f"{name} has no header and no rows{' below the skipped lines' if skipped else ''}.")
    header_rows = count_header_rows([grid.rows[at] for at in table]) if given.header_rows is None else given.header_rows
    header = table[:header_rows]
    first_row = header[-1] + 1 if header else table[0]
    lines_above = skipped + grid.lines_before[titles]
    options = ReadOptions.given(**asdict(dialect), skip_lines=lines_above, header_rows=header_rows)
    return Head(
        given.over(options),
        [grid.rows[at] for at in header],
        max(len(grid.rows[at]) for at in header or table[:1]),
        start + sum(map(len, grid.records[:first_row])),
        skipped + grid.lines_before[first_row],
    )


def _after_lines(text: str, lines: int) -> int:
    ends = [0, *(match.end() for match in islice(re.finditer(LINE_END, text), lines))]
    return ends[lines] if lines < len(ends) else len(text)


def _sample(text: str, start: int) -> str:
    """Whole lines: enough to see a pattern, and fewer of them when they are long."""
    text = text[start:]
    ends = [match.end() for match in islice(re.finditer(LINE_END, text), _HEAD_LINES)]
    cut = next((end for end in ends[9:] if end > _HEAD_CHARACTERS), ends[-1] if len(ends) == _HEAD_LINES else None)
    return text[:cut]


def _dialect(sample: str, given: ReadOptions, name: str) -> Dialect:
    separators = [given.separator] if given.separator else _allowed_separators(sample, given, name)
    found = ReadOptions(separator=separators[0])
    edge = "(?:^|$|[" + re.escape("".join(separators)) + "\r])"
    odd_quoting = re.search(rf"{edge}'[^'\n]*'{edge}", sample, re.M) and '"' not in sample
    odd_escapes = re.search(rf'\\"(?!{edge}|")', sample, re.M)
    if len(separators) > 1 or odd_quoting or odd_escapes:
        from clevercsv.detect import Detector

        # CleverCSV raises at a NUL.
        if choice := Detector().detect(sample[:_HEAD_CHARACTERS].replace("\0", "?"), delimiters=separators):
            found = ReadOptions(
                separator=choice.delimiter or separators[0],
                quote="'" if odd_quoting and choice.quotechar == "'" else '"',
                escape="\\" if odd_escapes and choice.escapechar == "\\" else "",
            )
    settled = given.over(found)
    return Dialect.of(settled.over(ReadOptions(padded=_is_padded(Grid(sample, Dialect.of(settled))))))


def _allowed_separators(sample: str, given: ReadOptions, name: str) -> list[str]:
    """Those that split the rows, and the earliest line too. A file that none splits has one column."""
    grids = {
        separator: Grid(sample, Dialect.of(ReadOptions(separator=separator).over(given)))
        for separator in _SEPARATORS
        if separator in sample
    }
    starts = {
        separator: next(grid.lines_before[at] for at in grid.filled if len(grid.rows[at]) > 1 + (grid.width > 3))
        for separator, grid in grids.items()
        if _splits(grid, name)
    }
    if not starts:
        return [next((separator for separator in _SEPARATORS if separator not in sample), ",")]
    tables = {separator: grids[separator].lines_before[count_titles(grids[separator].rows)] for separator in starts}
    # A title may hold a comma by chance, so a separator counts from the header that it would give.
    earliest = min(max(starts[separator], tables[separator]) for separator in starts)
    return [separator for separator in starts if max(starts[separator], tables[separator]) == earliest]


def _splits(grid: Grid, name: str) -> bool:
    """Whether the separator makes a table, and is not just punctuation in a table of one column."""
    if not grid.filled:
        return False
    first = grid.filled[0]
    if len(grid.rows[first]) > 1:
        return grid.width > 1 or len(grid.filled) < 4
    if grid.width < 2 or sum(len(grid.rows[at]) > 1 for at in grid.filled) < 2:
        return False
    start = next(at for at in grid.filled if len(grid.rows[at]) > 1)
    if start > first + 1 and start - 1 not in grid.filled:
        return True  # an empty line sets the title apart
    header = grid.rows[count_titles(grid.rows)]
    spaced = any(cell.startswith(" ") for cell in grid.rows[start][1:])
    if reach(header) > 1 and not any(map(is_data, header)) and not spaced:
        return True
    if spaced or grid.width == 2 or grid.dialect.separator != ",":
        return False  # Smith, Ann or 1,50
    raise InputError(
        f"Line {grid.lines_before[first] + 1} of {name} has one cell, and the lines below have {grid.width}. "
        f"If it is a title, give --skip-lines {grid.lines_before[start]}. If there is one column, give --separator tab."
    )


def _is_padded(grid: Grid) -> bool:
    later = [field for record in _fields(grid) if len(record) == grid.width for field in record[1:] if field]
    return bool(later) and grid.dialect.separator != " " and all(field.startswith(" ") for field in later)


def _fields(grid: Grid) -> list[list[str]]:
    if grid.dialect.separator + " " not in grid.text:
        return []
    fields = grid.dialect.fields(grid.dialect.body(pl.col("record")))
    return pl.DataFrame({"record": grid.records}).select(fields).to_series().to_list()
