"""The files made for a person to open."""

import csv
import html
from html.parser import HTMLParser

import polars as pl

import pumice


def tags(page):
    class Parser(HTMLParser):
        def handle_starttag(self, tag, attributes):
            seen.append((tag, dict(attributes)))

    seen = []
    Parser().feed(page)
    return seen


def test_the_report_shows_changes_with_their_reasons(orders):
    page = html.unescape(pumice.clean(orders).report())
    assert "shows real values" in page
    assert "Dresd<mark>e</mark>n" in page
    assert "rows with postcode 01067 say 'Dresden'" in page
    places = [page.index(f'<section id="{name}">') for name in ("summary", "columns", "rules", "applied")]
    assert places == sorted(places)


def test_cells_stay_text_and_nothing_is_fetched():
    markup = '"><img src=//example.org/x><script>{{ 7 }}'
    result = pumice.clean(pl.DataFrame({markup: [markup] * 9 + [markup + " "]}))
    seen = tags(result.report())
    assert "&lt;img" in result.report()
    assert not {"img", "script", "link"} & {tag for tag, _ in seen}
    assert all(attributes.get("href", "#").startswith("#") for _, attributes in seen)
    assert tags(result._repr_html_())[0][1]["srcdoc"] == result.report()


def test_no_values(orders, save):
    source = save(b"Confidential title\n\n" + orders.read_bytes())
    values = {
        cell for column in pl.read_csv(orders, infer_schema=False) for cell in column.drop_nulls() if len(cell) > 4
    }
    values = values - {"tools"} | {"Confidential"}
    for job in pumice.clean, pumice.profile:
        shown, hidden = (job(source, values=wanted).report().partition("</style>")[2] for wanted in (True, False))
        assert "Delivered" in shown
        assert [value for value in values if value in hidden] == []


def test_the_report_stays_small_with_many_findings():
    numbers = pl.int_range(200_000, eager=True).cast(pl.String)
    result = pumice.clean(pl.DataFrame({"a": "item " + numbers + " ", "b": " part " + numbers}))
    assert len(result.findings) == 400_000
    assert len(result.report()) < 100_000


def test_findings_carry_no_live_formula(save, tmp_path):
    cells = ["=1+1 ", "@SUM(A1) ", " +cmd", "'=x ", "-5 "]
    rows = [["=key", "@note"], *([f"={at}", cell] for at, cell in enumerate(cells + list("abcdefgh")))]
    pumice.clean(save(rows), tmp_path / "run", key="=key")
    with (tmp_path / "run" / "findings.csv").open(encoding="utf-8", newline="") as file:
        findings = list(csv.DictReader(file))
    assert [finding["suggestion"] for finding in findings] == ["'=1+1", "'@SUM(A1)", "'+cmd", "''=x", "-5"]
    assert (findings[0]["column"], findings[0]["'=key"]) == ("'@note", "'=0")
