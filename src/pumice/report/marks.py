"""Values as the page shows them: invisible characters made visible, and the part that changed marked."""

import re

from markupsafe import Markup, escape
from rapidfuzz.distance import Indel, Prefix

from pumice.model.phrases import shortened

_LONGEST = 90  # characters
_SIGNS = {" ": "·", "\t": "→", "\n": "↵", "\r": "↵"}


def visible(text: str, spaces: bool = False, most: int = _LONGEST) -> str:
    """Spaces are shown as dots where they are odd, or everywhere with `spaces`."""
    odd = r"\s" if spaces else r"^\s+|\s+$|\s{2,}|[^\S ]"
    shown = re.sub(odd, lambda run: "".join(_SIGNS.get(char, "␣") for char in run[0]), shortened(text, most))
    return shown if shown.isprintable() else "".join(char if char.isprintable() else "▯" for char in shown)


def around_change(old: str, new: str, most: int) -> tuple[str, str]:
    """Long values cut to `most` characters, from a little before the place where they part."""
    if (start := Prefix.similarity(old, new) - most // 3) > 0 and max(len(old), len(new)) > most:
        old, new = "…" + old[start:], "…" + new[start:]
    return shortened(old, most), shortened(new, most)


def difference(old: str | None, new: str | None) -> tuple[Markup, Markup]:
    """Both values as HTML, with what one has and the other lacks in a `mark`."""
    old, new = around_change(old or "", new or "", _LONGEST)
    if Indel.normalized_similarity(old, new) < 0.6:  # marks on two unlike values are only noise
        return escape(visible(old)), escape(visible(new))
    edits = Indel.opcodes(old, new)
    before = (_piece(old[edit.src_start : edit.src_end], edit.tag != "equal") for edit in edits)
    after = (_piece(new[edit.dest_start : edit.dest_end], edit.tag != "equal") for edit in edits)
    return Markup().join(before), Markup().join(after)


def _piece(text: str, changed: bool) -> Markup:
    if changed and text:
        return Markup("<mark>%s</mark>") % visible(text, spaces=True)
    return escape(visible(f"|{text}|", most=2 * _LONGEST)[1:-1])  # the bars keep its edges from passing for odd
