"""The rules worth a person's time: proved on every row, ranked by the cells they explain, and none redundant."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import polars as pl

from pumice.engines.engine import Engine
from pumice.model.phrases import counted
from pumice.model.progress import tracked
from pumice.model.table import Table, column
from pumice.rules.checking.scales import Scales
from pumice.rules.checking.violations import blamed, violations
from pumice.rules.discovery import proposals
from pumice.rules.discovery.candidates import Candidate, Search
from pumice.rules.discovery.dependencies import awkwardness, counted_dependency, key_of, terms_of
from pumice.rules.discovery.listing import Listing
from pumice.rules.discovery.orders import Orders
from pumice.rules.discovery.sampled import Sample
from pumice.rules.language import Determines, Never, Rule, Term, Unique
from pumice.rules.reasoning import Theory
from pumice.values.cells import text_view

_SAMPLE_ROWS, _SAMPLE_CELLS = 50_000, 5_000_000
_WEAKEST = 0.75
_LEAST_CONFIDENCE = 0.9
_KEY_FAULTS, _DENIAL_FAULTS = 0.02, 0.05  # the most rows that may break one, as a share
_CLEAN = 0.99  # a rule below this gives way to a far cleaner one for the same column
_FOR_A_COLUMN = 12  # candidates to prove
_MOST_PROOFS = 150  # of each other kind
# When several kinds are wanted:
_CONSTANTS_SHARE = 0.2  # of the list
_ALIKE = 2  # rules on one theme


@dataclass(frozen=True)
class Found:
    rule: Rule
    kind: str
    support: int  # the rows that put it to the test
    faults: int  # the rows to change or remove for it to hold
    explained: float  # cells

    @property
    def confidence(self) -> float:
        return 1 - self.faults / max(self.support, 1)


def shortlist(engine: Engine, table: Table, scales: Scales, kinds: Collection[str], longest: int, top: int) -> Listing:
    text = engine.settle(text_view(table.frame, table.types))
    sample = Sample(engine.sample(text, min(_SAMPLE_ROWS, max(1000, _SAMPLE_CELLS // len(table.columns)))))
    search = Search(sample, longest, _WEAKEST, "cfd" in kinds)
    # Plain dependencies are found in any case: they tell which rules of other kinds are no news.
    found = list(_dependencies(engine, text, sample, search.found))
    proposed: list[Rule] = list(proposals.constant_columns(sample))
    proposed += islice(proposals.keys(sample, scales), _MOST_PROOFS) if "key" in kinds else ()
    proposed += islice(Orders(sample, scales).rules(), _MOST_PROOFS) if "dc" in kinds else ()
    if "cfd" in kinds:
        theory = Theory([each.rule for each in found if each.kind == "fd"])
        patterns = proposals.constant_patterns(sample)
        news = (rule for rule in patterns if not theory.implies(sum(theory.of_rule), _unconditional(rule)))
        proposed += islice(news, _MOST_PROOFS)
    found += (_proved(engine, table, text, scales, rule) for rule in tracked(proposed, "Proving", engine.progress))
    found = [each for each in found if each.kind in kinds and each.confidence >= _LEAST_CONFIDENCE and each.support]
    lines = _ranked(_irredundant(_without_superseded(found), table.height), top, len(kinds) > 1)
    listing = Listing()
    for each in lines[:top]:
        listing.add(
            [str(each.rule)], each.kind, support=pl.Series([each.support]), confidence=pl.Series([each.confidence])
        )
    if len(lines) > top:
        listing.notes.append(f"{counted(len(lines) - top, 'weaker rule')} did not fit in the list (--top).")
    if search.unsearched:
        listing.notes.append(f"Of left sides with {search.unsearched} columns or more, only the likeliest were tried.")
    if len(sample.varied) > proposals.WIDEST and set(kinds) != {"fd"}:
        listing.notes.append(f"Keys, constants and orders were tried on {proposals.WIDEST} columns. Choose --columns.")
    return listing


def _unconditional(rule: Determines) -> Rule:
    return Determines(*(tuple(Term(term.column) for term in side) for side in (rule.left, rule.right)))


def _dependencies(engine: Engine, text: pl.LazyFrame, sample: Sample, found: list[Candidate]) -> Iterator[Found]:
    places = Counter[tuple[int, bool]]()
    chosen = []
    for each in sorted(found, key=lambda each: (len(each.left), -each.strength)):
        places[slot := (each.right, bool(each.condition) or len(each.left) > 1)] += 1
        chosen += [(places[slot], each)] * (places[slot] <= _FOR_A_COLUMN)
    chosen.sort(key=lambda entry: entry[0])
    for _, each in tracked(chosen[: 4 * _MOST_PROOFS], "Proving", engine.progress):
        left = terms_of(sample, each)
        dependency = counted_dependency(engine, text, left, sample.names[each.right])
        if dependency.strength >= _WEAKEST and str(dependency.rule).isprintable():
            explained = dependency.explained * dependency.strength * (1 - awkwardness(dependency) / 5000)
            kind = "cfd" if each.condition else "fd"
            yield Found(dependency.rule, kind, dependency.rows, dependency.violations, explained)


def _proved(engine: Engine, table: Table, text: pl.LazyFrame, scales: Scales, rule: Rule) -> Found:
    if isinstance(rule, Unique):
        sizes = engine.counts(text.select(key=key_of(rule.terms)).drop_nulls())
        support, faults = engine.reduce(sizes.select("count", extra=pl.col("count") - 1), pl.all().sum())
        return Found(rule, "key", support * (faults <= _KEY_FAULTS * support), faults, support - faults)
    if isinstance(rule, Determines):
        (right,) = rule.right
        counts = engine.count(
            text.filter(key_of(rule.left).is_not_null() | (not rule.left)).select(value=column(right.column))
        )
        counts = counts.drop_nulls().sort("count", descending=True)
        kept = counts.filter(value=right.value.text) if right.value else counts.head(1)
        support, agreeing = int(counts["count"].sum()), int(kept["count"].sum())
        # Half, since a constant is as easily seen in a profile.
        return Found(rule, "cfd" if rule.left else "fd", support, support - agreeing, agreeing / 2)
    assert isinstance(rule, Never)
    (denial,) = rule.denials()
    shared = tuple(Term(each.cell.column) for each in denial.joining if each.operator == "=")
    filled = text.select(map(column, rule.columns)).drop_nulls()
    groups = engine.count(filled.select(key=key_of(shared) if shared else column(rule.columns[0]).is_null()))["count"]
    support = int(groups.filter(groups > denial.on_pairs).sum())
    faults = int(blamed(engine.gather(violations(engine, table.frame, [denial], scales))).height)
    return Found(rule, "dc", support * (faults <= _DENIAL_FAULTS * support), faults, support - faults)


def _without_superseded(found: list[Found]) -> list[Found]:
    """Where a better rule decides a column, a weaker one's exceptions are not dirt, and a narrow one is no news."""
    plain = [(each, each.rule.right[0]) for each in found if isinstance(each.rule, Determines) and each.kind == "fd"]

    def is_superseded(each: Found) -> bool:
        if not isinstance(each.rule, Determines):
            return False
        rivals = [other for other, right in plain if right.column == each.rule.right[0].column]
        if each.kind == "cfd" and any(o.confidence >= _CLEAN and o.support > 4 * each.support for o in rivals):
            return True
        doubt = 1 - each.confidence
        return doubt > 1 - _CLEAN and any(
            2 * o.support > each.support and 4 * (1 - o.confidence) < doubt for o in rivals
        )

    return [each for each in found if not is_superseded(each)]


def _irredundant(found: list[Found], height: int) -> list[Found]:
    """From the least telling up, drop what follows from rules that are about as clean."""
    found = sorted(found, key=lambda each: -each.explained)
    theory = Theory([each.rule for each in found])
    kept = dict(enumerate(found))
    for at, each in reversed(list(enumerate(found))):
        most_faults = height if each.kind in ("key", "cfd") else 2 * each.faults + height // 2000
        peers = (place for place, other in kept.items() if place != at and other.faults <= most_faults)
        peers = (place for place in peers if kept[place].kind != "key" or each.kind == "key")
        if theory.implies(sum(theory.of_rule[place] for place in peers), each.rule):
            del kept[at]
    return list(kept.values())


def _ranked(found: list[Found], top: int, mixed: bool) -> list[Found]:
    """Dependencies with one left side share a line, which has the figures of the weakest."""
    lines: dict[object, Found] = {}
    for each in found:
        key = each.rule.left if isinstance(each.rule, Determines) else each.rule
        if (first := lines.get(key)) and isinstance(first.rule, Determines) and isinstance(each.rule, Determines):
            weakest = min(first, each, key=lambda part: (part.confidence, part.support))
            rule = replace(first.rule, right=first.rule.right + each.rule.right)
            each = replace(weakest, rule=rule, explained=first.explained + each.explained)
        lines[key] = each
    ranked = sorted(lines.values(), key=lambda each: -each.explained)
    constants = [each for each in ranked if isinstance(each.rule, Determines) and each.rule.right[0].value]
    surplus, alike = set(constants[int(_CONSTANTS_SHARE * top) :] if mixed else ()), Counter[object]()
    for each in ranked:
        alike[_theme(each)] += 1
        surplus |= {each} if alike[_theme(each)] > _ALIKE and mixed else set()
    return [each for each in ranked if each not in surplus]


def _theme(found: Found) -> object:
    """What rules share that differ only in which rows they are about."""
    rule = found.rule
    if isinstance(rule, Never):
        return rule.predicates[-2:]
    if isinstance(rule, Determines) and found.kind == "cfd":
        return frozenset(term.column for term in (*rule.left[1:], *rule.right))
    return rule
