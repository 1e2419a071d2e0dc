"""Finding the table inside a grid of text: the titles above it, its header, and the totals and notes below it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from statistics import median_high

import polars as pl

from pumice.model.table import ROW
from pumice.values.dates import possible_formats
from pumice.values.missing import may_mean_missing

Cells = Sequence[str]

_MOST_TITLE_ROWS = 40
_DATA = re.compile(
    r"[-+−(]?[$€£¥]? ?\.?\d[\d\s.,'’]*(e[-+]?\d+)?\)? ?[%$€£]?|[^@\s]+@[^@\s]+\.\w+|\w+://\S+|true|false", re.I
)
_BASE_UNIT = (
    r"(?:[kMGmcdµμunp]?(?:m|g|s|l|L|W|Wh|V|A|Hz|Pa|J|N|B|mol|bar|t)|min|h|hrs?|d|days|years|ft|in|lbs?|oz|pcs|pp[mb])"
)
_UNIT = re.compile(
    rf"[(\[].{{1,20}}[)\]]|[%‰$€£¥#]|°[CF]?|EUR|USD|GBP|units|{_BASE_UNIT}[23²³]?(?:/{_BASE_UNIT}[23²³]?)?"
)
_YEAR = re.compile(r"(19|20)\d\d")
_TOTAL = re.compile(
    r"(grand |overall )?(totals?|sum|summe|gesamt|totaal|totale|total général|итого|合計|合计)\s*:?", re.IGNORECASE
)


def is_data(cell: str) -> bool:
    """Whether a cell holds what no one calls a column: a number, a date, an address."""
    cell = cell.strip()
    return len(cell) < 200 and bool(_DATA.fullmatch(cell) or possible_formats(cell))


def reach(row: Cells) -> int:
    """The number of cells up to the last that is filled."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell.strip()), 0)


def _data_columns(rows: Sequence[Cells]) -> set[int]:
    columns = ([cell for cell in cells if cell.strip()] for cells in zip_longest(*rows[:20], fillvalue=""))
    return {at for at, cells in enumerate(columns) if 2 * sum(map(is_data, cells)) > len(cells)}


def _stands_out(row: Cells, below: Sequence[Cells]) -> bool:
    """Words above numbers: the sure sign of a header."""
    above_data = [row[at] for at in _data_columns(below) if at < len(row) and row[at].strip()]
    words = [cell for cell in above_data if not is_data(cell)]
    return 2 * len(words) >= len(above_data) > 0 and not may_mean_missing(pl.Series(words, dtype=pl.String)).all()


def _is_series(row: Cells, below: Sequence[Cells]) -> bool:
    """Columns named for years, dates or even steps, above values of another kind."""
    places = [at for at, cell in enumerate(row) if is_data(cell)]
    labels = [row[at].strip() for at in places]
    if len(labels) < 2 or len(set(labels)) < len(labels):
        return False
    under = [other[at].strip() for other in below[:5] for at in places if at < len(other)]
    for kind in _YEAR.fullmatch, possible_formats:
        if all(map(kind, labels)):
            return not (under and all(map(kind, under)))
    whole = all(label.isdecimal() and len(label) < 9 for label in labels)
    return whole and (len(labels) > 2 or labels[0] == "0") and len({int(b) - int(a) for a, b in pairwise(labels)}) == 1


def count_titles(rows: Sequence[Cells]) -> int:
    """How many rows stand above the table. Empty rows are among `rows`, since they set titles apart."""
    filled = [at for at, row in enumerate(rows) if reach(row)]
    if not filled:
        return 0
    width = median_high([reach(rows[at]) for at in filled[len(filled) // 2 :]])
    for count, at in enumerate(filled[:_MOST_TITLE_ROWS]):
        row, above, below = rows[at], [rows[title] for title in filled[:count]], [rows[n] for n in filled[count + 1 :]]
        if reach(row) < width or (any(map(is_data, row)) and not _is_series(row, below)):
            continue
        # "# id,name" is a header, unless a surer one follows.
        if _is_comment(row) and not (reach(row) == width and below and not _stands_out(below[0], below[1:])):
            continue
        apart, evident = at > 0 and not reach(rows[at - 1]), _stands_out(row, below)
        if all(_is_title(title, reach(row), apart, evident) for title in above):
            return at
    # No sure header: pass over only what cannot be one.
    slight = (at for at in filled if not (_is_comment(rows[at]) or (reach(rows[at]) == 1 and width > 2)))
    return next(slight, filled[0])


def _is_comment(row: Cells) -> bool:
    return bool(re.match(r"#+ \S|#{2}|```", row[0])) and not row[0].startswith("# of ")


def _is_title(row: Cells, width: int, apart: bool, evident: bool) -> bool:
    if _is_comment(row) or reach(row) == 1 < width:
        return True
    if reach(row) < width:
        return apart or evident
    return apart and evident and width <= 2  # "Exported, 3 May" above a table of two columns


def count_header_rows(rows: Sequence[Cells]) -> int:
    """0 if the first row is data; 2 if a row of units or of finer names follows it; else 1."""
    first, *body = rows
    if not body:
        return 1
    if not _is_series(first, body) and not _stands_out(first, body):
        alike = [at for at in _data_columns(body) if at < len(first) and is_data(first[at])]
        recurs = any(cell.strip() and cell in column for cell, *column in zip(*rows, strict=False))
        lone_year = len(alike) == 1 and _YEAR.fullmatch(first[alike[0]]) and len(first) > 1
        if alike and (recurs or not lone_year):
            return 0
    second, *rest = body
    if len(rest) < 2 or any(map(is_data, second)) or not _stands_out(second, rest):
        return 1
    if _complete(first):
        return 2 if all(_UNIT.fullmatch(cell.strip()) for cell in second if cell.strip()) else 1
    spans = any(
        left.strip() and right.strip() in ("", left.strip()) for left, right in pairwise(first[: reach(second)])
    )
    return 2 if spans and _complete(_stacked([first[: len(second)], second], len(second))) else 1


def _complete(row: Cells) -> bool:
    names = [cell.strip() for cell in row[: reach(row)]]
    return all(names) and len(set(names)) == len(names)


def count_footer_rows(rows: Sequence[Cells], width: int) -> int:
    """How many of a table's last rows are totals or notes. Empty rows are among `rows`, and are not counted."""
    filled = [at for at, row in enumerate(rows) if reach(row)]
    kept = len(filled)
    while kept > 1 and reach(rows[filled[kept - 1]]) == 1 < width and len(filled) - kept < _MOST_TITLE_ROWS:
        kept -= 1
    # Lone cells are notes only from an empty row or a comment on; before that they are short rows.
    while kept < len(filled) and reach(rows[filled[kept] - 1]) and not _is_comment(rows[filled[kept]]):
        kept += 1
    if kept > 2 and _is_total(rows[filled[kept - 1]], [rows[at] for at in filled[: kept - 1]]):
        kept -= 1
    return len(filled) - kept


def _is_total(row: Cells, above: Sequence[Cells]) -> bool:
    """The word, and numbers that exceed those above them: Total is also a company."""
    words = [cell.strip() for cell in row if cell.strip() and not is_data(cell)]
    if len(words) != 1 or not _TOTAL.fullmatch(words[0]) or any(words[0] in other for other in above):
        return False

    def size(cell: str) -> int:
        return int(re.sub(r"[.,]\d\d?$|\D", "", cell.strip())[:30] or 0)

    def tops(at: int) -> bool:
        column = [other[at] for other in above if at < len(other) and is_data(other[at])]
        return any("-" in cell for cell in column) or size(row[at]) >= max(map(size, column), default=0)

    return any(tops(at) for at, cell in enumerate(row) if is_data(cell))


def column_names(header: Sequence[Cells], width: int) -> list[str]:
    """Distinct names for `width` columns.

    >>> column_names([["score", "", " score"]], 4)
    ['score', 'column_2', 'score_2', 'column_4']
    >>> column_names([["", "2023", "", "2024", ""], ["shop", "in", "out", "in", "out"]], 5)
    ['shop', '2023 in', '2023 out', '2024 in', '2024 out']
    """
    rows = [[cell.strip() for cell in row[:width]] + [""] * (width - len(row)) for row in header]
    widest = max(map(reach, rows), default=0)
    given = next((row for row in rows if _complete(row) and reach(row) == widest), None) or _stacked(rows, width)
    names, taken, repeats = [], {*given, ROW}, Counter({ROW: 1})
    for position, cell in enumerate(given, 1):
        name = stem = cell or f"column_{position}"
        if repeats[stem] or (not cell and stem in taken):
            repeats[stem] = max(repeats[stem], 1)
            while name in taken:
                repeats[stem] += 1
                name = f"{stem}_{repeats[stem]}"
        repeats[name] += 1
        taken.add(name)
        names.append(name)
    return names


def _stacked(rows: Sequence[Cells], width: int) -> list[str]:
    """Each name under the names of its groups. A group runs on to the right, as a merged cell does."""
    names = list(rows[-1]) if rows else [""] * width
    for row in reversed(rows[:-1]):
        group = ""
        for at, cell in enumerate(row):
            group = cell or (group if names[at] else "")
            names[at] = f"{group} {names[at]}".strip()
    return names
