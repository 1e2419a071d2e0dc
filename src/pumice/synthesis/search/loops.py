"""Loops: something done to each token of a text, be it to keep it, change it or replace it."""

import difflib
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from pumice.synthesis.library import functions
from pumice.synthesis.operations import FALSE, ORDERS, chained
from pumice.synthesis.program import ITEM, Node, value_of
from pumice.synthesis.search.cuts import DOMAINS, Tokens, like_outputs, literals
from pumice.synthesis.search.pool import Piece, Pool, Values
from pumice.synthesis.tokens import items_of, spans_of

_EACH, _REPLACE = 0.9, 0.55  # their costs, before those of the token and the joint
_BODIES: list[tuple[Node, float]] = [
    (ITEM, 0.0),
    (("head", ITEM, "1"), 0.1),
    (("sentence", ITEM), 0.3),
    *((("pad start", ITEM, width, "0"), 0.4) for width in "234"),
    *((("field", ITEM, mark, place), 0.5) for mark in "=:@" for place in ("1", "-1")),
    (("tail", ITEM, "-1"), 0.6),
]
_MORE_ITEMS: Tokens = [("character", 0.6), *((f"/(?s:.{{1,{size}}})", 0.7) for size in (2, 3, 4))]
_REPLACED: Tokens = [
    *((name, 0.3) for name in ("gap", "non-digits", "digit", "digits", "space", "tag", "part in brackets")),
    *((name, 0.45) for name in ("punctuation", "non-letters", "letter", "character", "number", "letters")),
    *((name, 0.15) for name in ("IP address", "e-mail address", "URL", "UUID", "date")),
]
_LONGEST_JOINT = 24  # characters


def _joints(lists: Sequence[Sequence[str]], outputs: Values) -> set[str]:
    """What may stand between the items: the text between the first two that an output shows."""
    for items, output in zip(lists, outputs, strict=True):
        pairs = [(a, b) for a, b in pairwise(items) if a and b]
        if pairs:
            before, after = (re.escape(item) for item in pairs[0])
            return set(re.findall(f"(?is)(?={before}(.{{0,{_LONGEST_JOINT}}}?){after})", output)[:4])
    return set()


def _joint_cost(joint: str) -> float:
    return 0.02 * len(joint) + 0.15 * any(map(str.isalnum, joint))


def _order_cost(order: str, token: str) -> float:
    if order == "in order":
        return 0
    return 0.8 if "sorted" in order and token == "character" else 0.3  # a few characters are in order by chance


def offer_loops(pool: Pool, source: Piece, with_functions: bool) -> None:
    marks = [token[1:] for token, _ in literals(source.values) if len(token) == 2 and not token[1].isalnum()][:6]
    tokens = (
        DOMAINS
        + _MORE_ITEMS
        + like_outputs(pool.outputs)
        + [(sign + mark, 0.25) for mark in marks if mark != " " for sign in "~+"]
    )
    tokens += [(f"#{width}", 0.6) for width in (4, 5)]
    library = [(f.node(ITEM), f.cost) for f in functions() if with_functions and f.inputs == 1 and not f.slow]
    for token, token_cost in tokens:
        lists = [items_of(text, token) for text in source.values]
        if max(map(len, lists)) < 2:
            continue
        # An example without the token shows that it is optional.
        first, output = next((items, output) for items, output in zip(lists, pool.folded, strict=True) if items)
        for body, body_cost in _BODIES + library:
            if not all((made := value_of(body, [item])) and made.casefold() in output for item in first):
                continue
            for order, arrange in ORDERS.items():
                results = [[value_of(body, [item]) or "" for item in arrange(items)] for items in lists]
                for joint in sorted(_joints(results, pool.outputs)):
                    values = tuple(joint.join(items) for items in results)
                    cost = _EACH + token_cost + body_cost + _joint_cost(joint) + _order_cost(order, token)
                    loop = source.then(values, cost, "each", token, order, joint, body)
                    pool.offer(_for_pairs(loop, token) if set(map(len, lists)) == {2} else loop)


def _for_pairs(loop: Piece, token: str) -> Piece:
    """Examples that all have two items do not show what becomes of a third."""
    options = [(cost, ("if", ("equals", ("count", node[1], token), "2"), node)) for cost, node in loop.options]
    return Piece(loop.values, options)


def replaced(pool: Pool, source: Piece) -> Iterator[Piece]:
    """The source with one kind of token removed, or replaced by what the outputs have in its place."""
    found = [(token, cost + 0.1) for token, cost in literals(source.values)[:30]]
    runs = [
        ("+" + token[1], cost + 0.15)
        for token, cost in found
        if len(token) == 2 and any(2 * token[1] in t for t in source.values)
    ]
    for token, cost in _REPLACED + found + runs:
        spans = [spans_of(text, token) for text in source.values]
        if not any(spans):
            continue
        kept = [
            [
                text[start:end]
                for start, end in zip([0, *(e for _, e in own)], [*(s for s, _ in own), None], strict=True)
            ]
            for text, own in zip(source.values, spans, strict=True)
        ]
        if not any(map(any, kept)) and all(len(own) == 1 for own in spans):  # nothing of the source would be left
            continue
        masks = {mask for mask in "*X#x•" if 2 * mask in pool.outputs[0]}
        for joint in sorted(_joints(kept, pool.outputs) | _whole_joints(kept, pool.outputs) | masks | {""}):
            values = tuple(joint.join(parts) for parts in kept)
            yield source.then(values, _REPLACE + cost + _joint_cost(joint), "replace", token, joint)


def _whole_joints(kept: Sequence[Sequence[str]], outputs: Values) -> set[str]:
    """The joint that makes a whole output, for where a token is at an end of the text."""
    for parts, output in zip(kept, outputs, strict=True):
        if len(parts) > 1:
            size = (len(output) - sum(map(len, parts))) // (len(parts) - 1)
            return {output[len(parts[0]) :][:size]} if 0 < size <= _LONGEST_JOINT else set()
    return set()


def offer_substitutions(pool: Pool, source: Piece) -> None:
    """Several replacements at once, read off the differences between each source and its output."""
    for split in lambda text: re.findall(r"\w+|\W", text), list:
        changes: list[tuple[str, str]] = []
        for text, output in zip(source.values, pool.outputs, strict=True):
            old, new = split(text[:500]), split(output[:500])
            for kind, a, b, c, d in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
                if kind == "delete":
                    changes += [(each, "") for each in old[a:b]]
                elif kind == "replace":
                    changes += (
                        zip(old[a:b], new[c:d], strict=True)
                        if b - a == d - c
                        else [("".join(old[a:b]), "".join(new[c:d]))]
                    )
        distinct = list(dict.fromkeys(changes))
        steps: list[tuple[str, ...]] = [
            ("replace", "=|"[split is not list and old.isalnum()] + old, new) for old, new in distinct
        ]
        if not 0 < len(steps) <= 8 or tuple(value_of(chained(ITEM, steps), [t]) for t in source.values) != pool.outputs:
            continue
        cost = sum(0.8 + _joint_cost(old + new) for old, new in distinct)
        options = [(own + cost, chained(node, steps)) for own, node in source.options]
        if 2 * len(distinct) <= len(changes):
            pool.keep(Piece(pool.outputs, options))
        elif 2 * sum(len(new) for _, new in changes) < sum(map(len, pool.outputs)) and len(changes) >= len(
            pool.outputs
        ):
            # Changes that are seen once are a list with more entries, so a row that has none of them is unknown.
            unchanged = [
                (own, ("equals", new, old)) for (own, new), (_, old) in zip(options, source.options, strict=True)
            ]
            pool.keep(
                Piece(pool.outputs, [(own + 1, ("if", ("equals", test, FALSE), test[1])) for own, test in unchanged])
            )
