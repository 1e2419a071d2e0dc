import json
import random
from decimal import ROUND_DOWN, ROUND_HALF_EVEN, ROUND_HALF_UP, ROUND_UP, Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pumice
from pumice import InputError, PumiceError, Recipe, learn_transform
from pumice.model import functions as registry
from pumice.synthesis.library import functions
from pumice.synthesis.operations import ORDERS, SIDES
from pumice.synthesis.program import ITEM, value_of, values_of
from pumice.values.domains import PATTERNS
from pumice.values.numerals import write_numbers
from pumice.values.structure import structures_of

# The last of each is not shown. A bar parts the inputs, and ? stands for no answer.
TASKS = [
    "Ada Byron>Byron, A. / Alan Turing>Turing, A. / Mary Ross>Ross, M. / Grace Hopper>Hopper, G.",
    "a=1 user=bo x=2>bo / user=al b=7>al / q=3 z=1 user=cy>cy / k=0 k=1 k=2 user=di n=1>di",
    "ada|byron>AByron / alan|turing>ATuring / mary|ross>MRoss / grace|hopper>GHopper",
    "red green blue>RGB / as soon as possible>ASAP / by far>BF / in my humble own view>IMHOV",
    "7>007 / 42>042 / 513>513 / 9>009",
    "pay PO123 now>PO123 / see the PO7 form>PO7 / PO88>PO88 / a b c PO5 d>PO5",
    "4111222233334444>************4444 / 55001234>****1234 / 378282246310005>***********0005 / 123456>**3456",
    "2024-01-31>31 January 2024 / 2023-07-04>4 July 2023 / 2022-12-25>25 December 2022 / Mar 3, 2021>3 March 2021",
    "22:30>1:30 AM / 09:05>12:05 PM / 13:10>4:10 PM / 21:00>12:00 AM",
    "0>1970-01-01 / 1700000000>2023-11-14 / 86400>1970-01-02 / 1000000000>2001-09-09",
    "2024-01-01|2024-01-31>30 / 2024-02-01|2024-03-01>29 / 2023-05-05|2023-05-07>2 / 2020-01-01|2021-01-01>366",
    "1234.5>$1,234.50 / 7>$7.00 / 0.456>$0.46 / 1000000>$1,000,000.00",
    "10 km>6.21 mi / 42.2 km>26.22 mi / 5 km>3.11 mi / 100 km>62.14 mi",
    "10 km>6.21 mi / 42.2 km>26.22 mi / 5 km>3.11 mi / 100 m>?",
    "$100>119.00 / $50>59.50 / $10>11.90 / -$20>?",
    "John Smith>Smith, John / Ada Byron>Byron, Ada / Mary Ross>Ross, Mary / Mary Ann Lee>?",
    "90>1:30 / 45>0:45 / 135>2:15 / 3700>61:40",
    "US>home / US>home / FR>abroad / DE>?",
    "212>100.0 / 50>10.0 / 70>21.1 / -40>-40.0",
    "3|2.5>7.50 / 12|1.25>15.00 / 7|9.99>69.93 / 2|0.1>0.20",
    "255>FF / 26>1A / 4096>1000 / 171>AB",
    "https://a.example.co.uk/x>example.co.uk / http://example.com>example.com / x.y.example.org>example.org"
    " / www.example.com.au>example.com.au",
    "Dr. Ann B. Lee, PhD>Lee / Ross, Mary>Ross / Bo van Dyke>van Dyke / Mr. Al Green Jr.>Green",
    "DE>Germany / fr>France / JPN>Japan / br>Brazil",
    "10.0.0.1|x>low / 10.0.0.2|>none / 10.0.0.3|y>low / 10.0.0.4|>none",
    "01/02/2024>2024 / 03/03/2023>2023 / 05/06/2022>2022 / 7/8/2021>2021",
    "02/02/2024>Feb 2024 / 03/03/2023>Mar 2023 / 05/05/2022>May 2022 / 01/02/2024>?",
]


@pytest.mark.parametrize("task", TASKS)
def test_three_examples(task):
    rows = [(tuple(inputs.split("|")), output) for inputs, output in (row.split(">") for row in task.split(" / "))]
    transform = learn_transform(rows[:3])
    wanted = [None if output == "?" else output for _, output in rows]
    assert [transform(*inputs) for inputs, _ in rows] == wanted
    columns = [pl.Series(cells) for cells in zip(*(inputs for inputs, _ in rows), strict=True)]
    assert transform.answers(*columns)["value"].to_list() == wanted
    assert "{" not in transform.describe()


def test_nothing_is_made_up_for_noise():
    rng = random.Random(1)
    for _ in range(8):
        with pytest.raises(PumiceError, match="No transformation"):
            learn_transform([(f"item {rng.randrange(10**4)}", f"{rng.randrange(10**5)}") for _ in range(3)])


def test_json_that_cannot_be_rewritten_gets_no_answer():
    examples = [
        ('{"a": 1, "b": "x y"}', '{"a":1,"b":"x y"}'),
        ('[1,  "p, q"]', '[1,"p, q"]'),
        ('[ "u: v" ]', '["u: v"]'),
    ]
    cells = pl.Series([r'["\ud800"]', "[" * 100_000, "[1, 2]"])
    assert learn_transform(examples).answers(cells)["value"].to_list() == [None, None, "[1,2]"]


def test_a_late_example_changes_the_program():
    plain = [(f"{word}.txt", word) for word in ("a", "bc", "def", "gh", "ijk")]
    assert learn_transform([*plain, ("x.y.txt", "x.y")])("p.q.r.csv") == "p.q.r"
    with pytest.raises(InputError, match="different outputs"):
        learn_transform([("a", "1"), ("a", "2")])


TOKENS = st.sampled_from([*PATTERNS, "=, ", "=a", "=.", "|a", "+!", "~,", "#2"])
PLACES = st.sampled_from(["1", "2", "-1", "-2"])
NODES = st.one_of(
    st.tuples(st.sampled_from(list(SIDES)), st.just(ITEM), TOKENS, PLACES),
    st.tuples(st.just("field"), st.just(ITEM), st.sampled_from([",", ". "]), PLACES),
    st.tuples(st.sampled_from(["head", "tail"]), st.just(ITEM), PLACES),
    st.tuples(st.sampled_from(["trim", "upper", "lower", "title", "sentence"]), st.just(ITEM)),
    st.tuples(st.sampled_from(["count", "has", "is", "starts", "ends"]), st.just(ITEM), TOKENS),
    st.tuples(st.just("replace"), st.just(ITEM), TOKENS, st.just("$1\\")),
    st.tuples(
        st.just("each"),
        st.just(ITEM),
        TOKENS,
        st.sampled_from(list(ORDERS)),
        st.just("-"),
        st.sampled_from([ITEM, ("tail", ITEM, "-2")]),
    ),
)


@given(
    st.lists(NODES, min_size=8, max_size=8), st.lists(st.text("aBé 12,.!-:@#(", max_size=12), min_size=1, max_size=8)
)
def test_a_column_gives_what_each_value_does(nodes, texts):
    for node in nodes:
        assert values_of(node, [pl.Series(texts)]).to_list() == [value_of(node, [text]) for text in texts]


@given(st.one_of(st.text(max_size=12), st.text("0123456789abcf./:- ", max_size=20)))
def test_no_library_function_fails_on_any_text(text):
    results = [each.call(*[text] * each.inputs) for each in functions()]
    assert pl.Series(results, dtype=pl.String).count() > 0


@given(st.decimals(-(10**7), 10**7, places=4), st.integers(0, 3))
def test_rounding_is_that_of_decimals(number, places):
    modes = {"nearest": ROUND_HALF_UP, "even": ROUND_HALF_EVEN, "down": ROUND_DOWN, "up": ROUND_UP}
    for name, mode in modes.items():
        wanted = f"{number.quantize(Decimal(10) ** -places, mode) + 0:,}"
        pattern = "#,##0" + "." * bool(places) + "0" * places
        assert write_numbers(pl.Series([float(number)]), pattern, ",.", name).item() == wanted


def test_fill_asks_for_the_doubtful_row_and_replays(command, save, tmp_path):
    days = ["02/02/2024", "03/03/2023", "05/05/2022", "06/06/2021", "01/02/2024", ""]
    months = ["Feb 2024", "Mar 2023", "May 2022", "", "", ""]
    source = save([["id", "day", "month"], *zip(range(6), days, months, strict=True)])
    result = json.loads(
        command("fill", source, "--column", "month", "-o", "o.csv", "--recipe", "r.yaml", "--json").stdout
    )
    assert (result["changed"], result["ask"], result["program"]) == (1, [5], "(the date in day, as Mon YYYY)")
    assert pl.read_csv(tmp_path / "o.csv")["month"].to_list()[3:] == ["Jun 2021", None, None]
    assert "row 5: '01/02/2024'" in command("fill", source, "--column", "month").stdout
    replayed = pumice.apply(tmp_path / "r.yaml", pl.DataFrame({"day": ["2020-09-01"]}))
    assert replayed.data.row(0) == ("2020-09-01", "Sep 2020")


def test_fill_finds_its_sources_among_many_columns(engine):
    noise = {f"n{at}": [f"{at}q", "w", "zz", "k"] for at in range(12)}
    data = pl.DataFrame({**noise, "first": ["Ann", "Bo", "Cy", "Di"], "last": ["Lee", "Ray", "Orr", "Fox"]})
    data = data.with_columns(mail=pl.Series(["ann.lee@example.com", "bo.ray@example.com", "cy.orr@example.com", None]))
    result = pumice.fill(data, "mail", engine=engine)
    assert (result.data["mail"][-1], result.step.inputs) == ("di.fox@example.com", ["first", "last"])


def test_fill_names_a_slip():
    words = ["alpha", "beta", "gamma", "delta", "zeta", "theta", "iota"]
    data = pl.DataFrame({"a": words, "b": [*(word.upper() for word in words[:5]), "THEAT9", None]})
    with pytest.raises(PumiceError, match="Row 6"):
        pumice.fill(data, "b")


@pytest.fixture
def own_functions(monkeypatch):
    monkeypatch.setattr(registry, "_REGISTERED", {})


def test_a_users_function_is_a_step_a_block_and_a_domain(own_functions):
    @pumice.function("team", domain="[a-z]+")
    def team_of(name):
        return {"red": "Foxes", "blue": "Jays", "green": "Frogs"}[name]

    done = pumice.transform(pl.DataFrame({"a": ["red", "pink"]}), "call a team")
    assert done.data["a"].to_list() == ["Foxes", "pink"]
    assert done.problems["reason"].to_list() == ["team raised KeyError: 'pink'"]
    assert learn_transform([("1 red", "FOXES"), ("2 blue", "JAYS")])("3 green") == "FROGS"
    values = [f"{colour}-{n:02}" for n in range(20) for colour in ("red", "blue")] + ["pink-01"]
    (column,) = pumice.profile(pl.DataFrame({"a": values})).to_dict()["columns"]
    assert column["structures"][0]["structure"] == "<team>-<2 digits>"
    assert column["discrepancies"] == [{"value": "pink-01", "count": 1}]


def test_functions_come_from_a_named_file_and_never_from_a_recipe(own_functions, command, save):
    source, own = save("a\nx\n"), save("import pumice\n@pumice.function\ndef twice(t):\n    return 2 * t\n", "own.py")
    assert command("transform", source, "call a twice").exit_code == 2
    assert "xx" in command("--functions", own, "transform", source, "call a twice").stdout
    with pytest.raises(InputError, match="No function"):
        pumice.apply(Recipe.from_yaml("recipe: 1\nsteps: [{step: call, column: a, function: os.getcwd}]"), source)


@pytest.mark.parametrize(
    ("make", "structures"),
    [
        (lambda r: f"10.0.{r.randrange(9)}.{r.randrange(255)}:{r.choice([22, 443])}", ["<IP address>:<digits 22-443>"]),
        (
            lambda r: f"2024-0{r.randint(1, 9)}-1{r.randrange(9)} {r.choice(['Open', 'Closed'])}",
            ["<date> <capitalised word>"],
        ),
        (lambda r: f"{r.getrandbits(64):016x}", ["<16 hex digits>"]),
        (lambda r: f"{r.randrange(10**4):05}" if r.random() < 0.97 else "x1234", ["<5 digits>"]),
        (
            lambda r: f"{r.randrange(99):02}-A" if r.random() < 0.7 else f"B/{r.randrange(999):03}",
            ["<2 digits>-A", "B/<3 digits>"],
        ),
    ],
)
def test_structures(make, structures):
    rng = random.Random(2)
    assert list(map(str, structures_of(pl.Series([make(rng) for _ in range(400)])))) == structures


def test_a_function_from_an_entry_point(own_functions, tmp_path, monkeypatch):
    (tmp_path / "shouting.py").write_text("def shout(text):\n    return text + '!'\n")
    (listing := tmp_path / "shouting-1.dist-info").mkdir()
    (listing / "METADATA").write_text("Name: shouting\nVersion: 1\n")
    (listing / "entry_points.txt").write_text("[pumice.functions]\nloud = shouting:shout\n")
    monkeypatch.syspath_prepend(tmp_path)
    registry._load_installed.cache_clear()
    assert pumice.transform(pl.DataFrame({"a": ["hey"]}), "call a loud").data.item() == "hey!"
