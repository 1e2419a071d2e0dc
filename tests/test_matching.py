import json
import random
import string
from collections import Counter

import numpy as np
import polars as pl
import pytest
from rapidfuzz.distance import OSA

import pumice
from pumice import InputError
from pumice.matching.records import kernels
from pumice.matching.records.vectors import Vectors, words_of


def word(rng):
    return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(5, 9)))


def people(count, seed=1):
    rng = random.Random(seed)
    names, towns = [word(rng) for _ in range(80)], [word(rng) for _ in range(20)]
    return [[rng.choice(names), word(rng), rng.choice(towns), str(rng.randrange(10**8, 10**9))] for _ in range(count)]


def damaged(row, rng):
    row, at = list(row), rng.randrange(len(row))
    row[at] = rng.choice([None, row[at][:2] + row[at][3:], row[at].upper() + "."])
    return row


def frame(rows, names=("first", "last", "town", "phone")):
    return pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")


def test_duplicates_are_found_and_ids_ignored(engine):
    rng, rows = random.Random(2), people(400)
    twins = [rng.randrange(400) for _ in range(150)]
    table = frame(rows + [damaged(rows[at], rng) for at in twins]).with_columns(
        id="C-" + pl.int_range(550).cast(pl.String)
    )
    result = pumice.dedupe(table, engine=engine)
    assert result.data["cluster"].to_list() == [*range(1, 401), *(at + 1 for at in twins)]
    assert result.notes == ["Left out as row ids: id."]
    assert result.explain(1, 2)["bits"].sum() < -5 < 5 < result.explain(twins[0] + 1, 401)["bits"].sum()


@pytest.mark.parametrize("count", [2, 30, 2000])
def test_a_table_without_duplicates_yields_none(count):
    assert pumice.dedupe(frame(people(count))).to_dict()["duplicates"] == 0


def test_rows_of_one_kind_are_no_duplicates(orders):
    table = pl.read_csv(orders, infer_schema=False)
    assert pumice.dedupe(table).to_dict()["duplicates"] <= 0.05 * table.height


def test_merging_rules_in_a_tiny_table():
    rows = [
        ["Ann Lee", "12 Mill Road", "555-0101", "2024-01-05", "web"],
        ["Ann Lee", "12 Mill Rd", "555-0102", "2024-03-01", "crm"],
        ["Bo Ray", "7 High Street", "555-0999", "2022-02-02", "web"],
        ["Anne Lee", "12 Mill Road", None, "2024-09-09", "web"],
        ["Cy Orr", "3 Park Lane", "555-0444", "2021-07-07", "crm"],
    ]
    table = frame(rows, ["name", "street", "phone", "seen", "from"])

    def first(**rules):
        return pumice.dedupe(table, merge=True, rules=rules, columns="name,street").data.row(0)

    assert first() == ("Ann Lee", "12 Mill Road", "555-0101", "2024-01-05", "web", 1, "1 2 4")
    assert first(name="longest", street="trusted:from:crm|web", phone="newest:seen")[:3] == (
        "Anne Lee",
        "12 Mill Rd",
        "555-0102",
    )
    with pytest.raises(InputError, match="no merging rule"):
        first(name="best")


def test_answers_bind_the_clusters(command, save, tmp_path):
    rows = people(60)
    source = save([["first", "last", "town", "phone"], *rows, rows[0], rows[5]])
    assert json.loads(command("dedupe", source, "--ask", 3, "--answers", "a.csv", "--json").stdout)["duplicates"] == 2
    assert pl.read_csv(tmp_path / "a.csv").select("left_row", "match", "last (right)").shape == (3, 3)
    save("left_row,right_row,match\n61,1,No\n2,3,y\n4,5,\n", "a.csv")
    assert "likely" in command("dedupe", source, "--answers", "a.csv", "--explain", "1,61", "-o", "o.csv").stdout
    clusters = pl.read_csv(tmp_path / "o.csv")["cluster"]
    assert clusters[0] != clusters[60] and clusters[1] == clusters[2] and clusters[5] == clusters[61]


@pytest.mark.parametrize(
    ("count", "copies", "relation"), [(300, 1, "one to one"), (300, 3, "many to one"), (6, 1, "one to one")]
)
def test_linking(count, copies, relation):
    rng, rows = random.Random(3), people(2 * count)
    sources = [at for at in range(count // 3, count) for _ in range(copies)]
    left = frame([damaged(rows[at], rng) for at in sources] + rows[count : count + count // 3])
    result = pumice.link(left, frame(rows[:count], ["first", "Last Name", "town", "phone"]))
    found, true = (
        set(result.data.select("left_row", "right_row").rows()),
        {(a + 1, b + 1) for a, b in enumerate(sources)},
    )
    assert (result.relation, result.columns["last"]) == (relation, "Last Name")
    assert len(found ^ true) <= len(true) // 50


def test_edit_distances_are_those_of_a_library():
    rng = random.Random(4)
    texts = ["".join(rng.choices("abc", k=rng.choice([0, 1, 3, 8, 64]))) for _ in range(60)]
    left, right = (each.ravel().astype(np.int32) for each in np.indices((60, 60)))
    starts, data = np.cumsum([0, *map(len, texts)]), np.frombuffer("".join(texts).encode(), np.uint8)
    wanted = [OSA.distance(texts[a], texts[b]) for a, b in zip(left, right, strict=True)]
    assert kernels.edit_distances(left, right, starts, data).tolist() == wanted


def test_retrieval_is_that_of_brute_force_and_bounded():
    rng = random.Random(5)
    vectors = Vectors.of(
        80, [(words_of(pl.Series([" ".join(rng.choices("abcdefghijklm", k=4)) for _ in range(80)])), 1.0)]
    )
    everyone = (each.ravel().astype(np.int32) for each in np.indices((80, 80)))
    cosines = vectors.cosines(*everyone).reshape(80, 80) * (1 - np.eye(80))
    left, right = vectors.nearest(range(80), range(80), 3, 10_000)
    assert np.allclose(cosines[left, right].reshape(80, 3), -np.sort(-cosines)[:, :3], atol=1e-6)
    alike = Vectors.of(5000, [(words_of(pl.Series(["same"] * 5000)), 1.0)])
    left, right = alike.nearest(range(5000), range(5000), 2, 20)
    assert set(Counter(left.tolist()).values()) == {2} and abs(left - right).max() <= 20


def test_one_link_makes_no_chain():
    pairs = [(0, 1, 0.99), (2, 3, 0.99), (1, 2, 0.9), (0, 2, 0.01), (0, 3, 0.01), (1, 3, 0.01)]
    left, right, chances = (np.array(each, kind) for each, kind in zip(zip(*pairs, strict=True), "iif", strict=True))
    a, b, c, d = kernels.average_linkage(4, left, right, chances, 0.4)
    assert a == b != c == d
