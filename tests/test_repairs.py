"""Damage that takes more than a vote: systematic, slid, in units, or among sources."""

import random

import polars as pl
from test_clean import TOWNS, found, places

import pumice


def mended(table):
    return pumice.clean(pl.DataFrame(table), accept="all").data


def test_a_suffix_on_half_the_rows_is_only_suggested():
    truth = ["Open", "Closed", "Waiting"] * 20
    dirty = {"state": [value + "qq" * (at % 2) for at, value in enumerate(truth)]}
    assert mended(dirty)["state"].to_list() == truth
    assert {status for _, status in found(dirty).values()} == {"suggested"}
    assert found({"state": ["paid", "unpaid", "sent", "unsent", "read", "unread"] * 10}) == {}


def test_damage_that_outvotes_the_truth_in_a_group():
    names = ["Barbara", "Amanda", "Natasha", "Samantha", "Marianne", "Dagmar", "Lazaros", "Tamara"]
    rows = [(str(key), name, n < (4 if key == 0 else 1)) for key, name in enumerate(names) for n in range(7)]
    dirty = {"key": [row[0] for row in rows], "name": [n.replace("a", "#") if is_hit else n for _, n, is_hit in rows]}
    assert mended(dirty)["name"].to_list() == [row[1] for row in rows]


def test_a_word_that_slid_goes_back():
    truth = [(f"Town{n % 11}", ["OR", "WA", "ID"][n % 7 % 3]) for n in range(60)]
    dirty = [(f"{town} {state}", None) if at % 12 == 0 else (town, state) for at, (town, state) in enumerate(truth)]
    assert mended(pl.DataFrame(dirty, ["town", "state"], orient="row")).rows() == truth


def test_a_unit_in_several_spellings_becomes_plain_numbers():
    sizes = [f"{n} {unit}" for n in (5, 12, 16) for unit in ("kg", "KG.", "kilogram") * 3]
    assert mended({"size": [*sizes, "9 lb"]})["size"].to_list() == [*["5"] * 9, *["12"] * 9, *["16"] * 9, "9 lb"]


def test_odd_amounts():
    usual = [f"{60 + n % 40}.{n % 10}" for n in range(100)]
    assert found({"kg": [*usual, "71500", "82300", "-999", "-999"]}) == {
        "71500": ("71.5", "suggested"),
        "82300": ("82.3", "suggested"),
        "-999": ("", "suggested"),
    }
    assert found({"income": [str(int(1.2**n)) for n in range(20, 80)]}) == {}
    assert found({"share": [f"0.{n}" for n in range(10, 50)] + ["25%"]}) == {"25%": ("0.25", "suggested")}


def test_escapes():
    assert found({"x": [*TOWNS, "O''Neil", "R&amp;D"]}) == {
        "O''Neil": ("O'Neil", "suggested"),
        "R&amp;D": ("R&D", "suggested"),
    }


def test_an_empty_amount_gets_a_prediction_that_is_never_applied():
    rng = random.Random(1)
    kinds = [rng.choice(["van", "lorry"]) for _ in range(200)]
    table = {
        "kind": ["van", *kinds],
        "kg": [None, *(str(rng.randrange(500) + (9000 if k == "lorry" else 2000)) for k in kinds)],
    }
    (suggestion, status), *others = found(table, accept="all").values()
    assert 2150 < int(suggestion) < 2350 and status == "suggested" and not others


def test_careful_sources_outweigh_careless_ones():
    rng, rows, truth = random.Random(2), [], []
    for item in range(60):
        right = [str(rng.randrange(1000, 9999)) for _ in range(3)]
        for source in "abcde":
            rows.append(
                [
                    source,
                    f"i{item}",
                    *(str(rng.randrange(1000, 9999)) if source > "b" and rng.random() < 0.6 else v for v in right),
                ]
            )
            truth.append((source, f"i{item}", *right))
    result = mended(pl.DataFrame(rows, ["source", "item", *"xyz"], orient="row")).rows()
    assert sum(a != b for a, b in zip(result, truth, strict=True)) < 0.1 * sum(
        tuple(a) != b for a, b in zip(rows, truth, strict=True)
    )


def test_sources_that_report_on_nothing_are_no_witnesses():
    sources, gaps = [f"s{at}" for at in range(380)], [None] * 380
    things, said = ([*gaps, *(f"{letter}{at // 2}" for at in range(20))] for letter in "tv")
    table = pl.DataFrame({"source": sources + [None] * 20, "thing": things, "said": said})
    assert pumice.clean(table).data.equals(table)


def test_a_row_that_differs_in_all_that_a_key_decides_is_an_exception():
    rows = [{**row, "county": row["city"][::-1], "mayor": row["city"].upper()} for row in places()]
    rows[3] |= {"city": "leeds", "county": "jefferson", "mayor": "MILLER"}
    assert mended(rows).to_dicts() == rows


def test_no_repair_breaks_a_rule_that_the_input_kept():
    ids = {"ref": [f"A-{n}" for n in range(100, 130)] + ["A-107 "]}
    ((reason, status),) = pumice.clean(pl.DataFrame(ids)).findings.frame.select("reason", "status").rows()
    assert status == "suggested" and "would break unique ref" in reason
    table = pl.DataFrame({"town": [*TOWNS, "Lisobn"], "day": [*range(36), 0]})
    assert found(table, rules=["unique town, day"]) == {"Lisobn": ("Lisbon", "suggested")}


def test_relatives_who_share_an_account_keep_their_names():
    pairs = [("Daniel", "Daniela"), ("Francis", "Frances"), ("Christian", "Christina"), ("Omar", "Omar"), ("Li", "Li")]
    rows = [(f"A{at}", f"{pair[n == 4]} Smith") for at, pair in enumerate(pairs) for n in range(10)]
    assert pumice.clean(pl.DataFrame(rows, ["account", "passenger"], orient="row")).findings.count("applied") == 0
