"""`learn_transform`: from examples to a program that can be called, shown and saved.

The search sees a few examples. One that its program gets wrong joins them, as in counterexample-guided synthesis.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from pumice.engines.threads import in_threads
from pumice.model.errors import InputError, PumiceError
from pumice.synthesis import library, measures  # noqa: F401  (they register their operations)
from pumice.synthesis.program import DOUBT, Node, Row, in_words, value_of, values_of
from pumice.synthesis.search.conditions import best_program

_FIRST_EXAMPLES, _MOST_EXAMPLES = 4, 12  # in the search; the others check its result
_LONGEST = 2000  # characters of an example; the search tries many cuts of each


class NothingFits(PumiceError):
    """No program gives every example's output."""

    def __init__(self, example: int | None = None) -> None:
        super().__init__(
            "No transformation fits all the examples. Check them for slips, add one for each kind of row, "
            "or register a function of your own."
        )
        self.example = example  # the one that broke a program which fitted those before it


@dataclass(frozen=True)
class Transform:
    """Call it with a row's inputs. It gives None where it does not apply, or where equally good programs disagree."""

    program: Node
    inputs: int

    def __call__(self, *inputs: object) -> str | None:
        if len(inputs) != self.inputs:
            raise InputError(f"The examples had {self.inputs} inputs, and this call has {len(inputs)}.")
        value = value_of(self.program, _texts(inputs))
        return None if value is None or DOUBT in value else value

    def answers(self, *columns: pl.Series) -> pl.DataFrame:
        """For whole columns of text: each row's `value`, and whether it has none because of `doubt`."""
        inputs = [cells.cast(pl.String).fill_null("") for cells in columns]
        values = in_threads(lambda *parts: values_of(self.program, parts), *inputs)
        doubt = pl.col("value").str.contains(DOUBT, literal=True).fill_null(False)
        return values.to_frame("value").select(pl.when(~doubt).then("value"), doubt=doubt)

    def describe(self, names: Sequence[str] = ()) -> str:
        default = ["the input"] if self.inputs == 1 else [f"input {at + 1}" for at in range(self.inputs)]
        return in_words(self.program, names or default)

    def __repr__(self) -> str:
        return f"<Transform: {self.describe()}>"


def _texts(cells: Iterable[object]) -> tuple[str, ...]:
    return tuple("" if cell is None else str(cell) for cell in cells)


def learn_transform(examples: Iterable[tuple[object, object]]) -> Transform:
    """Learn from pairs of inputs and output. The inputs are one value, or a tuple of them.

    >>> learn_transform([("Ada Lovelace", "Lovelace, A."), ("Alan Turing", "Turing, A."), ("Mary Ross", "Ross, M.")])(
    ...     "Grace Hopper"
    ... )
    'Hopper, G.'
    """
    pairs = [
        (_texts(given if isinstance(given, tuple | list) else [given]), _texts([made])[0]) for given, made in examples
    ]
    if not pairs or len(widths := {len(row) for row, _ in pairs}) > 1 or 0 in widths:
        raise InputError("Give one example or more, each a pair of inputs and output, all with as many inputs.")
    if any(len(text) > _LONGEST for row, output in pairs for text in (*row, output)):
        raise InputError(f"An example is longer than {_LONGEST:,} characters. Choose shorter ones.")
    answers: dict[Row, str] = {}
    for row, output in pairs:
        if answers.setdefault(row, output) != output:
            raise InputError(f"Two examples give different outputs for {', '.join(map(repr, row))}. Correct one.")
    chosen, missed = list(answers)[:_FIRST_EXAMPLES], None
    while len(chosen) <= _MOST_EXAMPLES and (found := best_program(chosen, tuple(answers[row] for row in chosen))):
        transform = Transform(found.node, len(chosen[0]))
        given = transform.answers(*(pl.Series(cells, dtype=pl.String) for cells in zip(*answers, strict=True)))["value"]
        wrong = given.ne_missing(pl.Series(list(answers.values()), dtype=pl.String)).arg_true()
        if wrong.is_empty():
            return transform
        if (missed := list(answers)[wrong[0]]) in chosen:
            break
        chosen.append(missed)
    raise NothingFits(None if missed is None else [row for row, _ in pairs].index(missed))
