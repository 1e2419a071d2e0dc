import random
from itertools import product

import pytest
from rule_oracles import broken

import pumice
from pumice.rules.parsing import parse

NAMES = ["x", "y", "z"]
# Two values that rules name, and two that they do not, are enough for two rows.
ROWS = [dict(zip(NAMES, cells, strict=True)) for cells in product("0123", repeat=3)]


def random_dependency(rng):
    def term(name):
        return name + (f' = "{rng.randrange(2)}"' if rng.random() < 0.5 else "")

    *left, right = rng.sample(NAMES, rng.randrange(1, 4))
    luck = rng.random()
    if luck < 0.2:
        return f"{right} in " + rng.choice(['("0", "1")', '("0", "1")', '("1")'])
    return f"unique {term(right)}" if luck < 0.3 else f"{', '.join(map(term, left))} -> {term(right)}"


def models(lines):
    """The tables of one row or two that keep the rules."""
    rules = parse("\n".join(lines))
    rows = [row for row in ROWS if not any(broken(rule, [row])[0] for rule in rules)]
    pairs = ([a, b] for at, a in enumerate(rows) for b in rows[at:])
    return [[row] for row in rows] + [pair for pair in pairs if not any(broken(rule, pair)[0] for rule in rules)]


@pytest.mark.parametrize("seed", range(40))
def test_as_by_brute_force(seed):
    rng = random.Random(seed)
    lines = [random_dependency(rng) for _ in range(rng.randrange(2, 8))]
    tables, answer = models(lines), pumice.rules_consistent(lines)
    assert bool(answer) == bool(tables)
    if not answer:
        core = list(map(str, answer.rules))
        assert not models(core)
        assert all(models(core[:at] + core[at + 1 :]) for at in range(len(core)))
        return
    for goal in (random_dependency(rng) for _ in range(8)):
        (rule,) = parse(goal)
        assert bool(pumice.rules_implies(lines, goal)) == (not any(broken(rule, table)[0] for table in tables)), goal
    cover = pumice.rules_minimize(lines).parts
    assert models(cover) == tables
    assert len(cover) == 1 or not any(
        pumice.rules_implies(cover[:n] + cover[n + 1 :], cover[n]) for n in range(len(cover))
    )


@pytest.mark.parametrize(
    ("lines", "cover"),
    [
        (["a -> b", "b -> c", "a, b -> c, d"], ["a -> b, d", "b -> c"]),
        (['s in ("m", "f")', 's = "m" -> b = 1', 's = "f" -> b = 1'], ['s in ("m", "f")', "-> b = 1"]),
        (["never a.x < b.x and a.x = b.x", "required x"], ["required x"]),
        (["never a.x < b.x and a.y > b.y", "never b.x <= a.x and b.y > a.y"], ["never b.x <= a.x and b.y > a.y"]),
        (["never a.x < 0", "never a.x < -5 and a.y = 1"], ["never a.x < 0"]),
        (["a -> b allow 1%", "a, c -> b"], ["a -> b allow 1%", "a, c -> b"]),
    ],
)
def test_covers(lines, cover):
    assert pumice.rules_minimize(lines).parts == cover


def test_the_commands(command, save):
    rules = save("age between 0 and 5\nzip -> city\nage > 7\n", "my.rules")
    result = command("rules", "consistent", rules)
    assert (result.exit_code, "line 1" in result.stdout, "line 2" in result.stdout) == (1, True, False)
    rules = save("-> zip\nzip -> city\n", "my.rules")
    assert command("rules", "implies", rules, "-> city").exit_code == 0
    assert command("rules", "implies", rules, "-> street").exit_code == 1
    assert command("rules", "minimize", rules).stdout == "-> zip, city\n"
    assert "`my table`" in command("rules", "sql", rules, "--table", "my table", "--dialect", "spark").stdout


def test_a_rule_about_emptiness_keeps_its_meaning():
    rule = 'never a.status = "open" and a.paid is not empty'
    assert pumice.rules_minimize([rule]).parts == [rule]
    assert not pumice.rules_implies([rule], "required email")
    assert pumice.rules_consistent(["never a.refund is not empty and a.charge is not empty"])
    assert pumice.rules_implies([rule, "required paid"], 'never a.status = "open"')


def test_a_number_is_not_its_spelling():
    assert pumice.rules_consistent(['-> x = "1.0"', "-> x = 1"])
    assert not pumice.rules_implies(["x in (1, 2)"], 'x in ("1", "2")')
    assert pumice.rules_minimize(["age >= 0", "age between 0 and 120"]).parts == ["age between 0 and 120"]
