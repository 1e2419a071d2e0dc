"""A case is a step, a table and the table after it. Rows end at a semicolon, and cells at a bar."""

import json
from datetime import date

import openpyxl
import polars as pl
import pytest

import pumice
from pumice import InputError, Recipe


def table(text):
    header, *rows = (row.split("|") for row in text.split(";"))
    return pl.DataFrame(
        [[cell or None for cell in row] for row in rows], dict.fromkeys(header, pl.String), orient="row"
    )


def rows(frame):
    return [frame.columns, *([cell or None for cell in row] for row in frame.cast(pl.String).rows())]


CASES = [
    (r"format a '(\d+)-(\d+)' '$2/\1 $$'", "a;1-2;x", "a;2/1 $;x"),
    ("format a . ! literal=true into=b", "a|z;x.y|1", "a|b|z;x.y|x!y|1"),
    ("add n numbered=true", "a;x;y", "a|n;x|1;y|2"),
    ("add note a=b", "a;x", "a|note;x|a=b"),
    ("split a ' ' rows=true", "a|b;x y|1; |2", "a|b;x|1;y|1;|2"),
    ("drop a c", "a|b|c;1|2|3", "b;2"),
    ("keep c,a", "a|b|c;1|2|3", "c|a;3|1"),
    ("copy a c", "a|b;1|2", "a|c|b;1|1|2"),
    ("reorder c", "a|b|c;1|2|3", "c|a|b;3|1|2"),
    ("rename a=b 'b=a 1'", "a|b;1|2", "b|a 1;1|2"),
    ("tidy-headers", "Unit Price ($)|unit_price|userID|%;1|2|3|4", "unit_price_2|unit_price|user_id|percent;1|2|3|4"),
    ("merge a,b into=c separator=', '", "z|a|b;0|x|y;0||y", "z|c;0|x, y;0|y"),
    ("split a , into=b,c", "a;x, y, z;x;", "b|c;x|y, z;x|;|"),
    ("split a ' '", "a; x  y z;w", "a_1|a_2|a_3;x|y|z;w||"),
    ("split a at=2,3 keep=true", "a;abcde", "a|a_1|a_2|a_3;abcde|ab|c|de"),
    (r"split a pattern='(?P<n>\d+)(?P<u>\D+)'", "a;5kg;none", "n|u;5|kg;none|"),
    ("split a , rows=true", "k|a;1|x, y;2|", "k|a;1|x;1|y;2|"),
    (
        "split a into=city,state,zip example='Salem OR 97301|Salem|OR|97301'",
        "a;San Luis Obispo CA 93401;Coeur d'Alene ID 83814",
        "city|state|zip;San Luis Obispo|CA|93401;Coeur d'Alene|ID|83814",
    ),
    ("split a example='Ann Lee|Ann|Lee'", "a;Bo Li;Mary Ann Lee", "a_1|a_2;Bo|Li;Mary Ann Lee|"),
    ("split a example=12kg|12|kg", "a;3lb;1.5oz", "a_1|a_2;3|lb;1.5|oz"),
    ("divide a into=big,small where a > 9", "a;10;9", "big|small;10|;|9"),
    ("select a > 9 and b != 'x' or b is empty", "a|b;10|y;10|x;9|y;1|", "a|b;10|y;1|"),
    ('remove where `a b` in ("x")', "a b;x;y;", "a b;y;"),
    ("sort a,-b", "a|b;10|1;9|1;|5;9|2", "a|b;9|2;9|1;10|1;|5"),
    ("sort a descending=true", "a;31/01/2024;01/02/2024", "a;01/02/2024;31/01/2024"),
    ("fill_down a within=k", "k|a;1|x;2|;1|", "k|a;1|x;2|;1|x"),
    ("fold x,y into=k,v", "a|x|y;1|2|3;4||6", "a|k|v;1|x|2;1|y|3;4|x|;4|y|6"),
    ("unfold k v", "a|k|v;1|x|2;1|y|3;4|y|6;1|x|7", "a|x|y;1|2|3;4||6;1|7|"),
    ("replace a x=y 'n/a='", "a;x;n/a;xx", "a;y;;xx"),
    ("edit a row=2 value=z", "a;x;x", "a;x;z"),
    ("trim *", "a|b; x|y ", "a|b;x|y"),
    ("case a,b title", "a|b;DON'T|o'neil 3RD", "a|b;Don't|O'Neil 3rd"),
    ("unicode a ascii", "a;Straße é", "a;Strasse e"),
    ("unicode a", "a;e\u0301", "a;é"),
    ("dates a", "a;31/01/2024;1/2/24;Mar 3rd, 2024 9pm;soon", "a;2024-01-31;2024-02-01;2024-03-03 21:00:00;soon"),
    ("dates a", "a;01/02/2024;02/02/2024;2024-03", "a;01/02/2024;2024-02-02;2024-03"),
    ("dates a", "a;13/02/2024;02/13/2024;01/02/2024", "a;2024-02-13;2024-02-13;01/02/2024"),
    ("dates a 'D Mon YYYY'", "a;2024-01-05T23:00-05:00;Mar 2024;10:30", "a;5 Jan 2024;Mar 2024;10:30"),
    ("dates a locale=fr", "a;1er février 2024;mardi 5 mars 2024", "a;2024-02-01;2024-03-05"),
    ("dates a 'dddd m/d/yy h:mm AM/PM'", "a;2024-01-15 14:30", "a;Monday 1/15/24 2:30 PM"),
    ("dates a 'YYYY-MM-DD HH:MM:SS'", "a;2024-01-15 14:30", "a;2024-01-15 14:30:00"),
    ("numbers a 0." + "0" * 15, "a;0.5", "a;0.500000000000000"),
    ("numbers a", "a;$5k;$7", "a;$5k;7"),
    ("units a kg", "a;2 mt;5 gr", "a;2000 kg;5 gr"),
    (r"split a pattern=(\D+)-(\d+)", "a;A-1 more", "a_1|a_2;A-1 more|"),
    ("dates a given=%s", "a;86400", "a;1970-01-02 00:00:00+00:00"),
    (
        "dates a zone=Europe/Paris to_zone=UTC",
        "a;2024-07-01 12:00;Mon, 1 Jul 2024 12:00:00 -0400;2024-10-27 02:30",
        "a;2024-07-01 10:00:00+00:00;2024-07-01 16:00:00+00:00;2024-10-27 02:30",
    ),
    ("numbers a", "a;1.234,50 €;(7,5);1.000;n/a;5 kg", "a;1234.50;-7.5;1000;n/a;5 kg"),
    ("numbers a", "a;1,234;12", "a;1,234;12"),
    ("numbers a", "a;$1,234.5;€2;12345678901234567890", "a;$1,234.5;€2;12345678901234567890"),
    ("numbers a #,##0.00 locale=en to_locale=de", "a;1234.565", "a;1.234,57"),
    ("units a kg given=g", "a;2.5 lb;500;1 KG;3 m", "a;1.133980925 kg;0.5 kg;1 kg;3 m"),
    ("units a degC bare=true", "a;32 °F;212F", "a;0;100"),
    ("phones a US", "a;(212) 555-0123;+44 20 7946 0018;555-0123", "a;+12125550123;+442079460018;555-0123"),
    ("emails a", "a;Ann <Ann@Example.COM>;a@@b", "a;Ann@example.com;a@@b"),
    ("urls a", "a;HTTPS://Example.com:443/./a?x#;no url", "a;https://example.com/a?x#;no url"),
    ("ips a", "a;2001:DB8:0::1;192.0.2.1;010.0.0.1", "a;2001:db8::1;192.0.2.1;010.0.0.1"),
    ("{step: drop, columns: ['a,b']}", "a,b|c;1|2", "c;2"),
]


@pytest.mark.parametrize(("step", "before", "after"), CASES)
def test_a_step_and_its_saved_recipe(step, before, after, engine):
    result = pumice.transform(table(before), step, engine=engine)
    assert rows(result.data) == rows(table(after))
    assert result.table.height == result.data.height
    assert pumice.apply(Recipe.from_yaml(result.recipe.to_yaml()), table(before)).data.equals(result.data)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("sotr a", "Did you mean sort"),
        ("drop c", "names 'c'"),
        ("drop a,b", "No column"),
        ("copy a b", "two columns named 'b'"),
        ("split a", "give one of"),
        ("split a , in=x,y", "no setting in="),
        ("format a ( x", "no regular expression"),
        ("format a x $1", "no group 1"),
        ("select a = x", 'write "x"'),
        ("trim 'a", "never closed"),
        ("dates a to_zone=Mars", "no time zone"),
        ("units a bananas", "no unit"),
        ("call a nothing", "No function 'nothing'"),
        ("edit a row=9 value=x", "Row 9"),
        ("{step: fill, into: c, inputs: [a], program: [eval, x]}", "no operation 'eval'"),
        ("{step: fill, into: c, inputs: [a], program: [head, [input, 1], x]}", "wrong argument"),
    ],
)
def test_a_wrong_step(step, message):
    with pytest.raises(InputError, match=message):
        pumice.transform(table("a|b;1|2"), step)


def test_many_rows_in_many_partitions(engine):
    data = pl.DataFrame({"k": [str(n // 3) if n % 3 == 0 else None for n in range(300)], "x": range(300), "y": -1})
    steps = ["fill_down k", "add n numbered=true", "fold x,y", "unfold name value", "select x >= 3", "sort -k"]
    result = pumice.transform(data, steps, engine=engine).data
    assert result.rows() == [(str(n // 3), n + 1, n, -1) for n in sorted(range(3, 300), key=lambda n: -(n // 3))]


def test_other_tables(save, engine):
    ours, theirs = table("k|a;1|x;2|y;|z"), save("k,a\n1,one\n3,three\n")

    def run(step):
        return pumice.transform(ours, f"{step} file='{theirs}'", engine=engine)

    assert rows((found := run("lookup on=k")).data) == rows(table("k|a|a_2;1|x|one;2|y|;|z|"))
    assert found.problems.rows() == [(1, 2, "k", "2", "is not in input.csv")]
    assert rows(run("join on=k how=full").data)[-1] == ["3", None, "three"]
    assert run("join on=k how=inner").table.height == 1
    assert rows(run("append").data)[-2:] == [["1", "one"], ["3", "three"]]
    with pytest.raises(InputError, match="several different rows for '1'"):
        pumice.transform(ours, pumice.steps.Lookup(file=table("k|v;1|a;1|b"), on="k"))
    with pytest.raises(InputError, match="never written to"):
        pumice.transform(ours, f"append '{theirs}'", theirs)


def test_what_was_guessed_is_kept_for_next_month():
    may = pumice.transform(table("d|n;13/05/2024|1,5"), ["dates d", "numbers n"])
    assert pumice.apply(may.recipe, table("d|n;01/06/2024|1,250")).data.row(0) == ("2024-06-01", "1.250")


def test_typed_columns_keep_their_types_where_they_can():
    data = pl.DataFrame({"n": [1.5, None], "d": [date(2024, 1, 2)] * 2, "i": [1, 2]})
    result = pumice.transform(data, ["units n g given=kg bare=true", "dates d DD.MM.YYYY", "format i 1 7"]).data
    assert result.rows() == [(1500.0, "02.01.2024", 7), (None, "02.01.2024", 2)]


def test_a_reshaped_workbook_keeps_numbers_and_dates(tmp_path):
    book = openpyxl.Workbook()
    for row in ["id", "n", "d"], ["12", 2.5, date(2024, 1, 2)], ["7", 1, date(2024, 1, 1)]:
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    pumice.transform(tmp_path / "in.xlsx", "sort n", tmp_path / "out.xlsx")
    code, number, day = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)[1]
    assert (code, number, day.date()) == ("7", 1, date(2024, 1, 1))
    book.create_sheet("Other")
    book.save(tmp_path / "in.xlsx")
    pumice.transform(tmp_path / "in.xlsx", "dates d DD.MM.YYYY", tmp_path / "out.xlsx")
    patched = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert (patched.sheetnames[1], patched.active["C2"].value) == ("Other", "02.01.2024")


def test_the_command_patches_reports_and_undoes(command, save, tmp_path):
    source = save('a;b\r\n"x";31.01.2024\r\ny;never\r\n')
    done = command(
        "transform", source, "case a upper", "dates b", "-o", "o.csv", "--recipe", "r.yaml", "--problems", "p.csv"
    )
    assert "row 2, b: 'never' is no date" in done.stdout
    assert (tmp_path / "o.csv").read_bytes() == b'a;b\r\n"X";2024-01-31\r\nY;never\r\n'
    assert '2,2,"b","never"' in (tmp_path / "p.csv").read_text()
    assert json.loads(command("apply", "r.yaml", source, "--skip", 1, "-o", "u.csv", "--json").stdout)["changed"] == 1
    assert (tmp_path / "u.csv").read_bytes() == b'a;b\r\n"x";2024-01-31\r\ny;never\r\n'
    assert "2024-01-31" in command("transform", source, "dates b").stdout


@pytest.mark.parametrize("pattern", ["0." + "0" * 16, "0." + "#" * 16, "@" * 16, "0." + "0" * 15 + "E0"])
def test_a_number_format_past_the_limit_is_refused(pattern):
    with pytest.raises(InputError, match="over 15 digits"):
        pumice.transform(table("a;1.5"), f"numbers a {pattern}")
