"""Deep redundancy: columns that are another one recoded, a lookup from others, or computed from others.

Each search proposes formulas on a sample. One is taken if it has few exceptions and saves space.
"""

import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import combinations, islice, pairwise, permutations

import numpy as np
import polars as pl

from pumice.model.table import cells_of
from pumice.redundancy.removals import Formula, Kind, Removal
from pumice.redundancy.spellings import Spelling, as_epoch
from pumice.redundancy.templates import Template, found_in
from pumice.values.codes import Codes, count_true, dense_codes, joint_codes
from pumice.values.domains import PATTERNS
from pumice.values.letters import plain_words

FEW = 0.02  # of the rows may be exceptions
_FEWEST_ROWS = 20
REPEATS = 3  # rows for each key, on average, for a lookup to be more than the column over again
_COLUMN_BYTES = 100  # what a file spends on having a column at all
_COMPARISONS, _MOST_ROWS = 3 * 10**8, 60_000  # so a code fits 16 bits
_PAIRED_KEYS, _SUMMED, _MESSAGES = 8, 60, 20  # columns to try: as half of a key, against each other, as a template
_TRIED_ROWS = 12  # of a group, to read its template off
_ZONES = sorted(range(-12 * 60, 14 * 60 + 1, 60), key=abs)  # minutes ahead of UTC, the nearest first
# Who, where, when, what and how much. A person filters and sums these, so they stay though a session's id gives them.
_ASKED_FOR = re.compile(
    r"(ip|addr|address|port|host|hostname|user|username|account|time|timestamp|date|action|status|result|outcome)$"
    r"|(bytes?|packets|pkts?|duration|proto|protocol|service|severity)\b|\b(src|dst|source|destination|p|event id)$"
)


def _size(cells: pl.Series) -> int:
    """About the bytes that the cells take when compressed."""
    part = cells.head(20_000)
    return len(zlib.compress(part.fill_null("").str.join("\n").item().encode(), 1)) * len(cells) // max(len(part), 1)


class Deep:
    def __init__(self, rows: pl.DataFrame, spellings: dict[str, Spelling]) -> None:
        self.rows, self.spellings = rows, spellings
        self._sizes: dict[str, int] = {}
        self._codes: dict[str, Codes] = {}

    def of(self, kind: Kind, names: Sequence[str], fixed: Collection[str]) -> Iterator[Removal]:
        """Among the columns that are left. The `fixed` ones stay, and so does whatever a formula of this kind needs."""
        names = [name for name in names if self.rows.height >= _FEWEST_ROWS and self._distinct[name] > 1]
        searches = {"recoded": (self._respellings, self._recodings), "determined": (self._lookups,)}
        staying, gone = set(fixed), set[str]()
        for search in searches.get(kind, (self._sums, self._messages)):
            for removal in search([name for name in names if name not in gone]):
                is_free = removal.column not in staying | gone and gone.isdisjoint(removal.inputs)
                if is_free and self._pays(removal):
                    gone.add(removal.column)
                    staying.update(removal.inputs)
                    yield removal

    def _pays(self, removal: Removal) -> bool:
        formula, cells = Formula(removal), cells_of(self.rows, removal.column)
        odd = formula.exceptions(self.rows).drop_nulls()
        unusual = len(cells) - np.bincount(self._coded(removal.column)).max()
        if len(odd) > min(FEW * cells.count(), 0.1 * unusual) or formula.entries.height * REPEATS > len(cells):
            return False
        stated = len(zlib.compress(removal.model_dump_json(include={"templates"}).encode()))
        cost = stated + _size(formula.entries["value"]) + (_size(odd) + 2 * len(odd) + _COLUMN_BYTES if len(odd) else 0)
        return bool(cost < 0.8 * (self._size_of(removal.column) + _COLUMN_BYTES))

    @cached_property
    def _distinct(self) -> dict[str, int]:
        return self.rows.select(pl.all().n_unique()).row(0, named=True)

    def _size_of(self, name: str) -> int:
        if name not in self._sizes:
            self._sizes[name] = _size(cells_of(self.rows, name))
        return self._sizes[name]

    def _coded(self, name: str) -> Codes:
        if name not in self._codes:
            self._codes[name] = dense_codes(cells_of(self.rows, name))
        return self._codes[name]

    def _worth(self, name: str) -> tuple[float, ...]:
        """How much a person would want to query a column. Words beat codes, and a short name beats a description."""
        cells, words = cells_of(self.rows, name).drop_nulls().head(200), " ".join(plain_words(name)).lower()
        is_address = cells.str.contains(f"^{PATTERNS['IP address']}$").sum() > len(cells) / 2
        is_time = name in self._instants
        asked = is_address or is_time or bool(_ASKED_FOR.search(words))
        opaque = cells.str.contains(r"^\{?(?:0x)?[0-9A-Fa-f-]{12,}\}?$|^0x|^S-1-").sum() > len(cells) / 2
        wordy = cells.str.contains(r"\p{L}{3}").sum() > len(cells) / 2
        length = cells.str.len_chars().sum() / len(cells)
        return asked, not opaque, wordy, -int(length // 24), -self.rows.get_column_index(name)

    @cached_property
    def _instants(self) -> dict[str, Spelling]:
        found = {
            name: each if each.is_instant else as_epoch(each, cells_of(self.rows, name))
            for name, each in self.spellings.items()
        }
        return {name: each for name, each in found.items() if each}

    def _respellings(self, names: list[str]) -> Iterator[Removal]:
        ranks = {"hex": 0, "epoch": 1, "date": 2, "time": 2, "decimal": 2, "integer": 3, "moment": 3}
        numbers = {n: each for n, each in self.spellings.items() if each.type in ("integer", "hex", "decimal")}
        for group in self._instants, numbers:
            spelled = [name for name in names if name in group][:_SUMMED]
            for name, source in permutations(spelled[::-1], 2):
                ours, theirs = group[name], group[source]
                can_give = theirs.type in ("moment", "epoch", "integer") and (ours != theirs or ours.is_instant)
                if can_give and ranks[ours.type] <= ranks[theirs.type]:
                    yield from self._respelling(name, source, ours, theirs)

    def _respelling(self, name: str, source: str, ours: Spelling, theirs: Spelling) -> Iterator[Removal]:
        both = pl.DataFrame({"ours": cells_of(self.rows, name), "theirs": cells_of(self.rows, source)})
        few = both.head(2000).drop_nulls().head(20)
        shifts = [0]
        if theirs.is_instant and few.height:
            ends = (each.read(pl.col(side)).first().alias(side) for each, side in ((ours, "ours"), (theirs, "theirs")))
            later, moment = few.select(ends).row(0)
            if ours.type == "date":
                shifts = _ZONES * (abs((later - moment.date()).days) <= 1)
            else:
                later = datetime.combine(moment, later) if ours.type == "time" else later
                minutes = 15 * round((later.replace(tzinfo=None) - moment.replace(tzinfo=None)).total_seconds() / 900)
                shifts = [(minutes + 720) % 1440 - 720 if ours.type == "time" else minutes] * (abs(minutes) <= 1440)
        fits = few.select(
            (theirs.respelled(pl.col("theirs"), ours, s) == pl.col("ours")).mean().alias(str(s)) for s in shifts
        )
        fitting = [s for s, share in zip(shifts, fits.row(0) if shifts else (), strict=True) if (share or 0) >= 0.9]
        for shift in fitting[:2]:
            yield Removal(
                column=name,
                kind="recoded",
                formula="respelling",
                inputs=(source,),
                spellings=(theirs, ours),
                shift=shift,
            )

    def _dependencies(
        self, names: list[str], keys: list[tuple[str, ...]]
    ) -> Iterator[tuple[str, tuple[str, ...], int]]:
        """Each column with a key whose repeats vouch for it, and what the lookup would hold."""
        height = min(max(_COMPARISONS // max(len(names) * len(keys), 1), 500), _MOST_ROWS, self.rows.height)
        columns = np.array([self._coded(name)[:height] for name in names], np.uint16).reshape(len(names), height)
        codes = np.ascontiguousarray(columns.T)
        unusual = codes != np.array([np.bincount(each).argmax() for each in columns], np.uint16)
        counts, stages = count_true(unusual), [0, height // 12, height // 3, height]
        for key in keys:
            _, first, groups = np.unique(
                joint_codes([self._coded(n)[:height] for n in key], height), return_index=True, return_inverse=True
            )
            last = np.zeros(len(first), np.int64)
            last[groups] = np.arange(height)
            left, wrong = np.arange(len(names)), np.zeros((2, len(names)), np.int64)
            for start, end in pairwise(stages):  # most columns are refuted by the first rows
                own = codes if 8 * len(left) > len(names) else columns[left].T
                # Either end of a group may be its odd row.
                found = np.array([count_true(own[ends[groups[start:end]]] != own[start:end]) for ends in (first, last)])
                wrong[:, left] += found[:, left] if own is codes else found
                left = left[wrong[:, left].min(axis=0) <= np.minimum(2 * FEW * height, 0.2 * counts[left])]
            repeated = counts[left] - count_true(unusual[np.ix_(first, left)])
            for at in left[repeated >= np.maximum(counts[left] / 2, 5)]:
                if names[at] not in key:
                    yield names[at], key, len(first) + 4 * int(wrong[:, at].min())

    def _repeating(self, names: list[str]) -> list[str]:
        return [name for name in names if self._distinct[name] * REPEATS <= self.rows.height]

    def _recodings(self, names: list[str]) -> Iterator[Removal]:
        names = self._repeating(names)
        found = {(name, key): size for name, (key,), size in self._dependencies(names, [(name,) for name in names])}
        pairs = [pair for pair in found if pair[::-1] in found]
        worths = {name: self._worth(name) for name in dict.fromkeys(name for name, _ in pairs)}
        for name, key in sorted(pairs, key=lambda pair: (worths[pair[1]], -found[pair]), reverse=True):
            if worths[name] < worths[key] and not worths[name][0]:
                yield Removal(column=name, kind="recoded", formula="lookup", inputs=(key,))

    def _lookups(self, names: list[str]) -> Iterator[Removal]:
        names = self._repeating(names)
        ideal = self.rows.height**0.33  # values in a column, so that the pairs of two such still repeat
        small = sorted(names, key=lambda name: abs(np.log(self._distinct[name] / ideal)))[:_PAIRED_KEYS]
        found = list(self._dependencies(names, [*((name,) for name in names), *combinations(small, 2)]))
        worths = {name: self._worth(name) for name in dict.fromkeys(name for name, _, _ in found)}
        tries: dict[str, int] = {}
        # What costs most to keep chooses its key first.
        sizes = {name: self._size_of(name) for name in worths}
        for name, key, _ in sorted(found, key=lambda each: (len(each[1]), -sizes[each[0]], each[0], each[2])):
            tries[name] = tries.get(name, 0) + 1
            if not worths[name][0] and tries[name] <= 6:
                yield Removal(column=name, kind="determined", formula="lookup", inputs=key)

    def _sums(self, names: list[str]) -> Iterator[Removal]:
        names = [name for name in names if name in self.spellings and self.spellings[name].type == "integer"][:_SUMMED]
        rows = self.rows.gather_every(max(self.rows.height // 400, 1))
        columns = [cells_of(rows, name).cast(pl.Float64).to_numpy() for name in names]
        numbers = np.array(columns).reshape(len(names), rows.height)
        for one, other in combinations(range(len(names)), 2):
            telling = np.nan_to_num(numbers[one] * numbers[other]) != 0
            agreeing = (numbers[:, telling] == (numbers[one] + numbers[other])[telling]).sum(axis=1)
            for at in np.flatnonzero(agreeing >= max(0.9 * telling.sum(), 10)):
                yield Removal(column=names[at], kind="computed", formula="sum", inputs=(names[one], names[other]))

    def _messages(self, names: list[str]) -> Iterator[Removal]:
        lengths = self.rows.select(pl.all().str.len_bytes().mean()).row(0, named=True)
        longest = sorted((name for name in names if self._distinct[name] >= 10), key=lambda name: -lengths[name])
        for name in longest[:_MESSAGES]:
            parts = [other for other in names if other != name and lengths[other] < lengths[name]]
            filled = np.flatnonzero(cells_of(self.rows, name).is_not_null())
            if not self._template(name, parts, filled[0]).slots:
                continue
            keys = sorted((other for other in parts if self._distinct[other] <= 100), key=self._distinct.__getitem__)
            start = dense_codes(cells_of(self.rows, name).str.replace_all("[0-9]+", "").str.head(8))
            telling = (
                key
                for key in keys
                if len(np.unique(joint_codes([self._coded(key), start], len(start)))) <= 1.2 * self._distinct[key]
            )
            for key in None, *islice(telling, 2):
                yield from self._message(name, parts, key, filled)

    def _template(self, name: str, parts: list[str], at: int) -> Template:
        row = self.rows.row(int(at), named=True)
        return found_in(row[name], {part: row[part] for part in parts if row[part] and row[part] in row[name]}, [""])

    def _message(self, name: str, parts: list[str], key: str | None, filled: Codes) -> Iterator[Removal]:
        keys = cells_of(self.rows, key).gather(filled) if key else pl.lit(None, pl.String)
        groups = pl.DataFrame({"at": filled}).with_columns(key=keys).group_by("key", maintain_order=True).agg("at")
        templates = {}
        for value, places in zip(groups["key"], groups["at"], strict=True):
            few = places.gather_every(max(len(places) // _TRIED_ROWS, 1)).head(_TRIED_ROWS)
            made = [self._template(name, parts, at) for at in few]
            templates[value or ""] = max(made, key=made.count)
        if inputs := dict.fromkeys(part for each in templates.values() for part, _ in each.slots):
            inputs |= dict.fromkeys([key] if key else [])
            yield Removal(
                column=name, kind="computed", formula="template", inputs=tuple(inputs), key=key, templates=templates
            )
