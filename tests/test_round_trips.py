"""Properties: reading, writing, patching and restoring keep any table."""

import csv
import io
import tempfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pumice
from pumice import Recipe
from pumice.formats import text
from pumice.formats.dialect import Dialect
from pumice.steps import Replace, ReplaceWhere

AWKWARD = list("a1 ,;\t\"'\r\n\\é=\ufeff\x85\u2028")
cells = (
    st.text(st.sampled_from(AWKWARD), max_size=4) | st.text(max_size=3) | st.sampled_from(["NA", "007", "1.10", "no"])
)
tables = st.integers(1, 4).flatmap(lambda width: st.lists(st.lists(cells, min_size=width, max_size=width), max_size=12))
EXACT = {"skip_lines": 0, "header_rows": 1, "footer_rows": 0, "quote": '"', "escape": "", "padded": False}


def named(rows):
    return [[f"c{at}" for at in range(len(rows[0]) if rows else 1)], *rows]


def parsed(data, separator=",", encoding="utf-8"):
    """Python's own reading, as the oracle."""
    return list(csv.reader(io.StringIO(data.decode(encoding), newline=""), delimiter=separator))


def saved(rows, folder, separator=",", line_end="\n", encoding="utf-8", quote_all=False):
    def field(cell, row):
        plain = not set(cell) & set(separator + '"\r\n') and "".join(row).strip(" \t\x1a")
        return cell if plain and not quote_all else '"' + cell.replace('"', '""') + '"'

    lines = (separator.join(field(cell, row) for cell in row) + line_end for row in rows)
    (path := Path(folder, "input.csv")).write_bytes("".join(lines).encode(encoding))
    return path


styles = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        "quote_all": st.booleans(),
    }
)


@given(tables, styles, st.integers(24, 60))
def test_any_table_is_read_and_written_whole(rows, style, block):
    rows, options = named(rows), {"separator": style["separator"], "encoding": style["encoding"], **EXACT}
    with tempfile.TemporaryDirectory() as folder, patch.object(text, "BLOCK", block):
        pumice.convert(saved(rows, folder, **style), first := Path(folder, "first.csv"), **options)
        assert parsed(first.read_bytes()) == rows
        pumice.convert(first, packed := Path(folder, "second.parquet"), separator=",", encoding="utf-8", **EXACT)
        pumice.convert(packed, third := Path(folder, "third.csv"))
        assert third.read_bytes() == first.read_bytes()


@given(tables.filter(bool), styles, st.integers(24, 60), cells, st.randoms())
def test_a_patch_changes_its_cells_and_no_other(rows, style, block, new, random):
    at = random.randrange(len(rows[0]))
    old, options = random.choice(rows)[at], {"separator": style["separator"], "encoding": style["encoding"], **EXACT}
    recipe = Recipe.from_yaml(Recipe((Replace(column=f"c{at}", values={old: new}),)).to_yaml())
    wanted = [[new if (place, cell) == (at, old) else cell for place, cell in enumerate(row)] for row in rows]
    with tempfile.TemporaryDirectory() as folder, patch.object(text, "BLOCK", block):
        pumice.apply(recipe, source := saved(named(rows), folder, **style), out := Path(folder, "out.csv"), **options)
        assert parsed(out.read_bytes(), style["separator"], style["encoding"]) == named(wanted)
        if style["quote_all"]:
            assert out.read_bytes() == saved(named(wanted), source.parent, **style).read_bytes()


@given(st.text(st.sampled_from(AWKWARD), max_size=60), st.integers(1, 9), st.sampled_from(["", "\\"]))
def test_records_do_not_depend_on_where_blocks_end(content, block, escape):
    dialect = Dialect(escape=escape)
    chunks = dialect.chunks(content[at : at + block] for at in range(0, len(content), block))
    records = [record for chunk in chunks for record in dialect.records(chunk.text, chunk.strict)]
    assert records == dialect.records(content).to_list()
    assert "".join(records) == content


@given(
    st.text(st.sampled_from([*AWKWARD, *"ab,,\n"]), min_size=1, max_size=80).map(str.encode) | st.binary(max_size=40)
)
def test_any_bytes_are_refused_or_cleaned_replayed_and_restored(content):
    with tempfile.TemporaryDirectory() as scratch:
        (source := Path(scratch, "input.csv")).write_bytes(content)
        try:
            result = pumice.clean(source, folder := Path(scratch, "run"), accept="all")
        except pumice.InputError:
            assert list(Path(scratch).iterdir()) == [source]
            return
        cleaned = (folder / "clean.csv").read_bytes()
        assert (cleaned == content) == (result.findings.count("applied") == 0)
        assert pumice.apply(folder, source, Path(scratch, "again.csv")).output.read_bytes() == cleaned
        assert pumice.restore(folder, Path(scratch, "back.csv")).output.read_bytes() == content


@given(st.lists(st.tuples(cells, cells, cells), max_size=4, unique_by=lambda change: change[:2]), cells)
def test_a_recipe_keeps_any_text(changes, name):
    recipe = Recipe((ReplaceWhere(column=name, where="no", changes=changes),))
    assert Recipe.from_yaml(recipe.to_yaml()) == recipe


def test_a_patch_keeps_titles_line_ends_padding_and_short_rows(save, tmp_path):
    content = 'Stock\r\n\r\nsku, name, note\r\nA, "rake", x\n\nB, rake\r\nC, pot, 9" y\r\n'
    recipe = Recipe((Replace(column="name", values={"rake": "a,b"}), Replace(column="note", values={"": "z"})))
    pumice.apply(recipe, save(content), out := tmp_path / "out.csv")
    assert out.read_bytes() == b'Stock\r\n\r\nsku, name, note\r\nA, "a,b", x\n\nB, "a,b",z\r\nC, pot, 9" y\r\n'


TYPED = {
    "int": pa.array([1, 2], pa.int8()),
    "float": pa.array([0.1, 1e30], pa.float32()),
    "decimal": pa.array([Decimal("1.10"), Decimal("2.00")], pa.decimal128(5, 2)),
    "bool": pa.array([True, False]),
    "date": pa.array([date(2024, 1, 31), date(1999, 1, 1)]),
    "moment": pa.array(
        [datetime(2024, 1, 1, 1, 2, 3, tzinfo=UTC), datetime(2020, 6, 1, tzinfo=UTC)],
        pa.timestamp("ms", "Europe/Paris"),
    ),
    "naive": pa.array([datetime(2024, 1, 1, 1, 2, 3, 4), datetime(2020, 6, 1)], pa.timestamp("ns")),
    "time": pa.array([time(1, 2), time(3, 4, 5, 6)]),
    "category": pa.array(["a", "b"]).dictionary_encode(),
    "text": pa.array(["a", "b"]),
}
OPAQUE = {
    "list": pa.array([[1], None]),
    "struct": pa.array([{"a": 1}, {"a": None}]),
    "picture": pa.array([{"data": [b"\xff"]}, None]),
    "^a.*$": pa.array(["x", "y"]),
    "bytes": pa.array([b"\xff", b""]),
    "span": pa.array([timedelta(1), None]),
    "nothing": pa.nulls(2),
    "blank": pa.array(["", None]),
}


@pytest.mark.parametrize("name", TYPED)
def test_a_typed_cell_can_be_changed_and_the_schema_stays(tmp_path, name):
    pq.write_table(pa.table(TYPED | OPAQUE, metadata={"owner": "lab"}), source := tmp_path / "in.parquet")
    first, second = (
        row[list(TYPED).index(name)]
        for row in parsed(pumice.convert(source, tmp_path / "text.csv").output.read_bytes())[1:]
    )
    pumice.apply(Recipe((Replace(column=name, values={first: second}),)), source, out := tmp_path / "out.parquet")
    before, after = pq.read_table(source), pq.read_table(out)
    assert after.schema.equals(before.schema, check_metadata=True)
    assert after[name].to_pylist() == [before[name][1].as_py()] * 2
    assert after.drop_columns(name).equals(before.drop_columns(name))


def test_every_type_can_be_cleaned_and_comes_back_untouched(tmp_path, engine):
    pq.write_table(pa.table(TYPED | OPAQUE), source := tmp_path / "in.parquet")
    pumice.clean(source, tmp_path / "run", engine=engine)
    assert (tmp_path / "run" / "clean.parquet").read_bytes() == source.read_bytes()


@pytest.mark.parametrize("make", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table])
def test_frames_keep_their_types(make):
    result = pumice.clean(make({"n": list(range(10)), "town": ["Lisbon"] * 9 + ["Lisbno"]}))
    assert result.data.to_dict(as_series=False) == {"n": list(range(10)), "town": ["Lisbon"] * 10}


def test_a_pandas_frame_is_restored_with_its_index(tmp_path):
    frame = pd.DataFrame({"town": pd.Categorical(["Lisbon"] * 9 + ["Lisbno"])}, index=list("abcdefghij"))
    pumice.clean(frame, tmp_path / "run")
    pd.testing.assert_frame_equal(
        pd.read_parquet(pumice.restore(tmp_path / "run", tmp_path / "b.parquet").output), frame
    )
    assert list(pd.read_parquet(tmp_path / "run" / "clean.parquet")["town"]) == ["Lisbon"] * 10
