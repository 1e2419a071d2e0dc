"""The properties of fuzz/properties.py on a seeded few inputs, and what longer searches have found."""

import runpy
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pumice import InputError, Recipe
from pumice.rules.parsing import parse
from pumice.steps.wording import step_of

FUZZ = runpy.run_path(str(Path(__file__).parent.parent / "fuzz" / "properties.py"))


@st.composite
def damaged(draw, seeds):
    """A seed with stretches replaced by pieces of the others, or by any bytes."""
    data, pool = draw(st.sampled_from(seeds)).encode(), "".join(seeds).encode()
    pieces = st.builds(lambda at, size: pool[at : at + size], st.integers(0, len(pool)), st.integers(0, 9))
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(data)))
        data = data[:at] + draw(pieces | st.binary(max_size=2)) + data[at + draw(st.integers(0, 4)) :]
    return data


@pytest.mark.parametrize("name", FUZZ["PROPERTIES"])
@settings(max_examples=settings().max_examples // 2)
@given(st.data())
def test_damaged_text_is_refused_or_read_whole(name, data):
    FUZZ["PROPERTIES"][name](data.draw(damaged(FUZZ["SEEDS"][name])))


def step(text):
    return step_of(text, "Step 1")


ALIASES = "[&a [x, x]" + "".join(f", &{b} [*{a}, *{a}]" for a, b in zip("abcdefgh", "bcdefghi", strict=True)) + "]"
REFUSALS = {
    "a huge count": (parse, "unique a allow " + "9" * 5000, "allow takes"),
    "a huge exponent": (parse, "unique a allow 1e-" + "9" * 30 + "%", "allow takes"),
    "stray bytes": (step, "replace a b=\udce6", "not UTF-8"),
    "deep brackets": (step, "{a: " + "[" * 3000, "too deeply|not valid YAML"),
    "two lists of steps": (Recipe.from_yaml, "recipe: 1\nsteps: [{step: slim}]\nsteps: []", "twice at line 3"),
    "aliases for a name": (Recipe.from_yaml, f"recipe: 1\nsteps: [{{step: {ALIASES}}}]", "one name"),
    "aliases for a version": (Recipe.from_yaml, f"recipe: {ALIASES}", "not a recipe"),
}


@pytest.mark.parametrize(("read", "text", "cause"), REFUSALS.values(), ids=REFUSALS)
def test_what_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
