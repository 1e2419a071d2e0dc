"""Active learning: the pairs that a user is asked about, in a file or one by one, and the answers."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
import polars as pl

from pumice.jobs.inputs import Location, read_back, whole_number
from pumice.jobs.matchable import Records, Scored
from pumice.jobs.outputs import Destination, file_at
from pumice.matching.records.scoring import NO_ANSWERS, Answers
from pumice.matching.tokens import plain_text
from pumice.model.errors import InputError
from pumice.model.phrases import counted
from pumice.model.source import Source
from pumice.model.table import cells_of, column, require_columns
from pumice.values.types import FALSE_WORDS, TRUE_WORDS

Reply = Literal["yes", "no", "skip", "quit"]
Prompt = Callable[[int, int, pl.DataFrame], Reply]  # from two row numbers and their explanation
_SIDES = "left", "right"
_ASKED = "left_row", "right_row", "match"
_YES, _NO, _OPEN = [*TRUE_WORDS, "1", "1.0"], [*FALSE_WORDS, "0", "0.0"], ["", "?"]
_ROUND = 5  # questions between two fits


@dataclass(frozen=True)
class Questions:
    file: Destination | None
    count: int
    prompt: Prompt | None

    @classmethod
    def of(cls, answers: Location | None, ask: int, prompt: Prompt | None) -> Self:
        if ask and not answers and not prompt:
            raise InputError("ask= needs answers=FILE to write its questions to, or a function as prompt=.")
        return cls(file_at(answers), ask, prompt)

    @property
    def written(self) -> Destination | None:
        return self.file if self.count else None

    def earlier(self, records: Records) -> Answers:
        if not (self.file and self.file.path) or (self.count and not self.file.path.exists()):
            return NO_ANSWERS
        return _answers_in(_read(self.file.path), self.file.name, records)

    def settle[Found](
        self, solve: Callable[[Answers], tuple[Found, Scored]], answers: Answers, source: Source, notes: list[str]
    ) -> tuple[Found, Scored, Answers]:
        """Solve, ask, and solve again with what was answered."""
        found, scored = solve(answers)
        if self.count and not self.prompt and self.file:
            new = scored.doubtful(self.count)
            _write(self.file, scored.records, answers, scored.left[new], scored.right[new], source)
            notes.append(f"For {counted(len(new), 'pair')} in {self.file}, type yes or no under match, and run again.")
            return found, scored, answers
        replies: dict[tuple[int, int], Reply] = {}
        while self.prompt and len(replies) < self.count and "quit" not in replies.values():
            new = scored.doubtful(_ROUND + len(replies))
            pairs = [pair for pair in zip(scored.left[new], scored.right[new], strict=True) if pair not in replies]
            for pair in pairs[: min(_ROUND, self.count - len(replies))]:
                one, other = map(int, scored.records.numbers(*pair))
                replies[pair] = reply = self.prompt(one, other, scored.explain(one, other))
                if reply == "quit":
                    break
                if reply != "skip":
                    answers = answers.followed_by(Answers(*(np.array([each]) for each in (*pair, reply == "yes"))))
                    if self.file:  # at once, so that no answer is lost
                        _write(self.file, scored.records, answers, *NO_ANSWERS[:2], source)
            if not pairs:
                break
            found, scored = solve(answers)
        return found, scored, answers


def _write(
    file: Destination, records: Records, answers: Answers, left: np.ndarray, right: np.ndarray, source: Source
) -> None:
    """The answers, then the open pairs, each with both rows' cells side by side."""
    said = pl.Series([*("yes" if each else "no" for each in answers.is_match), *[None] * len(left)], dtype=pl.String)
    ends = np.append(answers.left, left), np.append(answers.right, right)
    cells = {
        f"{name} ({side})": cells_of(records.text, name).gather(rows)
        for name in records.text.columns
        for side, rows in zip(_SIDES, ends, strict=True)
    }
    asked = dict(zip(_ASKED, (*np.array(records.numbers(*ends), np.int64), said), strict=True))
    rows = pl.DataFrame({**asked, **cells})
    if file.path and file.path.exists():  # the user's own columns stay, and so do the open rows that have any
        old = _read(file.path)
        old = old.select(
            *map(whole_number, _ASKED[:2]), *(column(name) for name in old.columns if name not in rows.columns)
        )
        noted = old.filter(pl.any_horizontal(False, *map(pl.Expr.is_not_null, map(column, old.columns[2:]))))
        noted = noted.unique(_ASKED[:2], keep="first", maintain_order=True)
        rows = rows.join(noted, _ASKED[:2], "full", coalesce=True, maintain_order="left_right")
    file.write_report(iter([rows]), source)


def _read(path: Path) -> pl.DataFrame:
    text = read_back(path)[1]
    text = text.rename(lambda name: plain if (plain := "_".join(name.lower().split())) in _ASKED else name)
    require_columns(_ASKED, text.columns, f"For {path.name}, --answers")
    return text


def _answers_in(text: pl.DataFrame, place: str, records: Records) -> Answers:
    said = text["match"].fill_null("").str.strip_chars().str.to_lowercase()
    numbers = text.select(map(whole_number, _ASKED[:2])).get_columns()
    ends = [each - 1 + side.start for each, side in zip(numbers, records.sides, strict=True)]
    is_sound = said.is_in([*_YES, *_NO]) & (ends[0] != ends[1])
    for each, side in zip(numbers, records.sides, strict=True):
        is_sound &= each.is_between(1, len(side))
    for row in (~is_sound.fill_null(False) & ~said.is_in(_OPEN)).arg_true().head(1):
        raise InputError(f"Row {row + 1:,} of {place} needs the numbers of two rows of the data, and yes or no.")
    is_given = ~said.is_in(_OPEN)
    left, right = (each.filter(is_given).cast(pl.Int32).to_numpy() for each in ends)
    _check_same_rows(text.filter(is_given), records, (left, right), place)
    pairs = pl.DataFrame(
        {"a": np.minimum(left, right), "b": np.maximum(left, right), "yes": said.filter(is_given).is_in(_YES)}
    ).unique(maintain_order=True)
    for a, b, _ in pairs.filter(pl.struct("a", "b").is_duplicated()).head(1).rows():
        raise InputError("{} says both yes and no of rows {} and {}. Keep one.".format(place, *records.numbers(a, b)))
    return Answers(*(cells.to_numpy() for cells in pairs))


def _check_same_rows(answered: pl.DataFrame, records: Records, ends: tuple[np.ndarray, ...], place: str) -> None:
    """Row numbers mean nothing in another file. Numbers and dates are not compared, since spreadsheets change them."""
    for side, rows in zip(_SIDES, ends, strict=True):
        lead = np.zeros(len(rows))
        for name in (each for each in records.text.columns if f"{each} ({side})" in answered.columns):
            then, now = plain_text(answered[f"{name} ({side})"]), plain_text(cells_of(records.text, name).gather(rows))
            has_words = now.str.contains(r"\p{L}{2}").fill_null(False) & then.is_not_null()
            lead += has_words.to_numpy() * np.where(then.eq_missing(now).to_numpy(), 1, -1)
        if (lead < 0).any():
            number = rows[np.argmax(lead < 0)] - records.sides[side == "right"].start + 1
            raise InputError(f"{place} was made for other data: row {number:,} is not as it shows. Use a new file.")
