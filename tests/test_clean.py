"""What `clean` finds, what it changes by default, and what it leaves alone."""

import random
from collections import Counter, defaultdict

import polars as pl
import pytest

import pumice


def found(data, **options):
    """{value: (suggestion, status)} for the findings about cells."""
    frame = pumice.clean(pl.DataFrame(data), **options).findings.frame.drop_nulls("column")
    return {value: (new, status) for value, new, status in frame.select("value", "suggestion", "status").rows()}


TOWNS = ["Lisbon", "Porto", "Braga"] * 12
DAYS = [f"2024-03-{day:02}" for day in range(1, 29)]
NUMBERS = [str(n * 997) for n in range(1, 30)]
PHONES = [f"(205) 555-01{n:02}" for n in range(30)]
FINDINGS = [
    (TOWNS, "Porto ", "Porto", "applied"),
    (TOWNS, "\u200bBraga\u00a0", "Braga", "applied"),
    (TOWNS, "  ", "", "applied"),
    (TOWNS, "    Faro", "Faro", "suggested"),
    (["New York"] * 9, "New  York", "New York", "applied"),
    (TOWNS, "Vila  Real", "Vila Real", "suggested"),
    (TOWNS, "SetÃºbal", "Setúbal", "applied"),
    (TOWNS, "ÐœÐ¸Ñ€", "Мир", "applied"),
    (TOWNS, "\ufffdvora", None, "flagged"),
    (TOWNS, "LISBON", "Lisbon", "applied"),
    (TOWNS, "Lisobn", "Lisbon", "applied"),
    (TOWNS, " Lisobn", "Lisbon", "applied"),
    (TOWNS, "Porta", "Porto", "suggested"),
    (TOWNS, "n/a", "", "suggested"),
    (NUMBERS, "-", "", "suggested"),
    (NUMBERS, "12,500", "12500", "suggested"),
    (NUMBERS, "$40", "40", "suggested"),
    (NUMBERS, "many", None, "flagged"),
    ([f"{n}.25" for n in range(20)], "3,5", "3.5", "suggested"),
    ([f"{n} kg" for n in range(20)], "25KG", "25 kg", "suggested"),
    (DAYS, "31/01/2024", "2024-01-31", "suggested"),
    (DAYS, "5 May 2024", "2024-05-05", "suggested"),
    (DAYS, "01/02/2024", None, "flagged"),
    (DAYS, "2024-02-30", None, "flagged"),
    (DAYS, "2024-01-31 10:30", None, "flagged"),
    ([f"{day}T10:00:00Z" for day in DAYS[::-3] + DAYS], "2024-02-30T10:00:00Z", None, "flagged"),
    (["yes", "no"] * 9, "Y", "yes", "suggested"),
    (PHONES, "205.555.0199", "(205) 555-0199", "suggested"),
    ([f"0{n}" for n in range(2100, 2130)], "1907", "01907", "suggested"),
]


@pytest.mark.parametrize(("usual", "odd", "suggestion", "status"), FINDINGS, ids=[case[1] for case in FINDINGS])
def test_one_odd_value(usual, odd, suggestion, status):
    assert found({"x": [*usual, odd]}) == {odd: (suggestion, status)}


REAL = [
    ("Iran", "Iraq"),
    ("Ireland", "Iceland"),
    ("Australia", "Austria"),
    ("Slovakia", "Slovenia"),
    ("Nigeria", "Niger"),
    ("Daniel", "Daniela"),
    ("Male", "Female"),
    ("active", "inactive"),
    ("typical", "atypical"),
    ("Hepatitis B", "Hepatitis C"),
    ("Grade II", "Grade III"),
    ("Room 101", "Room 102"),
    ("Model 3", "Model 30"),
    ("AB+", "AB-"),
    ("<=50K", ">=50K"),
    ("C", "C#"),
    ("XL", "XXL"),
    ("mW", "MW"),
    ("North Street", "South Street"),
    ("Jose", "José"),
    ("100", "1000"),
    ("1.5", "15"),
    ("2024-01-01", "2024-01-10"),
    ("10.0.0.1", "10.0.0.11"),
    ("NO", "NA"),
    ("Sao", "SÃO"),
    ("Ibuprofen 200mg", "Ibuprofen 20mg"),
    ("Aspirin 100mg", "Aspirin 100mcg"),
    ("500 g", "500 kg"),
    ("mmol/L", "nmol/L"),
    ("Mbps", "MBps"),
    ("jsmith", "jasmith"),
    ("jsmith@example.org", "jsmth@example.org"),
    ("TSH-BLU-XL", "TSH-BLU-XXL"),
    ("Methanol", "Ethanol"),
    ("Profesor", "Profesora"),
    ("12 Oak Street, Hull", "12B Oak Street, Hull"),
    ("volume", "25 Å³"),
    ("word", "“IRMÃ”"),
]


@pytest.mark.parametrize(("common", "rare"), REAL)
def test_rare_is_not_wrong(common, rare):
    assert pumice.clean(pl.DataFrame({"x": [common] * 40 + [rare]})).findings.count("applied") == 0


def test_real_neighbours_do_not_vouch_for_each_other():
    ions = ["Nitrate", "Sulfate", "Chloride"] * 200 + ["Nitrite"] * 30 + ["Sulfite"] * 2
    assert pumice.clean(pl.DataFrame({"ion": ions})).findings.count("applied") == 0


def test_a_surname_needs_more_than_a_likeness():
    assert found({"surname": ["Thompson"] * 40 + ["Thomson"]}) == {"Thomson": ("Thompson", "suggested")}


def test_a_rare_value_that_fills_a_group_is_kept_even_by_accept_all():
    rows = [{**row, "state": "Lisbon"} for row in places()] + [
        {"id": "999", "zip": "99501", "city": "x", "state": "Lisbno"}
    ] * 3
    assert pumice.clean(pl.DataFrame(rows), accept="all").data.to_dicts() == rows


def test_orders_in_time_order_are_no_log():
    times = [f"2024-05-{day:02} 10:{day * 7 % 60:02}:{day * day % 60:02}" for day in range(1, 29)]
    assert found({"created": times, "town": [*TOWNS[:27], "Lisobn"]}) == {"Lisobn": ("Lisbon", "applied")}


def test_a_file_in_a_code_page_is_repaired_in_it(save, tmp_path):
    pumice.clean(save("id,city\n1,Köln\n2,Bonn \n3,München\n".encode("cp1252")), tmp_path / "run")
    assert (tmp_path / "run" / "clean.csv").read_bytes() == "id,city\n1,Köln\n2,Bonn\n3,München\n".encode("cp1252")


def test_a_near_miss_in_an_open_vocabulary_is_not_changed():
    others = ["Faro", "Beja", "Viseu", "Guarda", "Leiria", "Aveiro", "Tomar", "Sines"]
    assert found({"town": [*TOWNS, *others, "Lisobn"]}) == {"Lisobn": ("Lisbon", "suggested")}


def places(changes=(), size=25):
    cities = {"35233": "birmingham", "36301": "dothan", "35957": "boaz", "36801": "opelika", "35631": "florence"}
    rows = [{"zip": key, "city": city} for key, city in cities.items() for _ in range(size)]
    rows = [{"id": str(at), **row} for at, row in enumerate(rows)]
    for at, name, value in changes:
        rows[at][name] = value
    return rows


def test_a_near_miss_of_its_group_is_repaired_with_a_reason(engine):
    result = pumice.clean(pl.DataFrame(places([(3, "city", "birmxngham")])), engine=engine)
    assert result.findings.frame.select("row", "column", "reason", "status").rows() == [
        (4, "city", "24 of 25 rows with zip 35233 say 'birmingham'", "applied")
    ]
    assert result.data.to_dicts() == places()


def test_an_amount_that_only_one_kind_of_row_has_suggests_that_kind():
    fees = [str(n * 37 % 900 + 1) if n % 3 == 0 else "0" for n in range(900)]
    ways = ["collected" if fee == "0" else "shipped" for fee in fees]
    assert "collected" not in found({"way": ways, "fee": fees})
    ways[30] = "collected"
    assert found({"way": ways, "fee": fees})["collected"] == ("shipped", "suggested")


def test_other_contradictions_are_only_suggested():
    rows = places([(3, "city", "hoover"), (30, "zip", "36302"), (60, "city", None)])
    assert found(rows) == {
        "hoover": ("birmingham", "suggested"),
        "36302": ("36301", "suggested"),
        None: ("boaz", "suggested"),
    }
    assert pumice.clean(pl.DataFrame(rows), accept="all").data.to_dicts() == places()


def test_two_cells_that_accuse_each_other_are_not_both_changed():
    rows = places([(3, "city", "dothan")])
    assert found(rows, accept="all") == {"35233": ("36301", "suggested"), "dothan": ("birmingham", "suggested")}
    rows = [{**row, "phone": "tel-" + right["city"]} for row, right in zip(rows, places(), strict=True)]
    assert found(rows, accept="all") == {"dothan": ("birmingham", "applied")}


def test_a_value_with_its_own_group_is_real():
    rows = [*places(), *({"id": f"20{n}", "zip": "99999", "city": "birmingam"} for n in range(3))]
    assert found(rows) == {}


def test_exceptions_that_one_shop_explains_are_real():
    items = ["rake", "hose", "trowel", "shears", "gloves", "twine"]
    shops = [(f"shop {n}", "uk") for n in range(30)] + [("shop 30", "us")]
    rows = [{"shop": shop, "item": item, "listing": f"{site}/{item}"} for shop, site in shops for item in items]
    assert pumice.clean(pl.DataFrame(rows), accept="all").findings.count("applied") == 0


@pytest.mark.parametrize("options", [{"accept": "none"}, {"protect": "zip,city"}, {"key": ["city"]}, {"log": True}])
def test_what_keeps_a_repair_from_being_made(options):
    assert found(places([(3, "city", "birmxngham")]), **options) == {"birmxngham": ("birmingham", "suggested")}


def test_the_key_is_in_every_finding():
    frame = pl.DataFrame(places([(3, "city", "birmxngham")])).with_columns(value="id")
    findings = pumice.clean(frame, key="id,value").findings.frame
    assert findings.select("value", "id", "key_value").rows() == [("birmxngham", "3", "3")]


def test_a_log_is_left_alone(save, tmp_path):
    rows = [
        [f"2024-05-01 10:00:{n:02}", f"10.0.0.{n}", "administrator" if n != 9 else "adminsitrator"] for n in range(40)
    ]
    result = pumice.clean(source := save([["time", "from", "role"], *rows]), tmp_path / "run")
    assert (tmp_path / "run" / "clean.csv").read_bytes() == source.read_bytes()
    assert "Taken for a log" in result.notes[0]
    assert pumice.clean(source, log=False).findings.count("applied") == 1


def test_a_repair_that_the_encoding_cannot_hold_is_suggested(save, tmp_path):
    source = save("id,city\n1,Oslo\n2,GdaÅ„sk\n".encode("cp1252"))
    result = pumice.clean(source, tmp_path / "run", encoding="cp1252")
    assert result.findings.frame.select("suggestion", "status").rows() == [("Gdańsk", "suggested")]


@pytest.mark.parametrize("accept", ["safe", "all"])
def test_every_engine_writes_the_same_run(orders, tmp_path, engine, accept):
    plain, other = tmp_path / "plain", tmp_path / "other"
    pumice.clean(orders, plain, accept=accept)
    pumice.clean(orders, other, accept=accept, engine=engine)
    assert {path.name: path.read_bytes() for path in other.iterdir()} == {
        path.name: path.read_bytes() for path in plain.iterdir()
    }


def damaged(seed):
    rng = random.Random(seed)
    rows = [{**row, "state": row["zip"][:2], "*": rng.choice(TOWNS)} for row in places(size=12)]
    for row in rng.sample(rows, 25):
        name = rng.choice(["zip", "city", "state", "*"])
        value = row[name]
        row[name] = rng.choice(
            [value[1:], value + " ", value.upper(), "n/a", None, rng.choice(rows)[name], f" {value}x"]
        )
    return pl.DataFrame(rows + rows[:5]).drop("id")


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("accept", ["safe", "all"])
def test_the_recipe_makes_the_applied_findings_and_no_other_change(seed, accept):
    frame = damaged(seed)
    result, wanted = pumice.clean(frame, accept=accept), frame.to_dicts()
    for row, name, value, new in (
        result.findings.having("applied").select("row", "column", "value", "suggestion").rows()
    ):
        assert wanted[row - 1][name] == value != new
        wanted[row - 1][name] = new or None
    assert result.recipe.steps
    assert pumice.apply(result.recipe, frame).data.to_dicts() == result.data.to_dicts() == wanted


@pytest.mark.parametrize("seed", range(3))
def test_dependencies_are_counted_as_by_brute_force(seed, engine):
    rng = random.Random(seed)
    keys = [rng.randrange(40) for _ in range(400)]
    frame = pl.DataFrame({"key": keys, "noise": [rng.randrange(9) for _ in keys]})
    frame = frame.with_columns(half=pl.Series(key // 4 if rng.random() < 0.95 else 99 for key in keys))
    groups = defaultdict(Counter)
    for key, _, half in frame.rows():
        groups[key][half] += 1
    (rule,) = pumice.clean(frame, engine=engine).dependencies
    assert str(rule.rule) == "key -> half"
    assert rule.violations == sum(group.total() - max(group.values()) for group in groups.values())


def test_the_example(orders):
    result = pumice.clean(orders)
    applied = dict(result.findings.having("applied").select("value", "suggestion").rows())
    assert {"Berlni": "Berlin", "KÃ¶ln": "Köln", "75OO1": "75001", "Deliverd": "Delivered"}.items() <= applied.items()
    assert "NA" in result.data["country"]
    assert "NA" not in result.findings.frame["value"]
    assert result.findings.frame.filter(kind="duplicate").height == 1


def test_a_category_that_misses_the_sample_is_no_fault():
    rows = 400_000
    rare = pl.Series(dtype=pl.String).clear(rows).scatter([0, 1], ["ab", "cd"])
    result = pumice.clean(pl.DataFrame({"rare": rare, "amount": pl.int_range(rows, eager=True) % 2}))
    assert not result.profile.sample["rare"].count()
    assert not result.findings.count("applied")
