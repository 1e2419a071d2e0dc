"""Match, cluster, merge_rows and cluster_values, each beside brute force."""

import random
from itertools import combinations, product

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import DamerauLevenshtein

import pumice
from pumice import InputError, Recipe
from pumice.steps import Cluster, Match


def names(*values, **columns):
    return pl.DataFrame({"name": pl.Series(values, dtype=pl.String), **columns})


def matched(data, other=None, **fields):
    inputs = {} if other is None else {"other": other}
    step = Match(columns=["name"], other="other" if inputs else None, **fields)
    return pumice.transform(data, step, inputs=inputs).data.select("left_row", "right_row", "distance").rows()


def every_pair(ours, theirs=None, distance=10**6, similarity=0):
    numbered = [[(row, text) for row, text in enumerate(side or (), 1) if text] for side in (ours, theirs)]
    pairs = combinations(numbered[0], 2) if theirs is None else product(*numbered)
    scored = ((a, b, DamerauLevenshtein.distance(x, y), max(len(x), len(y))) for (a, x), (b, y) in pairs)
    return [(a, b, d) for a, b, d, length in scored if d <= distance and 1 - d / length >= similarity - 1e-9]


def families(seed, letters, length, count=400):
    """Texts that are a few edits from each other, swaps with an edit between their letters included."""
    rng = random.Random(seed)
    texts = ["".join(rng.choices(letters, k=length)) for _ in range(5)]
    while len(texts) < count:
        text = rng.choice(texts)
        at, new = rng.randrange(len(text)), rng.choice(letters)
        a, b, c = text[at], text[at + 1 : at + 2], text[at + 2 : at + 3]
        edits = b + c, new + a + b + c, new + b + c, b + a + c, b + new + a + c, c + a
        texts.append(text[:at] + rng.choice(edits) + text[at + 3 :] or new)
    return texts


@pytest.mark.parametrize(
    "rule", [*({"distance": k} for k in range(6)), {"similarity": 0.9}, {"similarity": 0.7}], ids=str
)
@pytest.mark.parametrize(("letters", "length"), [("ab", 7), ("abc", 12), ("abcdefgé東😀", 9), ("abcdefghij", 80)])
def test_the_neighbourhood_join_misses_no_pair(rule, letters, length):
    texts = families(str(rule), letters, length)
    assert matched(names(*texts), **rule) == every_pair(texts, **rule)
    assert matched(names(*texts[::2]), names(*texts[1::2]), **rule) == every_pair(texts[::2], texts[1::2], **rule)


@given(st.lists(st.text("abc\0", max_size=7), max_size=25), st.integers(0, 8))
def test_every_method_is_exact_when_its_window_holds_all(texts, distance):
    expected = every_pair(texts, distance=distance)
    assert matched(names(*texts), distance=distance) == expected
    assert matched(names(*texts), distance=distance, method="sorted", window=25) == expected
    assert set(matched(names(*texts), distance=distance, method="retrieval")) <= set(expected)


@pytest.mark.parametrize("method", ["exact", "sorted", "retrieval"])
def test_every_method_finds_slips_within_blocks(method):
    rng = random.Random(1)
    ours = ["".join(rng.choices("abcdefghijklmnop", k=12)) for _ in range(300)]
    theirs = [text[:at] + "z" + text[at + 1 :] for text in ours for at in [rng.randrange(12)]]
    left, right = names(*ours, town=["a"] * 300), names(*theirs, town=["a", "b", None] * 100)
    assert matched(left, right, method=method) == every_pair(ours, theirs, 1)
    assert matched(left, right, method=method, block="town") == [(row, row, 1) for row in range(1, 301, 3)]
    assert matched(left, right.clear(), method=method) == []


def test_a_later_pass_finds_a_slip_in_the_first_letter():
    data = names("anderson", "mmmmmmmm", "znderson")
    assert matched(data, method="sorted", window=1, passes="forward") == []
    assert matched(data, method="sorted", window=1) == [(1, 3, 1)]


def test_the_pairs_show_their_rows():
    data = names("Ann ", None, "anne", id=[7, 8, 9])
    result = pumice.transform(data, "match name ignore_case=true take=id")
    assert result.data.rows() == [(1, 3, 1, 0.75, "Ann ", 7, "anne", 9)]
    assert result.problems.select("row", "reason").rows() == [(2, "matches nothing")]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["unknown"] * 100_000, "100,000 rows have 'unknown'"),
        ([f"{n:05}" for n in range(100_000)], "Allow fewer edits"),
    ],
    ids=["equal", "close"],
)
def test_an_explosive_result_is_refused(values, cause):
    with pytest.raises(InputError, match=cause):
        matched(names(*values), distance=4)


def test_the_limit_counts_pairs_of_rows():
    data = names("ab", "ab", "ac")
    assert len(matched(data, limit=3)) == 3
    with pytest.raises(InputError, match="More than 2 pairs"):
        matched(data, limit=2)


def clustered(count, pairs, **fields):
    schema = {"left_row": pl.Int64, "right_row": pl.Int64, "similarity": pl.Float64}
    inputs = {"pairs": pl.DataFrame(pairs, schema, orient="row")}
    return (
        pumice.transform(names(*"x" * count), Cluster(pairs="pairs", **fields), inputs=inputs).data["cluster"].to_list()
    )


@given(st.lists(st.tuples(st.integers(1, 12), st.integers(1, 12), st.sampled_from([0.1, 0.7, 1.0])), max_size=14))
def test_components_are_what_pairs_connect(pairs):
    labels = list(range(12))
    for a, b, score in pairs:
        labels = [labels[a - 1] if each == labels[b - 1] and score >= 0.7 else each for each in labels]
    order = list(dict.fromkeys(labels))
    assert clustered(12, pairs, method="components", threshold=0.7) == [order.index(each) + 1 for each in labels]


def test_average_linkage_breaks_a_chain():
    pairs = [(a, b, 0.9) for group in ((1, 2, 3), (4, 5, 6)) for a, b in combinations(group, 2)] + [(3, 4, 0.8)]
    assert clustered(7, pairs) == [1, 1, 1, 2, 2, 2, 3]
    assert clustered(7, pairs, method="components") == [1, 1, 1, 1, 1, 1, 2]


def test_match_cluster_and_merge_survive_a_sort(engine):
    data = names("Jon Smith", "Ann Lee", "John Smith", None, seen=["2024-03-01", None, "2024-01-01", None])
    steps = ["pairs = match name", "sort name", "cluster pairs", "merge_rows cluster name=newest:seen"]
    merged = pumice.transform(data, steps, engine=engine).data
    assert merged.select("name", "rows").rows() == [("Ann Lee", "2"), ("Jon Smith", "3 1"), (None, "4")]


def test_rows_without_a_key_are_never_merged():
    merged = pumice.transform(names("a", "b", "c", "dd", key=[None, None, "k", "k"]), "merge_rows key name=longest")
    assert merged.data["name"].to_list() == ["a", "b", "dd"]


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        (["pairs = match name", "view SELECT * FROM t WHERE name > 'a'", "cluster pairs"], "before a map or a view"),
        (
            ["b = trim name", "pairs = match name other=b", "b: map name pattern=. into=c", "b: cluster pairs"],
            "another",
        ),
        (["split name , rows=true", "match name"], "share a number"),
        (["cluster input"], "left_row"),
        (["merge_rows name name=newest:name"], "neither dates nor numbers"),
    ],
)
def test_what_would_join_the_wrong_rows_is_refused(steps, cause):
    with pytest.raises(InputError, match=cause):
        pumice.transform(names("a,b", "ab"), steps)


def mapping(values, words=""):
    return pumice.transform(names(*values), f"cluster_values name {words}").recipe.steps[0].values


@pytest.mark.parametrize(
    ("method", "usual", "others"),
    [
        ("", "New York", ["new york", " NEW  YORK ", "New-York", "New York."]),
        ("", "USA", ["U.S.A.", "usa"]),
        ("", "12 Main St", ["12 MAIN ST."]),
        ("fingerprint", "José Smith", ["Smith, Jose"]),
        ("ngram", "Newcastle", ["New castle"]),
        ("phonetic", "Stephen Meyer", ["Steven Maier"]),
        ("edit", "Delivered", ["Deliverd", "delievred", "DELIVERED"]),
    ],
)
def test_values_take_the_commonest_spelling(method, usual, others):
    assert mapping([*others, usual, usual, "Other", None], method) == dict.fromkeys(others, usual)


@pytest.mark.parametrize("method", ["spelling", "fingerprint", "ngram", "phonetic", "edit"])
def test_numbers_signs_and_symbols_keep_values_apart(method):
    values = "-5|5|+5|(5)|.5|1.5|15|1,5|5.1|1 5|5%|$5|€5|<5|C++|C|C#|A-|A|A+|10²|102|?|-|Room 101|Room 102| "
    assert mapping(values.split("|"), method) == {}


def test_the_default_keeps_all_that_may_be_meaning():
    values = "5 mW|5 MW|mW|MW|a.b@x.org|ab@x.org|a-b@x.org|año|ano|Paris to Rome|Rome to Paris|.NET|NET|aB3x|Ab3X"
    assert mapping(values.split("|")) == {}


def test_edits_form_no_chain():
    assert mapping(["marta"] * 3 + ["marte"] * 2 + ["morte", "cat", "car"], "edit") == {"marte": "marta"}


def test_an_edited_mapping_is_replayed_as_it_stands(engine):
    saved = pumice.transform(
        names("Oslo", "Oslo", "oslo", "OSLO"), "cluster_values name", engine=engine
    ).recipe.to_yaml()
    edited = saved.replace("    OSLO: Oslo\n", "")
    june = names("oslo", "OSLO", "Rome", "Rome", "rome")
    assert pumice.apply(Recipe.from_yaml(edited), june).data["name"].to_list() == [
        "Oslo",
        "OSLO",
        "Rome",
        "Rome",
        "rome",
    ]
    assert pumice.apply(Recipe.from_yaml(edited.replace("    oslo: Oslo\n", "")), june).data.equals(june)
