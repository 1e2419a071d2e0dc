"""Substrings: one cut at a token or a position, or two, the second counted in what the first left."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from pumice.synthesis.operations import BLANKS, SIDES
from pumice.synthesis.search.pool import Piece, Pieces, Pool, Values
from pumice.synthesis.tokens import spans_of
from pumice.values.domains import escaped

type Tokens = list[tuple[str, float]]

# What each domain costs as a thing to take. As a place to cut at, it costs more.
_FORMATS: Tokens = [
    *((name, 0.15) for name in ("IP address", "e-mail address", "URL", "UUID", "MAC address", "decimal")),
    *((name, 0.25) for name in ("date", "time", "timestamp", "hashtag", "mention")),
]
CLASSES: Tokens = [
    ("word", 0.3),
    ("number", 0.3),
    ("digits", 0.35),
    ("version", 0.4),
    ("words", 0.55),
    ("identifier", 0.65),
    ("word in capitals", 0.55),
    ("letters", 0.7),
    ("letters and digits", 0.7),
    ("capitalised word", 0.85),
    ("capitals", 0.85),
    ("non-digits", 0.85),
    ("small letters", 1.0),
    ("capital", 1.0),
    ("digit", 1.0),
    ("letter", 1.0),
    ("part in brackets", 0.5),
    ("punctuation", 0.9),
]
DOMAINS = _FORMATS + CLASSES
# Which of a token's occurrences to cut at, with its cost.
_PLACES = [
    (1, 0.0),
    (-1, 0.12),
    (2, 0.25),
    (-2, 0.38),
    (3, 0.4),
    (-3, 0.55),
    *((n, 0.2 + 0.1 * n) for n in range(4, 16)),
]
_RUNS = re.compile(r"[^\W\d_]+|[0-9]+|[\W_]+")
_LITERALS = 60  # marks and words of a source to cut at
_LONGEST_KEY = 40  # characters of one
_REGIONS, _HALF_CUTS = 40, 50  # parts that are cut again: of any kind, and of those with one end right
_POSITION = 1.0  # counting characters is what people do last
_OPTIONAL = 0.1  # for a cut at a mark that some examples lack


def literals(texts: Sequence[str]) -> Tokens:
    """The marks and key words that several of the texts have, and any short marks, cheapest first."""
    seen: Counter[str] = Counter()
    for text in texts:
        runs = _RUNS.findall(text)
        found = ["".join(runs[at : at + size]) for size in (1, 2, 3) for at in range(len(runs))]
        marks = [run for run in runs if not run.isalnum()]
        found += [run[at : at + size] for run in marks for size in (1, 2, 3) for at in range(len(run))]
        found += [word + mark[:1] for word, mark in pairwise(runs)]
        found += [mark[-1:] + word for mark, word in pairwise(runs)]
        seen.update(dict.fromkeys(found, 1))
    common = [
        (text, count)
        for text, count in seen.items()
        if count > 1 or len(texts) == 1 or (not any(map(str.isalnum, text)) and len(text) < 3)
    ]
    priced = [("=" + text, _literal_cost(text), count) for text, count in common if len(text) <= _LONGEST_KEY]
    priced.sort(key=lambda entry: entry[1] + 0.5 * (entry[2] < len(texts)))
    return [(token, cost) for token, cost, _ in priced]


def _literal_cost(text: str) -> float:
    runs = _RUNS.findall(text)
    if not any(map(str.isalnum, runs)):
        return 0.35 if text == " " else 0.2 + 0.02 * len(text)
    is_key = re.fullmatch(r"[^\W\d_]{2,}\W*[=:]\W*", text) or re.fullmatch(r"\W*[^\W\d_]+>", text)
    return (0.15 if is_key else 0.3 + 0.06 * len(runs)) + 0.3 * any(map(str.isdigit, runs)) + 0.3 * (len(text) < 2)


def tokens_for(pool: Pool, source: Piece) -> Tokens:
    """Of the many words in a long text, only those that stand beside a part of the output are worth a try."""
    found = literals(source.values)
    if len(found) > _LITERALS:
        found = [entry for at, entry in enumerate(found) if at < _LITERALS // 2 or _is_beside(pool, source, entry[0])]
    widths = set.intersection(*({len(run) for run in re.findall(r"\b[0-9]+\b", text)} for text in source.values))
    sized = [(f"#{width}", 0.58 if width > 3 else 0.75) for width in sorted(widths)]
    present = [entry for entry in DOMAINS if any(spans_of(text, entry[0]) for text in source.values)]
    return present + sized + like_outputs(pool.outputs) + found[:_LITERALS]


def like_outputs(outputs: Values) -> Tokens:
    """Patterns for the codes that the outputs are made of, such as `PO[0-9]+`."""
    alike = defaultdict(list)
    for at, output in enumerate(outputs):
        for code in re.findall(r"[^\s,;|]+", output):
            runs = _RUNS.findall(code)
            classes = (
                "[0-9]+" if r.isdigit() else r"\p{Lu}+" if r.isupper() else r"\p{L}+" if r.isalpha() else escaped(r)
                for r in runs
            )
            alike[tuple(classes)].append((at, runs))
    found = []
    for kinds, codes in alike.items():
        if (
            len(kinds) > 1
            and "[0-9]+" in kinds
            and len({at for at, _ in codes}) == len(outputs) - outputs.count("") > 1
        ):
            columns = [set(column) for column in zip(*(runs for _, runs in codes), strict=True)]
            parts = [
                min(c) if len(c) == 1 and min(c).isalpha() else kind for kind, c in zip(kinds, columns, strict=True)
            ]
            found.append(("/" + "".join(parts), 0.15 if parts != list(kinds) else 0.56))
    return found


def _is_beside(pool: Pool, source: Piece, token: str) -> bool:
    def beside(text: str, output: str) -> bool:
        edges = (
            _RUNS.findall(side)[at : at + 1 or None]
            for start, end in spans_of(text, token)
            for side, at in ((text[end : end + _LONGEST_KEY], 0), (text[max(start - _LONGEST_KEY, 0) : start], -1))
        )
        return any(edge[0].casefold() in output for edge in edges if edge)

    return all(map(beside, source.values, pool.folded))


def cuts(
    source: Piece, tokens: Tokens, sides: Sequence[str], places: int
) -> Iterator[tuple[Values, float, tuple[str, ...]]]:
    """The values, cost and operation of each cut that applies to every example."""
    texts = source.values
    for token, token_cost in tokens:
        if not (first := spans_of(texts[0], token)):
            continue
        found = [first, *(spans_of(text, token) for text in texts[1:])]
        fewest, is_literal = min(map(len, found)), token[0] == "="
        for place, place_cost in _PLACES[:places]:
            if abs(place) > fewest:
                break
            starts, ends = zip(*(spans[place - (place > 0)] for spans in found), strict=True)
            for side in sides:
                if side != "match" or not is_literal:
                    usual = side in ("after", "before") if is_literal else side == "match"
                    cost = token_cost + place_cost + (0 if usual else 0.25) + 0.2 * (side != "match")
                    yield tuple(map(SIDES[side], texts, starts, ends)), cost, (side, token, str(place))


def parts_of(source: Piece, tokens: Tokens) -> Pieces:
    """What one cut makes of a source."""
    parts = Pieces([source])
    for values, cost, step in (
        *cuts(source, tokens, list(SIDES), len(_PLACES)),
        *_fields(source, tokens),
        *_slices(source),
    ):
        if not parts.is_beaten(values, source.cost + cost):
            parts.add(source.then(values, cost, *step))
    for opening, closing in "()", "[]", "{}", "<>", '""':
        for values, cost, step in cuts(source, [("=" + opening, 0.0)], ["after"], 3):
            rest = source.then(values, cost, *step)
            for inside, _, second in cuts(rest, [("=" + closing, 0.0)], ["before"], 1):
                parts.add(rest.then(inside, 0.15, *second))
    return parts


def _fields(source: Piece, tokens: Tokens) -> Iterator[tuple[Values, float, tuple[str, ...]]]:
    for token, cost in tokens:
        if token[0] == "=" and token != "= " and not any(map(str.isalnum, token)):
            split = [text.split(token[1:]) for text in source.values]
            fewest = min(map(len, split))
            for place, place_cost in _PLACES if fewest > 1 else ():
                if abs(place) <= fewest:
                    values = tuple(fields[place - (place > 0)].strip(BLANKS) for fields in split)
                    yield values, cost + 0.08 + place_cost, ("field", token[1:], str(place))


def _slices(source: Piece, ends: Sequence[str] = ("head", "tail")) -> Iterator[tuple[Values, float, tuple[str, ...]]]:
    texts = source.values
    lengths = sorted(map(len, texts))
    for count in range(1, min(lengths[-1], 65)):
        # A person who cuts to a length shows it on texts that are longer.
        cost = (0.45 if count == 1 else _POSITION) + 0.3 * (count > lengths[0])
        if "head" in ends:
            yield tuple(text[:count] for text in texts), cost, ("head", str(count))
        if "tail" in ends:
            yield tuple(text[-count:] for text in texts), max(cost, _POSITION) + 0.15, ("tail", str(count))
        if count <= min(lengths[0], 16):
            if "tail" in ends:
                yield tuple(text[count:] for text in texts), _POSITION, ("tail", str(-count))
            if "head" in ends:
                yield tuple(text[:-count] for text in texts), _POSITION + 0.15, ("head", str(-count))


def offer_second_cuts(pool: Pool, parts: Pieces, tokens: Tokens, bound: float) -> None:
    """Cut again the parts that start right, those that end right, and the plainest of any kind."""
    ranked = [part for part in parts.cheapest()[1:] if part.cost < bound]
    starting = [part for part in ranked if pool.may_use(text.lstrip(BLANKS)[:1] for text in part.values)]
    ending = [part for part in ranked if pool.may_use(text.rstrip(BLANKS)[-1:] for text in part.values)]
    domains = [entry for entry in tokens if entry[0][0] != "="]
    marks = [entry for entry in tokens if entry[0][0] == "="][:8]
    regions = {part.values: part for part in ranked[:_REGIONS] + starting[:_HALF_CUTS] + ending[:_HALF_CUTS]}
    for chosen, kinds, sides, end in (
        (starting[:_HALF_CUTS], tokens, ("before", "through"), ("head",)),
        (ending[:_HALF_CUTS], tokens, ("after", "from"), ("tail",)),
        (list(regions.values()), domains, ("match",), ()),
    ):
        for part in chosen:
            affordable = [entry for entry in kinds if part.cost + entry[1] <= bound]
            others = _slices(part, end) if end else _fields(part, marks)
            for values, cost, step in (*cuts(part, affordable, sides, 4), *others):
                if values[0].strip(BLANKS).casefold() in pool.folded[0] and not pool.is_beaten(
                    values, part.cost + cost
                ):
                    pool.offer(part.then(values, cost, *step))
    for part in ranked[:_REGIONS]:
        offer_optional_cuts(pool, part, [*marks, ("= ", 0.35)], 0.4)


def offer_optional_cuts(pool: Pool, source: Piece, tokens: Tokens, extra: float = 0.0) -> list[Piece]:
    """Cuts at a token that some examples lack: there the whole source stays, or nothing does."""
    made = []
    for token, cost in tokens:
        found = [spans_of(text, token) for text in source.values]
        for place, place_cost in _PLACES[:5]:
            has = [len(spans) >= abs(place) for spans in found]
            if all(has) or not any(has):
                continue
            for side in ("after", "before") if token[0] == "=" else ("match", "before"):
                for otherwise in source.values, [""] * len(has):
                    values = tuple(
                        SIDES[side](text, *spans[place - (place > 0)]) if there else other
                        for text, spans, there, other in zip(source.values, found, has, otherwise, strict=True)
                    )
                    total = (
                        cost + place_cost + _OPTIONAL * (1 if token[0] == "=" else 4) + extra + 0.2 * (side != "match")
                    )
                    options = [
                        (
                            own + total,
                            ("or", (side, node, token, str(place)), node if otherwise is source.values else ""),
                        )
                        for own, node in source.options
                    ]
                    made.append(Piece(values, options))
                    pool.offer(made[-1])
    return made
