"""Values as the page shows them: invisible characters made visible, and the part that changed marked."""

import re

from markupsafe import Markup, escape
from rapidfuzz.distance import Indel, Prefix

_LONGEST = 90
_CONTEXT = 25  # characters kept before the first change in a long value
_SIGNS = {" ": "·", "\t": "→", "\n": "↵", "\r": "↵"}


def visible(text: str, spaces: bool = False, most: int = _LONGEST) -> str:
    """Spaces are shown as dots where they are odd, or everywhere with `spaces`."""
    odd = r"\s" if spaces else r"^\s+|\s+$|\s{2,}|[^\S ]"
    text = text if len(text) <= most else text[: most - 1] + "…"
    shown = re.sub(odd, lambda run: "".join(_SIGNS.get(char, "␣") for char in run[0]), text)
    return "".join(char if char.isprintable() else "▯" for char in shown)


def difference(old: str | None, new: str | None) -> tuple[Markup, Markup]:
    """Both values as HTML, with what one has and the other lacks in a `mark`."""
    old, new = old or "", new or ""
    if (start := Prefix.similarity(old, new) - _CONTEXT) > 0 and max(len(old), len(new)) > _LONGEST:
        old, new = "…" + old[start:], "…" + new[start:]
    old, new = (text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…" for text in (old, new))
    if Indel.normalized_similarity(old, new) < 0.6:  # marks on two unlike values are only noise
        return escape(visible(old)), escape(visible(new))
    sides = Markup(), Markup()
    for tag, old_start, old_end, new_start, new_end in Indel.opcodes(old, new).as_list():
        before, after = (_piece(text, tag != "equal") for text in (old[old_start:old_end], new[new_start:new_end]))
        sides = sides[0] + before, sides[1] + after
    return sides


def _piece(text: str, changed: bool) -> Markup:
    if changed and text:
        return Markup("<mark>{}</mark>").format(visible(text, spaces=True))
    return escape(visible(f"|{text}|", most=2 * _LONGEST)[1:-1])  # the bars keep its edges from passing for odd
