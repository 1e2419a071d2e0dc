"""Patterns from examples of a split, by the structure of each part, as in Potter's Wheel."""

import math
import re

from pumice.model.errors import InputError
from pumice.values.domains import escaped
from pumice.values.structure import best_structure

ANY = "(?s:.+?)"


def patterns_for(examples: list[list[str]]) -> list[str]:
    """Patterns that split values as the examples are: the strictest first.

    Each later one lets the least specific parts be any text, so that the most specific are found first.
    """
    cut = [_pieces(whole.strip(), [part.strip() for part in parts]) for whole, *parts in examples]
    pieces, structures, bits = list[str](), dict[int, str](), dict[str, float]()
    for at, texts in enumerate(zip(*cut, strict=True)):
        filled = [text for text in texts if text]
        if at % 2 == 0 and len({text.strip() for text in texts}) == 1:
            gap = texts[0].strip()
            pieces.append(rf"\s*{escaped(gap)}\s*" if gap else r"\s+" if all(texts) else r"\s*")
            continue
        structure = best_structure(dict.fromkeys(filled, 1), filled, general=True)
        pattern = structure.pattern
        if pattern == "[0-9]+" and not any("." in whole or "," in whole for whole, *_ in examples):
            pattern += "(?:[.,][0-9]+)*"
        pieces.append(pattern if len(filled) == len(texts) else f"(?:{pattern})?")
        if at % 2:  # parts of one structure are equally specific
            structures[at], own = pattern, max(part.bits for part in structure.parts) * max(map(len, texts))
            bits[pattern] = max(own, bits.get(pattern, 0))
    patterns, openness = [], {at: bits[pattern] for at, pattern in structures.items()}
    for level in math.inf, *sorted(set(openness.values()), reverse=True):
        loose = {at for at, bits in openness.items() if bits >= level}
        if any(at + 2 in loose and pieces[at + 1] == r"\s*" for at in loose):  # nothing would tell the two apart
            break
        spelled = (f"({ANY if at in loose else piece})" if at % 2 else piece for at, piece in enumerate(pieces))
        patterns.append(f"^{''.join(spelled)}$")
    return list(dict.fromkeys(patterns))


def _pieces(whole: str, parts: list[str]) -> list[str]:
    """The text before the first part, that part, the text before the next, and so on."""
    pieces, rest = list[str](), whole
    for part in parts:
        if not part or part not in rest:
            raise InputError(f"In the example {whole!r}, the part {part!r} is empty, missing or out of order.")
        whole_word = re.search(rf"(?<!\w){re.escape(part)}(?!\w)", rest)
        at = 0 if rest.startswith(part) else whole_word.start() if whole_word else rest.index(part)
        pieces, rest = [*pieces, rest[:at], part], rest[at + len(part) :]
    return [*pieces, rest]
