import random
from collections import Counter
from datetime import date, timedelta
from itertools import combinations, permutations, product
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from rule_oracles import SIGNS, dissenters, minimal, random_table, subsets

import pumice
from pumice.model.table import ROW
from pumice.rules.discovery import column_rules, evidence, exact, hitting_sets
from pumice.rules.parsing import parse
from pumice.values.bits import packed

ON_COLUMNS = pl.col("kind").is_in(["required", "list", "range"])


def discovered(table, kind, **options):
    lines = pumice.discover(table, kind=kind, all=True, **options).rules["rule"].to_list()
    assert len(set(lines)) == len(lines)
    return set(lines)


@pytest.mark.parametrize("error", [0, 0.1])
@pytest.mark.parametrize("seed", range(12))
def test_dependencies_and_keys_as_by_brute_force(seed, error, monkeypatch):
    if seed % 2:  # learn the edges from refutations
        monkeypatch.setattr(exact, "_ALL_PAIRS", 0)
        monkeypatch.setattr(exact, "_SAMPLED_PAIRS", 2)
    rng = random.Random(seed)
    table = random_table(rng, rng.randrange(10, 60), 7, most=[1, 2, 3, 3, 5, 12])
    rows, wanted = table.to_dicts(), set()
    for right in *table.columns, None:
        lefts = subsets([name for name in table.columns if name != right])
        for left in minimal([left for left in lefts if dissenters(rows, left, right) <= error * len(rows)]):
            wanted.add(f"{', '.join(left)} -> {right}".strip() if right else f"unique {', '.join(left)}")
    assert discovered(table, "fd,key", max_error=error) == wanted


def test_more_columns_than_a_word_has_bits():
    table = pl.DataFrame({f"c{at}": [0, 0, 0] for at in range(130)}).with_columns(c70=pl.Series([1, 1, 2]))
    table = table.with_columns(c129=pl.Series([1, 2, 3]))
    assert {line for line in discovered(table, "fd") if line[0] != "-"} == {"c129 -> c70"}


@pytest.mark.parametrize("seed", range(8))
def test_conditional_dependencies_as_by_brute_force(seed):
    table = random_table(random.Random(seed), 24, 4, gaps=0, most=[2, 3, 4])
    rows, wanted = table.to_dicts(), set()

    def matching(pattern):
        return [row for row in rows if all(row[name] == value for name, value in pattern)]

    def holds(pattern, left, right):
        return not dissenters(matching(pattern), left, right)

    for right in table.columns:
        others = [name for name in table.columns if name != right]
        for fixed in filter(None, subsets(others)):
            for pattern in {tuple((name, row[name]) for name in fixed) for row in rows}:
                lefts = subsets([name for name in others if name not in fixed])
                for left in minimal([left for left in lefts if holds(pattern, left, right)]):
                    wider = (holds(set(pattern) - {item}, left and (*left, item[0]), right) for item in pattern)
                    if len(matching(pattern)) >= 3 and not any(wider):
                        terms = [f'{name} = "{value}"' for name, value in pattern] + list(left)
                        value = "" if left else f' = "{matching(pattern)[0][right]}"'
                        wanted.add(f"{', '.join(terms)} -> {right}{value}")
    assert discovered(table, "cfd", min_support=0.125) == wanted


@pytest.mark.parametrize("error", [0, 0.05])
@pytest.mark.parametrize("seed", range(6))
def test_denial_constraints_as_by_brute_force(seed, error):
    rng = random.Random(seed)
    cells = {"x": [1, 2, 3], "y": [10, 20, 30, 40], "z": [100, 200, 300], "t": ["p", "q"]}
    table = pl.DataFrame({name: rng.choices(values, k=9) for name, values in cells.items()})
    pairs = list(permutations(table.to_dicts(), 2))
    choices = [[None, *((name, sign) for sign in (["=", "!="] if name == "t" else SIGNS))] for name in cells]
    holding = {
        predicates
        for choice in product(*choices)
        if (predicates := frozenset(filter(None, choice)))
        and sum(all(SIGNS[sign](a[name], b[name]) for name, sign in predicates) for a, b in pairs) <= error * len(pairs)
    }
    weaker = {"<": ["<=", "!="], ">": [">=", "!="], "=": ["<=", ">="]}
    wanted = {
        predicates
        for predicates in minimal(holding)
        if not any(predicates - {(n, s)} | {(n, w)} in holding for n, s in predicates for w in weaker.get(s, []))
    }
    rules = parse("\n".join(discovered(table, "dc", max_error=error)))
    denials = [denial for rule in rules for denial in rule.denials()]
    both_ways = [each for denial in denials for each in (denial, denial.mirrored())]
    assert {frozenset((p.cell.column, p.operator) for p in each.predicates) for each in both_ways} == wanted
    assert len(denials) == len({frozenset(map(frozenset, (d.predicates, d.mirrored().predicates))) for d in denials})


@pytest.mark.parametrize("seed", range(3))
def test_complete_denials_with_gaps_and_shared_values_pass_the_check(seed):
    table = random_table(random.Random(seed), 8, 3, most=[3, 4])
    rules = sorted(discovered(table, "dc", max_size=3))
    assert any(len(rule.columns) > len(rule.predicates) for rule in parse("\n".join(rules)))
    assert pumice.check(table, rules).passed


def test_clues_of_several_words_as_by_brute_force():
    rng = np.random.default_rng(0)
    left, right = rng.integers(0, 4, (2, 40, 400), np.int32)  # so many distinct clues that their table must grow
    is_order = rng.random(40) < 0.5
    ours, theirs = (codes.T[rows] for codes, rows in zip((left, right), np.triu_indices(400, 1), strict=True))
    in_order = np.where((ours == 0) | (theirs == 0), 3, np.sign(ours - theirs) + 1)
    wanted = Counter(map(bytes, np.where(is_order, in_order, ours == theirs).astype(np.int8)))
    found = Counter()
    for state, count in zip(*evidence._pair_states(left, right, is_order), strict=True):
        found[bytes(state)] += count
    assert found == wanted


@pytest.mark.parametrize("seed", range(4))
def test_hitting_sets_across_words_as_by_brute_force(seed):
    rng = random.Random(seed)
    vertices = sorted(rng.sample(range(150), 10))
    edges = [set(rng.sample(vertices, rng.randrange(4, 7))) for _ in range(150)]
    words = packed(np.array([[at in edge for at in range(150)] for edge in edges]))
    words = hitting_sets.minimal_edges(hitting_sets.by_size(words)) if seed % 2 else words
    no_rivals, allowed = packed(np.zeros((150, 150), bool)), packed(np.ones((1, 150), bool))[0]
    sets = hitting_sets.hitting_sets(words, np.empty(0, np.int64), no_rivals, allowed, hitting_sets.Bounds())
    found = [tuple(members) for members in np.split(sets.members, np.cumsum(sets.sizes))[:-1]]
    wanted = minimal([each for each in subsets(vertices) if not any(edge.isdisjoint(each) for edge in edges)])
    assert sorted(found) == sorted(wanted)


def bookings():
    rng, rows = random.Random(5), []
    for number in range(3000):
        room, guest, plan = number % 60, rng.randrange(300), rng.choice(["flat", "free", "free"])
        start, nights = date(2020, 1, 1) + timedelta(number // 60 * 30 + rng.randrange(3)), rng.randrange(1, 27)
        town = f"town{guest % 40}" + "x" * (rng.random() < 0.01)
        size = rng.randrange(5)
        fee = f"f{size if plan == 'flat' else rng.randrange(5)}"
        rows.append(
            (f"B{number}", f"r{room}", f"g{guest}", town, start, start + timedelta(nights), plan, f"s{size}", fee)
        )
    return pl.DataFrame(rows, ["booking", "room", "guest", "town", "start", "end", "plan", "size", "fee"], orient="row")


def test_the_short_list_has_the_real_rules_despite_dirt(engine):
    rules = pumice.discover(bookings().cast(pl.String), engine=engine).rules.filter(~ON_COLUMNS)
    assert {
        "unique booking",
        "guest -> town",
        'plan = "flat", size -> fee',
        "never a.room = b.room and a.start < b.end and a.end > b.start",
    } <= set(rules["rule"])
    assert 0.98 < rules.filter(rule="guest -> town")["confidence"].item() < 1
    assert rules.height <= 10


@pytest.mark.parametrize("height", [30, 300, 5000])
def test_independent_columns_have_no_rules(height):
    table = random_table(random.Random(height), height, 12, most=[2, 5, 12, 25])
    assert pumice.discover(table).rules.filter(~ON_COLUMNS).is_empty()


def test_a_bound_ends_the_search_with_a_note():
    table = random_table(random.Random(1), 40, 8, most=[3])
    result = pumice.discover(table, kind="fd", all=True, max_size=4)
    assert "more than 4 parts were not searched" in result.lines()[1]
    assert set(result.rules["rule"]) == {line for line in discovered(table, "fd") if line.count(",") < 4}


def test_the_file_is_checked_and_not_replaced_unasked(command, save):
    source = save([["post\ncode", "town #"], *([n % 9, f"t{n % 9 // 3}"] for n in range(90))])
    assert command("discover", source, "-o", "my.rules").exit_code == 0
    assert "`post code` -> `town #`" in Path("my.rules").read_text()
    assert command("check", source, "--rules", "my.rules").exit_code == 0
    assert "--force" in command("discover", source, "-o", "my.rules").stderr


def sales(seed, height=300):
    rng = random.Random(seed)
    rows = [
        (at, f"u{rng.randrange(999)}@example.com", rng.choice(["open", "paid", 'on "hold"']), rng.uniform(5, 90))
        for at in range(height)
    ]
    table = pl.DataFrame(rows, ["id", "email", "status", "amount"], orient="row")
    return table.with_columns(pl.col("amount").round(2), note=pl.when(pl.col("id") % 3 > 0).then("email"))


def on_columns(table, **options):
    return pumice.discover(table, **options).rules.filter(ON_COLUMNS)["rule"].to_list()


@pytest.mark.parametrize("is_typed", [False, True])
def test_rules_on_single_columns(engine, is_typed):
    assert on_columns(sales(0) if is_typed else sales(0).cast(pl.String), engine=engine) == [
        *(f"required {name}" for name in ("id", "email", "status", "amount")),
        'status in ("on ""hold""", "open", "paid")',
        "amount >= 0",
    ]


def test_a_drafted_file_passes_new_good_rows_and_fails_bad_ones(command, save):
    assert "ends with 6 rules" in command("discover", save(sales(0).write_csv()), "-o", "my.rules").stdout
    before, after = Path("my.rules").read_text().split("\n\n# Of single columns")
    assert "unique id" in before and "required" not in before and "unique" not in after
    later = sales(1).with_columns(pl.col("amount") * pl.col("id"))
    assert command("check", save(later.write_csv()), "--rules", "my.rules").exit_code == 0
    later[3, "email"], later[6, "status"], later[9, "amount"] = None, "piad", -4.5
    assert command("check", save(later.write_csv()), "--rules", "my.rules", "-o", "bad.csv").exit_code == 1
    assert pl.read_csv("bad.csv")["id"].sort().to_list() == [3, 6, 9]


@pytest.mark.parametrize("options", [{"all": True, "max_size": 1}, {"kind": "fd"}, {"kind": "fd,key,dc"}])
def test_rules_on_single_columns_come_only_by_default(options):
    assert on_columns(sales(0, 100)) and not on_columns(sales(0, 100), **options)


def test_a_few_rows_prove_nothing_of_a_column():
    result = pumice.discover(sales(0, 99))
    assert result.rules.filter(ON_COLUMNS).is_empty() and "too few" in result.notes[-1]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("rare member", ["open", "paid"] * 100 + ["void"] * 4),
        ("common slip", ["shipped", "shiped", "open"] * 50),
        ("short slip", (["paid", "open"] * 10 + ["piad"]) * 10),
        ("series", ["v1", "v2"] * 60),
        ("period", ["January", "February"] * 60),
        ("campaign", ["spring"] * 60 + ["summer"] * 60),
        ("two lines", ["a\nb", "c"] * 60),
        ("flag", ["0", "1"] * 60),
        ("balance", ["1.5", "2.5", "4.0"] * 40),
        ("customer_id", ["11", "12", "13"] * 40),
        ("area", ["011", "012", "013"] * 40),
    ],
)
def test_columns_that_get_neither_a_list_nor_a_range(name, cells):
    assert [rule.split()[0] for rule in on_columns(pl.DataFrame({name: cells}))] == ["required"]


@pytest.mark.parametrize(
    ("name", "cell", "lost"),
    [
        ("email", None, "required email"),
        ("status", "void", "status in"),
        *(("amount", c, "amount >=") for c in ("-1", "?")),
    ],
)
def test_a_row_outside_the_sample_refutes_a_rule_on_a_column(name, cell, lost, monkeypatch):
    monkeypatch.setattr(column_rules, "_SAMPLE_ROWS", 100)
    table, engine = sales(0).cast(pl.String), pumice.LocalEngine(partition_rows=64)
    kept = [rule for rule in on_columns(table) if not rule.startswith(lost)]
    last_drawn = engine.sample(table.with_row_index(ROW, 1).lazy(), table.height)[ROW][-1]
    table[last_drawn - 1, name] = cell
    assert on_columns(table, engine=engine) == kept and len(kept) == 5


def test_rules_on_single_columns_are_few():
    result = pumice.discover(random_table(random.Random(0), 100, 14, gaps=0, most=[25]), top=3)
    rules = parse("\n".join(result.rules.filter(ON_COLUMNS)["rule"]))
    assert [len(rule.columns) for rule in rules] == [5, 5, 4, 1, 1, 1]
    assert "11 more range rules held" in result.notes[-1]


def baskets_of(seed):
    rng = random.Random(seed)
    return [{f"i{int(12 * rng.random() ** 2)}" for _ in range(rng.randrange(1, 9))} for _ in range(150)]


@pytest.mark.parametrize("seed", range(2))
def test_itemsets_and_association_rules_as_by_brute_force(seed, engine, save):
    baskets = baskets_of(seed)
    source = save("".join(" ".join([*sorted(basket), min(basket)]) + "\r\n" for basket in baskets), "baskets.txt")
    counts = {items: sum(set(items) <= basket for basket in baskets) for items in subsets(sorted(set.union(*baskets)))}
    frequent = {items: count for items, count in counts.items() if items and count >= 4}
    options = {"baskets": True, "min_count": 4, "engine": engine}
    found = pumice.associations(source, itemsets=True, **options).data
    assert {tuple(items): count for items, count in found.select("items", "count").rows()} == frequent
    assert found.equals(pumice.associations(source, itemsets=True, baskets=True, min_count=4).data)
    wanted = {
        (left, right): pytest.approx((count / counts[left], count * 150 / counts[left] / counts[right,]))
        for items, count in frequent.items()
        for left in combinations(items, len(items) - 1)
        for right in set(items) - set(left)
        if left and count >= 0.6 * counts[left]
    }
    rules = pumice.associations(source, min_confidence="60%", **options).data
    assert {(tuple(left), right): (c, lift) for left, right, _, _, c, lift in rules.rows()} == wanted
    chosen = pumice.associations(source, min_confidence=0.6, antecedent="i2", consequent="i0", **options).data
    assert chosen.equals(rules.filter(pl.col("antecedent").list.contains("i2"), consequent="i0"))
    assert chosen.height


def test_associations_of_a_table(command, save):
    source = save([["port", "action"], *([22, "deny"] for _ in range(5)), *([80, "allow"] for _ in range(15))])
    assert "port=22" in command("associations", source, "--consequent", "action", "-o", "r.csv").stdout
    assert pl.read_csv("r.csv").rows() == [
        ("port=22", "action=deny", 5, 0.25, 1, 4),
        ("port=80", "action=allow", 15, 0.75, 1, 4 / 3),
    ]
    assert command("associations", source, "--min-count", 99).exit_code == 0


def test_a_column_as_antecedent_stands_for_any_of_its_values():
    table = pl.DataFrame({"cat": list("aabb"), "size": list("xxyy")})
    found = pumice.associations(table, antecedent="cat").data
    assert sorted(found.select("antecedent", "consequent").rows()) == [(["cat=a"], "size=x"), (["cat=b"], "size=y")]


def test_one_repeated_id_does_not_hide_a_key():
    table = pl.DataFrame({"id": [*range(399), 7], "n": [at % 5 for at in range(400)]})
    assert "unique id" in pumice.discover(table, kind="key").rules["rule"].to_list()
