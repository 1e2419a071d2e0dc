"""Recipes, `apply` and `restore --step`."""

import polars as pl
import pytest

import pumice
from pumice import InputError, Recipe
from pumice.steps import EditCells, Replace, Trim
from pumice.values.hashes import row_hashes


def test_row_hashes_never_change():
    rows = pl.DataFrame({"a": ["x", "é" * 20, None], "b": ["y", "", "x"]})
    assert [f"{value:016x}" for value in row_hashes(rows)] == [
        "62480bc2ec91cfd8",
        "e6da838b874c74c4",
        "0633d6b319c40c9a",
    ]
    assert row_hashes(rows.select("b", "a")).equals(row_hashes(rows))


def test_an_edit_follows_its_row_and_spares_strangers(engine):
    named = f"{row_hashes(pl.DataFrame({'a': ['x'], 'b': [' 1']})).item():016x}"
    recipe = Recipe((Trim(column="b"), EditCells(column="b", cells=[(named, 2, "1", "9")])))
    later = pl.DataFrame({"b": ["1", " 1", " 1", " 1", " 1"], "a": ["x", "x", "y", "x", "x"]})
    assert pumice.apply(recipe, later, engine=engine).data["b"].to_list() == ["1", "1", "1", "9", "1"]


def test_next_months_file(orders, save, tmp_path):
    pumice.clean(orders, tmp_path / "run")
    header = orders.read_text(encoding="utf-8").splitlines()[0]
    row = "ORD-9,2026-07-01,50667,Köln,DE,TL-1040,{},Tools,18.00,1,{},no"
    june = f"{header}\r\n{row}\r\n".replace(",", ";")
    source = save(june.format("Leaf rake  ", "Deliverd").encode("cp1252"))
    result = pumice.apply(tmp_path / "run", source, tmp_path / "june.csv")
    assert result.output.read_bytes() == june.format("Leaf rake", "Delivered").encode("cp1252")
    assert sum(result.changes) == 2
    assert "found nothing to change" in result.notes[-1]


def test_the_whole_recipe_is_checked_before_anything_is_written(save, tmp_path):
    recipe = Recipe((Trim(column="a"), Trim(column="city"), Trim(column="zip")))
    with pytest.raises(InputError, match=r"'city' and 'zip'.*Did you mean 'City'"):
        pumice.apply(recipe, source := save("a,City\n x,y\n"), tmp_path / "out.csv")
    assert list(tmp_path.iterdir()) == [source]


def test_a_replay_that_drifts_says_so(orders, tmp_path):
    pumice.clean(orders, run := tmp_path / "run")
    assert pumice.apply(run, orders, tmp_path / "same.csv").notes == []
    recipe = run / "recipe.yaml"
    recipe.write_bytes(recipe.read_bytes().replace(b"Berlin]", b"Bern]"))
    assert "differs from the run's own" in pumice.apply(run, orders, tmp_path / "other.csv").notes[-1]


def test_restore_gives_every_state(orders, tmp_path):
    steps = len(pumice.clean(orders, run := tmp_path / "run").recipe.steps)
    states = [pumice.restore(run, tmp_path / f"{n}.csv", step=n).output.read_bytes() for n in range(steps + 1)]
    assert (states[0], states[-1]) == (orders.read_bytes(), (run / "clean.csv").read_bytes())
    assert len(set(states)) == steps + 1
    with pytest.raises(InputError, match=f"0 to {steps}"):
        pumice.restore(run, tmp_path / "beyond.csv", step=steps + 1)


def test_typed_values_in_a_recipe_stay_text():
    recipe = Recipe.from_yaml("recipe: 1\nsteps:\n- {step: replace, column: 2024, values: {01001: no, 1.10: ''}}")
    assert recipe.steps == (Replace(column="2024", values={"01001": "no", "1.10": ""}),)


def test_a_step_cannot_put_text_in_a_typed_column():
    with pytest.raises(InputError, match="cannot write 'one'"):
        pumice.apply(Recipe((Replace(column="n", values={"1": "one"}),)), pl.DataFrame({"n": [1]}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "not a recipe"),
        ("recipe: 2", "Upgrade"),
        ("recipe: 1\nsteps: [", "not valid YAML.*line"),
        ("recipe: 1\nstep: []", "step: Extra inputs"),
        ("recipe: 1\nread: {encoding: klingon}", "read.encoding"),
        ("recipe: 1\nsteps:\n- step: trimm", "step 1: there is no step 'trimm'"),
        ("recipe: 1\nsteps:\n- step: trim", "column: Field required"),
        ("recipe: 1\nsteps:\n- !!python/object/apply:os.getcwd []", "steps.0"),
        ("recipe: 1\nsteps:\n- {step: replace_where, column: a, where: b, changes: [[k, x, y], [k, x, z]]}", "twice"),
    ],
)
def test_a_faulty_recipe_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        Recipe.from_yaml(text)
