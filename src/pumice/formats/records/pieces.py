"""Cutting text into records and what stands between them. Joined, the pieces are the text."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np
import polars as pl

from pumice.formats.dialect import LONGEST_RECORD
from pumice.formats.records.recognition import WRAPPER
from pumice.model.errors import InputError


def _check_length(rest: str | bytes, name: str) -> None:
    if len(rest) > LONGEST_RECORD:
        raise InputError(f"{name} has a record of over {LONGEST_RECORD:,} characters, which is the limit.")


def lines(blocks: Iterable[str], name: str) -> Iterator[pl.DataFrame]:
    """Each line as its `body`, its `end`, and its number, `line`."""
    rest, before, mark = "", 0, ""
    for block, following in pairwise(chain(blocks, [""])):
        mark = mark or (
            "\r" if "\r" in block[:-1] and "\n" not in block else "\n"
        )  # a lone CR ends lines only on old Macs
        text = rest + block
        pieces = pl.Series("whole", [text]).str.split(mark).explode()
        rest = pieces[-1] if following else ""
        _check_length(rest, name)
        pieces, whole = pieces.head(-1) if following else pieces, pl.col("whole")
        number = pl.int_range(before + 1, before + 1 + len(pieces))
        end = pl.when(bool(following) or number < before + len(pieces)).then(pl.lit(mark)).otherwise(pl.lit(""))
        if "\r" in text:
            whole, end = (
                whole.str.strip_suffix("\r"),
                pl.when(whole.str.ends_with("\r")).then("\r" + end).otherwise(end),
            )
        yield pieces.to_frame().with_columns(body=whole, end=end, line=number).drop("whole")
        before += len(pieces)


def json_objects(blocks: Iterable[str], name: str) -> Iterator[pl.DataFrame]:
    """The objects of a JSON array or stream, like lines. The brackets and commas after one are its `end`."""
    from pumice.formats.records.scanners import find_objects

    rest, before, wrapped = b"", 1, False
    for block, following in pairwise(chain(blocks, [""])):
        data = rest + block.encode()
        wrapped = wrapped or bool(re.match(rb"\s*" + WRAPPER.encode(), data))
        openers = [found.span() for found in re.finditer(rb"(?:^|\})\s*" + WRAPPER.encode(), data)] if wrapped else []
        spans, stop = find_objects(np.frombuffer(data, np.uint8), np.array(openers, np.int64).reshape(-1, 2), wrapped)
        cuts = [0, 0, *spans.ravel().tolist()]
        rest = data[cuts[-1] :]
        _check_length(rest, name)
        if not following:  # what is left is punctuation, then any record that is cut short or is no object
            cuts += [stop, len(data)]
        texts = pl.Series([data[start:end] for start, end in pairwise([*cuts, cuts[-1]])]).cast(pl.String)
        pieces = pl.DataFrame({"body": texts.gather_every(2), "end": texts.gather_every(2, 1)})
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True)).cast(pl.Int64)
        pieces = pieces.with_columns(line=breaks.cum_sum() - breaks + before)
        before += data.count(b"\n", 0, cuts[-1])
        last = pieces["body"][-1]
        if not following and last and (last[0] != "{" or re.search(r'\}\s*,?\s*\{\s*"|\}\s*\]\s*$', last)):
            raise InputError(
                f"{name} is not a list of JSON objects from line {pieces['line'][-1]:,} on. A table needs an object a "
                "row; if each line is one, give --format jsonl."
            )
        yield pieces
