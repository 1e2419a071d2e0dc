"""Which columns of two tables say the same thing."""

from collections.abc import Sequence

import polars as pl

from pumice.matching.fields import match_fields
from pumice.matching.records.kinds import chosen_kinds
from pumice.matching.tokens import plain_text, words_of
from pumice.model.phrases import listed
from pumice.model.table import cells_of, column, unused

_ALIGNING_ROWS = 5000
_SHARED = 0.1  # of a column's words, for another to be a part of it


def aligned(
    ours: pl.DataFrame, theirs: pl.DataFrame, notes: list[str]
) -> tuple[pl.DataFrame, pl.DataFrame, dict[str, str]]:
    """Columns of one name go together, and the rest as their names and values suggest.

    Those whose words are parts of one of the other table's, as a first and a last name, are joined into a new one.
    """
    own, other = (list(chosen_kinds(each, (), {}, notes)) for each in (ours, theirs))
    pairs = {name: name for name in own if name in other}
    for is_left_whole in True, False:
        wholes, parts = (ours, theirs) if is_left_whole else (theirs, ours)
        free = [[n for n in own if n not in pairs], [n for n in other if n not in pairs.values()]]
        for name in free[not is_left_whole]:
            if len(found := _parts_of(cells_of(wholes, name), parts, free[is_left_whole])) > 1:
                joined = unused(" + ".join(found), parts.columns)
                cells = pl.concat_str(map(column, found), separator=" ", ignore_nulls=True).replace("", None)
                parts = parts.with_columns(cells.alias(joined))
                pairs |= {name: joined} if is_left_whole else {joined: name}
                for names in free[is_left_whole], other if is_left_whole else own:
                    names[:] = [each for each in names if each not in found]
        ours, theirs = (wholes, parts) if is_left_whole else (parts, wholes)
    rest = [
        pl.DataFrame({n: rows[n].head(_ALIGNING_ROWS) for n in names if n not in taken})
        for rows, names, taken in ((ours, own, pairs), (theirs, other, pairs.values()))
    ]
    for each in match_fields(rest[0], rest[1]) if all(part.width for part in rest) else ():
        if each.log and each.decision != "none" and each.log not in pairs.values():
            pairs[each.report] = each.log
    if lone := [*(n for n in own if n not in pairs), *(n for n in other if n not in pairs.values())]:
        notes.append(f"Not compared, for want of a partner: {listed(lone)}. To pair columns, give --columns a=b.")
    return ours, theirs, pairs


def _parts_of(whole: pl.Series, rows: pl.DataFrame, names: Sequence[str]) -> list[str]:
    """The shorter columns that each have a good share of its words."""
    words = words_of(plain_text(whole.head(_ALIGNING_ROWS)))
    length, found = words.height / max(words["row"].n_unique(), 1), []
    for name in names:
        own = words_of(plain_text(cells_of(rows, name).head(_ALIGNING_ROWS)))
        is_shorter = own.height / max(own["row"].n_unique(), 1) < length - 0.5
        found += [name] * (is_shorter and words["token"].is_in(own["token"].implode()).sum() > _SHARED * words.height)
    return found
