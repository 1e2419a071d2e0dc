"""Delimited text as people save it."""

import pytest

import pumice
from pumice import InputError, LocalEngine
from pumice.formats import text
from pumice.jobs.inputs import load, source_of
from pumice.model.layout import ReadOptions


def read(path, **options):
    table = load(LocalEngine(), source_of(path, ReadOptions()), ReadOptions.given(**options))
    return [table.columns, *([cell or "" for cell in row] for row in table.collect().rows())], table.layout.notes


PLAIN = "sku,name,kg\nA1,rake,2\nB2,hose,14\nC3,pot,5\n"
ROWS = [line.split(",") for line in PLAIN.splitlines()]
SAME = {
    "CRLF": (PLAIN.replace("\n", "\r\n"), ""),
    "CR": (PLAIN.replace("\n", "\r"), ""),
    "mixed line ends": (PLAIN.replace("\n", "\r\n", 2).rstrip(), ""),
    "byte-order mark": ("\ufeff" + PLAIN, ""),
    "semicolons": (PLAIN.replace(",", ";"), ""),
    "tabs": (PLAIN.replace(",", "\t"), ""),
    "pipes": (PLAIN.replace(",", "|"), ""),
    "spaces after commas": (PLAIN.replace(",", ", "), ""),
    "all quoted": ("".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in ROWS), ""),
    "single quotes": ("".join(",".join(f"'{cell}'" for cell in row) + "\n" for row in ROWS), ""),
    "empty lines": ("\n" + PLAIN.replace("\nB2", "\n\n  \nB2") + "\n\n", ""),
    "separator rows": (PLAIN + ",,\n,,\n", "2 lines have only separators and are not rows: 5 and 6."),
    "separator at line ends": (PLAIN.replace("\n", ",\n"), ""),
    "sep= line": ("sep=;\n" + PLAIN.replace(",", ";"), "Line 1 stands above"),
    "title": ("Stock, by weight\nPrinted today\n\n" + PLAIN, "Lines 1 to 3 stand above"),
    "title without a gap": ("Stock\n" + PLAIN, "Line 1 stands above"),
    "title from a spreadsheet": ("Stock,,\n,,\n" + PLAIN, "Lines 1 to 2 stand above"),
    "title with another separator": ("Stock, by weight\n\n" + PLAIN.replace(",", ";"), "Lines 1 to 2 stand above"),
    "comments": ("# made by the scale, v2, today\n" + PLAIN, "Line 1 stands above"),
    "units row": (PLAIN.replace("kg\n", "kg\n,,(net)\n"), "The header has 2 rows"),
    "group row": ("Item,,Weight\n" + PLAIN, "The header has 2 rows"),
    "total": (PLAIN + "Total,,21\n", "Line 5 is a total or a note"),
    "footnote": (PLAIN + "\nSource: the warehouse\n", "Line 6 is a total or a note"),
}


@pytest.mark.parametrize(("content", "note"), SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_reads_as_the_plain_one(save, content, note):
    rows, notes = read(save(content))
    assert rows == ROWS
    assert note in " ".join(notes) if note else not notes


CASES = {
    "text stays text": ("a,b,c\n01001,NA,1.10\n", [["a", "b", "c"], ["01001", "NA", "1.10"]]),
    "inch marks": ('n,a\n1,24" tv\n2,"open\n3,9"x\n', [["n", "a"], ["1", '24" tv'], ["2", '"open'], ["3", '9"x']]),
    "line break": ('n,a\n1,"x\r\ny ""z"""\n', [["n", "a"], ["1", 'x\r\ny "z"']]),
    "backslash escapes": ('n,a\n1,"say \\"hi\\" now"\n2,"x"\n', [["n", "a"], ["1", 'say "hi" now'], ["2", "x"]]),
    "a path before a quote": ('n,a\n1,"C:\\"\n2,"D:\\"\n', [["n", "a"], ["1", "C:\\"], ["2", "D:\\"]]),
    "names": ("a,,a\nx,y,z\n", [["a", "column_2", "a_2"], ["x", "y", "z"]]),
    "names that look like patterns": ("*,^a$,a\nx,y,z\n", [["*", "^a$", "a"], ["x", "y", "z"]]),
    "no header": ("7,tea\n9,jam\n", [["column_1", "column_2"], ["7", "tea"], ["9", "jam"]]),
    "years as names": ("shop,2023,2024\nA,5,7\n", [["shop", "2023", "2024"], ["A", "5", "7"]]),
    "ragged": ("a,b\n1\n2,3,4\n5,6\n", [["a", "b", "column_3"], ["1", "", ""], ["2", "3", "4"], ["5", "6", ""]]),
    "one column": ("tags\nold\nred;blue\n", [["tags"], ["old"], ["red;blue"]]),
    "one column of names": ("place\nRome, Italy\nOslo, Norway\n", [["place"], ["Rome, Italy"], ["Oslo, Norway"]]),
    "one column of prices": ("price\n1,50\n2,75\n", [["price"], ["1,50"], ["2,75"]]),
    "decimal commas": ("a;b\nx;1,5\ny;2,5\n", [["a", "b"], ["x", "1,5"], ["y", "2,5"]]),
    "a first cell like zlib's mark": ("a,b\nx^,1\n", [["a", "b"], ["x^", "1"]]),
    "Total the company": (
        "firm,n\nEni,90\nBP,80\nTotal,70\n",
        [["firm", "n"], ["Eni", "90"], ["BP", "80"], ["Total", "70"]],
    ),
    "gaps in the first row": (",a\nx,n/a\ny,1\nz,2\n", [["column_1", "a"], ["x", "n/a"], ["y", "1"], ["z", "2"]]),
    "uneven years as names": ("n,2000,2015,2020\nA,5,7,1\n", [["n", "2000", "2015", "2020"], ["A", "5", "7", "1"]]),
    "months as names": ("n,2024-01,2024-02\nA,5,7\n", [["n", "2024-01", "2024-02"], ["A", "5", "7"]]),
    "a header with a hash": ("# id,town\nA1,Rome\nA2,Oslo\n", [["# id", "town"], ["A1", "Rome"], ["A2", "Oslo"]]),
    "words that are no units": ("n,a\nA,ND\nB,1\nC,2\n", [["n", "a"], ["A", "ND"], ["B", "1"], ["C", "2"]]),
    "words that are no names": ("a,a\nill,ill\n1,2\n3,4\n", [["a", "a_2"], ["ill", "ill"], ["1", "2"], ["3", "4"]]),
    "header only": ("a,b\n", [["a", "b"]]),
}


@pytest.mark.parametrize(("content", "rows"), CASES.values(), ids=CASES)
def test_cases(save, content, rows):
    assert read(save(content))[0] == rows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_encodings(save, encoding):
    rows = [["ville", "note"], ["Besançon", "très bon état"], ["Nîmes", "livré à l’été"]]
    assert read(save("".join(f"{a},{b}\n" for a, b in rows).encode(encoding)))[0] == rows


def test_an_accent_far_down_decides_the_encoding(save):
    content = "n,city\n" + "1,Oslo\n" * 60_000 + "2,Besançon après l'été\n"
    assert read(save(content.encode("cp1252")))[0][-1] == ["2", "Besançon après l'été"]


def test_a_few_odd_bytes_are_read_as_windows_text_with_a_note(save):
    rows, notes = read(save("n,unit\n1,°C\n2,µg/L\n".encode("cp1252")))
    assert rows[1:] == [["1", "°C"], ["2", "µg/L"]]
    assert "a guess, cp1252" in notes[0]


def test_a_stray_line_in_utf8_is_refused_by_its_number(save):
    with pytest.raises(InputError, match="utf-8 near line 22"):
        read(save(("n,city\n" + "1,Köln\n2,Łódź\n" * 10).encode() + b"3,Z\xfcrich\n"))


def test_quotes_that_take_in_whole_rows_are_reported(save):
    assert "Line 2 opens a quoted cell" in read(save('n,size,note\n1,"24 in,ok\n2,30,ok\n3,32",ok\n'))[1][0]


def test_odd_lines_are_reported_by_their_numbers_across_blocks(save, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 64)
    content = "a,b\n" + '1,"x\ny"\n' * 50 + "2,3,4\n" + "5,6\n" * 50 + "7\n" + "8,9\n"
    rows, notes = read(save(content))
    assert len(rows) == 104
    assert notes == ("Line 102 has more cells than the header.", "Line 153 has fewer cells than the header.")


def test_options_override_the_guesses(save):
    path = save("x y\n1 2\nTotal 9\nend 0\n")
    assert read(path, separator="space", header_rows=0, skip_lines=1, footer_rows=1)[0][1:] == [
        ["1", "2"],
        ["Total", "9"],
    ]


def test_a_title_that_may_be_a_header_is_refused(save):
    with pytest.raises(InputError, match=r"Line 1 .* --skip-lines 1"):
        read(save("Readings\n1,2,3\n4,5,6\n"))


def test_a_wrong_encoding_names_the_line(save):
    with pytest.raises(InputError, match="line 3"):
        read(save("a,b\n1,x\n2,é\n".encode("cp1252")), encoding="utf-8")


def test_a_name_with_brackets_is_no_pattern(save, tmp_path):
    assert pumice.convert(save(PLAIN, "a[1].csv"), tmp_path / "b[2].parquet").rows == 3
    assert read(tmp_path / "b[2].parquet")[0] == ROWS


@pytest.mark.parametrize("block", [16, 23, 1 << 20])
def test_a_line_of_separators_between_rows_is_a_row_wherever_a_block_ends(block, save, monkeypatch, tmp_path):
    monkeypatch.setattr(text, "BLOCK", block)
    source = save(PLAIN + "D4,saw,1\n,,\n,,\nE5,axe,3\n\n,,\n" * 20 + "F6,hoe,2\n,,\n")
    assert read(source)[0] == [
        *ROWS,
        *[["D4", "saw", "1"], *[[""] * 3] * 2, ["E5", "axe", "3"]] * 20,
        ["F6", "hoe", "2"],
    ]
    pumice.transform(source, "replace name hoe=fork", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == source.read_text().replace("hoe", "fork")
