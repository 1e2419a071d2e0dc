import json
import random
import string
from collections import Counter
from itertools import combinations, compress, product

import numpy as np
import polars as pl
import pytest
from rapidfuzz.distance import OSA
from typer.testing import CliRunner

import pumice
from pumice import InputError
from pumice.cli.main import app
from pumice.matching.edit_kernels import centres
from pumice.matching.records import kernels
from pumice.matching.records.columns import Column, coded
from pumice.matching.records.differences import Differences
from pumice.matching.records.linkage import LENIENCE, average_linkage, one_to_one
from pumice.matching.records.merging import merged
from pumice.matching.records.vectors import Vectors
from pumice.matching.tokens import words_of
from pumice.values.splicing import bytes_of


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


def test_the_most_frequent_value_wins_in_a_huge_cluster():
    rows = pl.DataFrame({"town": ["Olso", "Oslo"]})[np.repeat([0, 1], [1000, 430_000])]
    assert merged(rows, pl.ones(rows.height, pl.Int32, eager=True), {}, rows.get_column).item() == "Oslo"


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


def test_cosines_are_those_of_dense_tf_idf():
    rng = random.Random(13)
    values = [[str(rng.randrange(60)) for _ in range(rng.choice([1, 3, 70]))] for _ in range(12)]
    words, weights = words_of(pl.Series(list(map(" ".join, values)))), (1.0, 0.5)
    codes = [np.array(rng.choices(range(first, 12), k=30), np.int32) for first in (0, -1)]
    dense = np.zeros((30, 60))
    for own, weight in zip(codes, weights, strict=True):
        for row in np.flatnonzero(own >= 0):
            np.maximum.at(dense[row], list(map(int, values[own[row]])), weight)
    dense *= np.log1p(30 / (dense > 0).sum(axis=0).clip(1))
    dense /= np.linalg.norm(dense, axis=1, keepdims=True)
    vectors = Vectors.of(30, [(words, weight) for weight in weights], codes)
    everyone = (each.ravel().astype(np.int32) for each in np.indices((30, 30)))
    assert np.allclose(vectors.cosines(*everyone).reshape(30, 30), dense @ dense.T, atol=1e-5)


def random_pairs(seed, count=14):
    pairs = random.Random(seed).sample(list(combinations(range(count), 2)), 2 * count)
    return pairs, *np.array(pairs, np.int32).T.copy()


@pytest.mark.parametrize(("known", "wary"), [([], False), ([], True), ([7, 3, 7], False)])
def test_linkage_is_that_of_brute_force(known, wary):
    for seed in range(30):
        pairs, left, right = random_pairs(seed)
        chances = np.sort(np.random.default_rng(seed).random(len(pairs), np.float32))[::-1].copy()
        saved = [{row for row, own in enumerate(known) if own == cluster} for cluster in set(known)]
        clusters = saved + [{row} for row in range(len(known), 14)]
        for pair in pairs[: (chances >= 0.6).sum()]:
            ours, theirs = (next(each for each in clusters if row in each) for row in pair)
            if ours is not theirs and max(min(ours), min(theirs)) >= len(known):
                between = chances[[bool(ours & {*each} and theirs & {*each}) for each in pairs]]
                if between.sum() >= 0.6 * max(len(between), wary * min(len(ours), len(theirs))) ** LENIENCE:
                    clusters.remove(theirs)
                    ours |= theirs
        found = average_linkage(14, left, right, chances, 0.6, np.array(known, np.int32), wary)
        assert {frozenset(np.flatnonzero(found == each)) for each in found} == set(map(frozenset, clusters))


def test_each_pair_is_taken_unless_an_earlier_one_has_its_row():
    for seed in range(30):
        pairs, left, right = random_pairs(seed)
        taken = one_to_one(14, left, right).tolist()
        assert taken == [
            all({*pair}.isdisjoint(each) for each in compress(pairs[:at], taken)) for at, pair in enumerate(pairs)
        ]


def test_each_value_follows_its_first_leader_that_follows_none():
    for seed in range(30):
        pairs, leaders, followers = random_pairs(seed)
        order, wanted = np.lexsort((leaders, followers)), []
        for value in range(14):
            wanted.append(min((a for a, b in pairs if b == value and wanted[a] == a), default=value))
        assert centres(14, leaders[order], followers[order]).tolist() == wanted


def test_one_link_makes_no_chain():
    pairs = [(0, 1, 0.99), (2, 3, 0.99), (1, 2, 0.9), (0, 2, 0.01), (0, 3, 0.01), (1, 3, 0.01)]
    left, right, chances = (np.array(each, kind) for each, kind in zip(zip(*pairs, strict=True), "iif", strict=True))
    a, b, c, d = average_linkage(4, left, right, chances, 0.4)
    assert a == b != c == d


def with_twins(count=300, twins=100):
    rng, rows = random.Random(6), people(count)
    return rows + [damaged(rows[at], rng) for at in range(twins)], [*range(1, count + 1), *range(1, twins + 1)]


def test_a_household_is_not_one_person():
    rng = random.Random(7)
    homes = [[word(rng), f"{rng.randrange(99)} {word(rng)} Road", str(rng.randrange(10**4, 10**5))] for _ in range(200)]
    rows = [[word(rng), str(rng.randrange(10**8, 10**9)), *home] for home in homes for _ in range(3)]
    rows += [damaged(row, rng) for row in rows[::10]]
    clusters = pumice.dedupe(frame(rows, ["first", "phone", "last", "street", "zip"])).clusters.to_list()
    assert sum(a != b for a, b in zip(clusters, [*range(1, 601), *range(1, 601, 10)], strict=True)) <= 3


def test_columns_that_differ_in_every_copy_do_not_hide_duplicates():
    rng, (rows, truth) = random.Random(8), with_twins()
    rows = [[*row, f"{rng.getrandbits(128):032x}", f"{rng.random() * 900:.2f}"] for row in rows]
    assert pumice.dedupe(frame(rows, [*"abcd", "token", "balance"])).clusters.to_list() == truth


def test_swapped_fields_and_kinds():
    rows, _ = with_twins()
    rows += [[row[1], row[0], row[2], "+1 " + row[3]] for row in rows[200:210]]
    result = pumice.dedupe(frame(rows))
    assert result.explain(201, 401)["level"].head(4).to_list() == ["very close", "very close", "equal", "equal"]
    assert pumice.dedupe(frame(rows), compare={"first": "exact"}).explain(201, 401)["level"][0] == "different"
    with pytest.raises(InputError, match="no comparison 'fuzzy'"):
        pumice.dedupe(frame(rows), compare={"first": "fuzzy"})


def test_each_table_has_its_own_date_format():
    rows, days = people(40), [(1950 + at, at % 12 + 1, at % 28 + 1) for at in range(40)]
    left, right = (
        frame([[*row, form.format(*day)] for row, day in zip(rows, days, strict=True)], [*"abcd", "born"])
        for form in ("{}-{:02}-{:02}", "{1}/{2}/{0}")
    )
    assert pumice.link(left, right).explain(3, 3).filter(column="born")["level"].item() == "equal"


def test_one_column_of_titles():
    titles = ["The Art of Baking, Volume 1", "The Art of Baking, Volume 2", "Art of baking (volume 1)", "Night Trains"]
    assert pumice.dedupe(pl.DataFrame({"title": [*titles, "Nigth Trains"]})).clusters.to_list() == [1, 2, 1, 3, 3]


def test_equal_rows_are_copies_unless_chance_explains_them():
    rows = people(200)
    assert pumice.dedupe(frame(rows + rows[:1] * 5000)).sizes.max() == 5001
    rng = random.Random(9)
    survey = frame([[rng.choice(["yes", "no", "maybe"]) for _ in range(4)] for _ in range(500)], "abcd")
    assert pumice.dedupe(survey).to_dict()["duplicates"] == 0


def test_blocks_are_never_crossed():
    rows, _ = with_twins()
    table = frame(rows).with_columns(shop=pl.Series(["a"] * 350 + ["b"] * 50))
    assert pumice.dedupe(table, block="shop", columns="first,last,town,phone").to_dict()["duplicates"] == 50


def test_a_saved_model_keeps_the_ids(tmp_path):
    (rows, _), rng, model = with_twins(), random.Random(10), tmp_path / "people.model"
    pumice.dedupe(frame(rows), save_model=model)
    new = people(2, seed=11)
    later = frame([new[0], damaged(rows[250], rng), rows[7], new[1], damaged(new[0], rng)])
    assert pumice.dedupe(later, model=model, save_model=model).clusters.to_list() == [301, 251, 8, 302, 301]
    assert pumice.dedupe(frame(new[1:]), model=model, merge=True).data.row(0) == (*new[1], 302, "1")
    model.write_bytes(model.read_bytes()[:-9])
    with pytest.raises(InputError, match="not a model"):
        pumice.dedupe(later, model=model)


def test_replies_bind_and_are_saved(tmp_path):
    (rows, _), asked, file = with_twins(), [], tmp_path / "answers.csv"

    def prompt(one, other, why):
        asked.append((one, other))
        return "quit" if len(asked) == 8 else "skip" if len(asked) == 2 else "no"

    clusters = pumice.dedupe(frame(rows), ask=20, prompt=prompt, answers=file).clusters
    answered = [asked[0], *asked[2:7]]
    assert len(set(asked)) == 8 and pl.read_csv(file).select("left_row", "right_row").rows() == answered
    assert all(clusters[a - 1] != clusters[b - 1] for a, b in answered)
    with pytest.raises(InputError, match="made for other data"):
        pumice.dedupe(frame(rows[::-1]), answers=file)


@pytest.mark.parametrize("count", [8, 200])
def test_answers_bind_links(count, save):
    rows = people(count)
    answers = save("left_row,right_row,match\n1,1,no\n2,3,yes\n", "answers.csv")
    links = pumice.link(frame(rows), frame(rows), answers=answers).data.select("left_row", "right_row").rows()
    assert (1, 1) not in links and (2, 3) in links and (5, 5) in links


def test_reports_keep_text_as_text(tmp_path):
    names = ["<script>Ann</script> Lee", "<script>Ann</script> Leigh", "Bo Ray", "Cy Orr"]
    table = pl.DataFrame({"<b>": names})
    pumice.dedupe(table, threshold=0.001, report=tmp_path / "a.html")
    pumice.link(table, table, report=tmp_path / "b.html")
    first, second = ((tmp_path / name).read_text() for name in ("a.html", "b.html"))
    assert "&lt;script&gt;Ann" in first and "<script" not in first + second and "Scores" in second


def test_clean_merges_as_a_step_that_can_be_undone(save, tmp_path):
    rows, _ = with_twins(60, 10)
    source = save([["first", "last", "town", "phone"], *rows])
    result = pumice.clean(source, run := tmp_path / "run", dedupe=True)
    assert result.findings.frame.filter(kind="duplicate", status="applied")["row"].to_list() == [*range(61, 71)]
    assert pumice.apply(run, source).data.equals(result.data) and result.data.height == 60
    assert pumice.apply(run, source, skip=[len(result.recipe.steps)]).data.height == 70


def test_words_are_found_as_by_brute_force():
    rng = random.Random(12)
    texts = [["".join(rng.choices("a1", k=rng.randint(1, 3))) for _ in range(rng.randint(1, 5))] for _ in range(40)]
    left, right = (each.ravel().astype(np.int32) for each in np.indices((40, 40)))
    data = bytes_of(pl.Series([" ".join(words) + " " for words in texts]))
    for a, b, found in zip(left, right, kernels.words_found(left, right, *data, *data).tolist(), strict=True):
        runs = {"".join(texts[b][start:end]) for start in range(5) for end in range(6)}
        assert found == [sum(w not in runs for w in texts[a]), max((len(w) for w in texts[a] if w in runs), default=0)]


def test_tables_with_nothing_in_common_have_no_links():
    rows = people(600)
    assert pumice.link(frame(rows[:300]), frame(rows[300:])).data.height == 0


def test_a_name_in_parts_meets_a_whole_one():
    rows = people(100)
    whole = frame([[f"{first} {last}", town] for first, last, town, _ in rows[:40]], ["name", "town"])
    result = pumice.link(frame(rows), whole)
    assert result.data.select("left_row", "right_row").rows() == [(at, at) for at in range(1, 41)]
    assert "phone" in result.notes[0]


def test_the_variants_of_a_product_are_no_duplicates():
    parts = product(["Alpen", "Borea", "Cirro"], ["Rain Coat", "Sun Hat"], ["Black", "Blue", "Red"], ["S", "M", "XL"])
    rows = [["-".join(word[:3] for word in each), " ".join(each), each[0], "29.99"] for each in parts]
    assert pumice.dedupe(frame(rows, ["sku", "name", "brand", "price"])).to_dict()["duplicates"] == 0


def test_a_tiny_table_with_a_family_constants_and_placeholders():
    rows = [
        ["John", "Smith", "1 Oak St", "n/a"],
        ["Jane", "Smith", "1 Oak St", "Hull"],
        ["Bo", "Ray", "9 Elm Rd", "Ely"],
    ]
    rows += [["Cy", "Orr", "3 Fir Rd", "unknown"], ["Cy", "Orr", "3 Fir Road", "Rye"], ["Di", "Fox", "7 Ash St", "Ayr"]]
    table = frame(rows, ["first", "last", "street", "town"]).with_columns(land=pl.lit("UK"), money=pl.lit("GBP"))
    assert pumice.dedupe(table, merge=True).data.select("rows", "town").rows()[3:] == [("4 5", "Rye"), ("6", "Ayr")]


def test_asking_again_keeps_the_users_notes(save, command):
    source, answers = (
        save([[*"abcd"], *with_twins()[0]]),
        save("left_row,right_row,match,note\n1,2,no,\n3,4,?,ask Jo\n", "a.csv"),
    )
    command("dedupe", source, "--ask", 2, "--answers", answers)
    assert pl.read_csv(answers).select("left_row", "note").drop_nulls().rows() == [(3, "ask Jo")]
    assert "merged 100 rows" in command("clean", source, "--dedupe").stdout


def test_replies_in_the_terminal_are_saved(save, tmp_path):
    source, file = save(frame(people(200) + people(40)).write_csv()), tmp_path / "answers.csv"
    arguments = ["dedupe", source, "--here", "--answers", file, "-o", tmp_path / "out.csv"]
    result = CliRunner().invoke(app, list(map(str, arguments)), input="y\nn\nq\n")
    assert result.exit_code == 0 and pl.read_csv(file)["match"].to_list() == ["yes", "no"]


def catalogue(seed=13):
    """Each series has models that differ in a code or a word, and little else."""
    rng, rows = random.Random(seed), []
    for maker in [word(rng) for _ in range(25)]:
        for _ in range(8):
            series, thing, code = word(rng), word(rng), f"{word(rng)[:2]}{rng.randrange(100, 900)}"
            about, price = " ".join(word(rng) for _ in range(6)), f"{rng.randrange(20, 900)}.99"
            ends = rng.choice([[code], [code], [code + "a", code + "b"], [word(rng), word(rng)], ["2011", "2012"]])
            rows += [[f"{maker} {series} {thing} {end}", f"{about} {end}", maker, price] for end in ends]
    return rows


PRODUCT = "title", "about", "maker", "price"


@pytest.mark.parametrize("columns", ["title,about,maker,price", "title,maker"])
def test_siblings_stay_apart_and_their_misspelt_copies_do_not(columns):
    rows = catalogue()
    assert pumice.dedupe(frame(rows, PRODUCT), columns=columns).to_dict()["duplicates"] == 0
    copies = [[title[:2] + title[3:], *rest] for title, *rest in rows[::20]]
    result = pumice.dedupe(frame(rows + copies, PRODUCT), columns=columns)
    assert result.clusters.to_list() == [*range(1, len(rows) + 1), *range(1, len(rows) + 1, 20)]


def test_siblings_are_explained_saved_and_overruled(save, tmp_path):
    rows, model = catalogue(), tmp_path / "products.model"
    firsts = [at for at in range(1, len(rows)) if rows[at - 1][0].endswith("2011")]
    why = pumice.dedupe(frame(rows, PRODUCT), save_model=model).explain(firsts[0], firsts[0] + 1)
    assert why.filter(column="(sibling rows)")["level"].item() == "another word or number" and why["bits"].sum() < 0
    later = [[cell.replace("2011", "2013") for cell in rows[firsts[0] - 1]], rows[0]]
    assert pumice.dedupe(frame(later, PRODUCT), model=model).clusters.to_list() == [len(rows) + 1, 1]
    answers = save("left_row,right_row,match\n" + "".join(f"{at},{at + 1},yes\n" for at in firsts[:3]), "a.csv")
    clusters = pumice.dedupe(frame(rows, PRODUCT), answers=answers).clusters
    assert clusters[firsts[-1] - 1] == clusters[firsts[-1]]


def test_near_measurements_are_no_duplicates():
    rng = random.Random(14)
    samples = [[f"{rng.random():.3f}" for _ in range(8)] for _ in range(300)]
    for row in samples[:60]:
        at = rng.randrange(8)
        samples.append([*row[:at], f"{float(row[at]) + 0.01:.3f}", *row[at + 1 :]])
    assert pumice.dedupe(frame(samples, "abcdefgh")).to_dict()["duplicates"] == 0


@pytest.mark.parametrize("clock", ["2024-04-05 {:02}:{:02}:07", "Apr  5 {:02}:{:02}:07"])
def test_a_log_has_only_exact_repeats(clock):
    rng, rows = random.Random(15), []
    for at in range(300):
        start = [clock.format(*divmod(at, 60)), rng.choice(["sshd", "cron"]), str(rng.randrange(10**4, 10**5))]
        peer = f"{word(rng)} port {rng.randrange(10**4, 10**5)}"
        rows += [[*start, f"{what} from {peer}"] for what in ("Disconnected", "Received disconnect")]
    result = pumice.dedupe(frame([*rows, rows[-1]], ["timestamp", "program", "pid", "message"]))
    assert result.clusters.to_list() == [*range(1, 601), 600]


def test_customers_with_a_clock_and_a_source_are_no_log():
    rows = people(300)
    rows += [[*row[:2], None, row[3]] for row in rows[:60]]
    rows = [[*row, f"2024-04-05 {at // 60:02}:{at % 60:02}:07", "ab"[at % 2]] for at, row in enumerate(rows)]
    assert pumice.dedupe(frame(rows, [*"abcd", "created", "source"])).to_dict()["duplicates"] == 60


@pytest.mark.parametrize("change", ["legal form", "account", "zip"])
def test_copies_without_a_misspelt_word_are_no_siblings(change):
    rng = random.Random(16)
    names = [word(rng) for _ in range(60)]

    def row():
        if change == "legal form":
            return [f"{word(rng)} {word(rng)} Ltd"]
        code = rng.randrange(10**8, 10**9) if change == "account" else rng.randrange(10**4, 10**5)
        return [*rng.choices(names, k=1 if change == "account" else 3), f"{rng.random() * 900:.2f}", f"{code}0"]

    rows = [row() for _ in range(800)]
    rows += [
        [*rest, last.replace("Ltd", "Inc") if change == "legal form" else last[:-1] + "1"] for *rest, last in rows[:100]
    ]
    assert pumice.dedupe(frame(rows, "abcde"[: len(rows[0])])).to_dict()["duplicates"] == 100


@pytest.mark.parametrize(
    ("one", "other", "level"),
    [
        ("pale ale", "ale pale", "slips or gaps"),
        ("digital camera", "digital camer", "slips or gaps"),
        ("photo shop pro", "photoshop professional", "slips or gaps"),
        ("kdl 46", "kdl46", "slips or gaps"),
        ("stout", "coffee stout", "more words"),
        ("stout", "stout 2012", "another word or number"),
        ("camcorder hf10", "camcorder hf100", "another word or number"),
        ("coat xl", "coat xxl", "another word or number"),
        ("east region", "west region", "another word or number"),
    ],
)
def test_slips_and_meant_differences(one, other, level):
    whole = Differences([Column("name", "text", *coded(pl.Series([one, other]), "text"))])
    assert whole.labels[whole.levels(np.array([0], np.int32), np.array([1], np.int32))[0]] == level


def test_a_note_that_looks_like_a_formula_gains_no_apostrophe_with_each_round(save):
    firms = pl.DataFrame({"firm": ["Acme Tools Ltd", "Borax Works", "ACME Tools Limited"]})
    answers = save("left_row,right_row,match,note\n1,3,yes,- ask Ann\n", "answers.csv")
    for _ in range(2):
        pumice.dedupe(firms, answers=answers, ask=1)
    assert pl.read_csv(answers)["note"][0] == "'- ask Ann"
