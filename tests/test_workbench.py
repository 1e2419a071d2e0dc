"""Whole journeys through `pumice ui`, in Chromium, and who may reach it."""

import http.client
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright
from test_clean import places

import pumice

QUIET = Path(__file__).with_name("chromium_flags.txt").read_text().split()  # no calls home
expect.set_options(timeout=90_000)  # the first search for duplicates compiles its kernels


@dataclass
class Server:
    process: subprocess.Popen
    address: str

    def request(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", urlsplit(self.address).port)
        connection.request(method, path.replace("~/", urlsplit(self.address).path), body, headers)
        response = connection.getresponse()
        answer = response.status, response.read().decode()
        connection.close()
        return answer


@pytest.fixture
def serve(tmp_path):
    started = []

    def serve(*arguments):
        command = [Path(sys.executable).with_name("pumice"), "ui", *arguments, "--no-browser"]
        started.append(process := subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path))
        return Server(process, process.stdout.readline().strip())

    yield serve
    for process in started:
        process.terminate()
        process.communicate()


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")) and not os.environ.get("CI"):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser):
    """It fails a journey in which a script fails, or the page asks for anything elsewhere."""
    page, faults = browser.new_page(viewport={"width": 1500, "height": 900}), []
    page.set_default_timeout(90_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request", lambda asked: re.match(r"data:|http://(127\.0\.0\.1|localhost):", asked.url) or faults.append(asked)
    )
    yield page
    page.close()
    assert faults == []


def click(place, name, exact=True):
    place.get_by_role("button", name=name, exact=exact).first.click()


def write(field, text):
    """Key by key, since `fill` also works in a field that swallows keys."""
    field.select_text()
    field.press_sequentially(text)


def tab(page, name):
    click(page.locator("#tabs"), name, exact=False)


def from_menu(page, column, item):
    click(page, f"Menu of {column}")
    page.get_by_role("menuitem", name=item).click()


def line(page, number):
    return page.locator(f".line[aria-rowindex='{number + 1}'] .cell > span:first-child")


def slow_down(page):
    """As a tunnel or a long table does."""
    page.evaluate(
        """() => {
            const direct = fetch;
            window.fetch = (...all) => new Promise((wake) => setTimeout(wake, 150)).then(() => direct(...all));
        }"""
    )


def exported(page, item):
    click(page, "Export ▾")
    with page.expect_download() as download:
        page.get_by_role("menuitem", name=item).click()
    return Path(download.value.path()).read_bytes()


def test_only_its_own_page_with_the_token_is_answered(serve, orders):
    server = serve(orders)
    assert (
        server.request("GET", "~/")[0]
        == server.request("POST", "~/api/overview", Host="localhost:9", Origin="http://localhost:9")[0]
        == 200
    )
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"}
    refused = [
        server.request("GET", "/"),
        server.request("GET", "/app.js"),
        server.request("GET", "/%C3%A9/"),
        server.request("GET", "/socket", **upgrade),
        server.request("POST", "/api/overview"),
        server.request("GET", "~/", Host="other.invalid"),
        server.request("GET", "~/", Host="localhost.other.invalid"),
        server.request("POST", "~/api/overview", Origin="http://127.0.0.1:9"),
        server.request("PUT", "~/file?name=a.csv", "a\n1\n", Origin="null"),
    ]
    assert {status for status, _ in refused} == {403}
    assert server.request("GET", "~/../api.py")[0] == server.request("GET", "~/exports/..")[0] == 404
    with socket.socket() as other:  # on Linux, all of 127.0.0.0/8 reaches a server that listens everywhere
        other.settimeout(2)
        assert other.connect_ex(("127.0.0.2", urlsplit(server.address).port))


def test_an_action_on_a_stale_table_and_a_wrong_request_are_refused(serve, orders, page):
    page.goto((server := serve(orders)).address)
    expect(page.locator("#status")).to_contain_text("Examined")
    remove = lambda at: server.request("POST", "~/api/remove_row", json.dumps({"at": at}), **{"X-Seen": "0.1"})  # noqa: E731
    assert remove(-1)[0] == 400 and remove(0)[0] == 200 and "another tab" in remove(0)[1]
    expect(page.locator("#history")).to_contain_text("Remove 1 chosen row")


def test_a_dropped_file_is_read_as_the_command_says_and_a_hangup_leaves_no_copy(serve, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    server = serve("--header-rows", "0")
    assert json.loads(server.request("PUT", "~/file?name=a.csv", "a,b\n1,2\n")[1])["read"] == {"header_rows": 0}
    server.process.send_signal(signal.SIGHUP)
    assert server.process.wait(60) == 0 and list(scratch.iterdir()) == []


def test_a_port_that_is_taken_is_named(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = command("ui", "--port", taken.getsockname()[1], "--no-browser")
    assert result.exit_code == 2 and "another --port" in result.stderr


def test_drop_correct_the_reading_and_export(serve, page, tmp_path):
    page.goto(serve().address)
    expect(page.get_by_text("Drop a table here")).to_be_visible()
    drop = "text => { const all = new DataTransfer(); all.items.add(new File([text], '../towns.csv')); return all }"
    page.dispatch_event(
        "body", "drop", {"dataTransfer": page.evaluate_handle(drop, "Oslo;north\nRome;south\nBern;middle\n")}
    )
    click(page, "Read as utf-8, semicolons", exact=False)
    write(page.get_by_label("Rows of the header"), "9")
    click(page, "Read again")
    expect(page.locator("dialog .failed")).to_contain_text("header_rows")
    write(page.get_by_label("Rows of the header"), "0")
    click(page, "Read again")
    expect(line(page, 1)).to_have_text(["Oslo", "north"])
    assert exported(page, "As JSON Lines").count(b"\n") == 3
    assert "header_rows: 0" in (tmp_path / "towns-clean" / "recipe.yaml").read_text()
    page.locator("#file").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": b"%PDF-1.4"})
    expect(page.get_by_text("a.csv could not be read")).to_be_visible()


def test_scroll_sort_filter_and_search(serve, page, save):
    rows = pl.select(n=pl.int_range(200_000)).with_columns(
        kind=(pl.col("n") % 4).replace_strict(dict(enumerate("abcc")))
    )
    page.goto(serve(save(rows.write_csv())).address)
    count = page.locator(".toolbar [role=status]")
    expect(count).to_have_text("200,000 rows")
    page.locator(".grid").evaluate("grid => grid.scrollTo(0, grid.scrollHeight)")
    expect(line(page, 200_000)).to_have_text(["199999", "c"])
    from_menu(page, "n", "Sort descending")
    expect(line(page, 1)).to_have_text(["199999", "c"])
    click(page, "c: 100,000 rows")
    write(page.get_by_label("Search all columns"), "9999")
    expect(count).to_have_text("30 of 200,000 rows")
    page.reload()
    expect(count).to_have_text("30 of 200,000 rows")
    click(page, "Keep these rows")
    expect(count).to_have_text("30 rows")


def test_review_from_the_keyboard_survives_a_kill_and_replays(serve, page, save, tmp_path):
    slips = [(3, "city", "birmxngham"), (30, "city", "hoover"), (60, "city", "paris"), (90, "city", "quito")]
    source = save(pl.DataFrame(places(slips)).write_csv(separator=";", line_terminator="\r\n"))
    page.goto((server := serve(source)).address)
    page.locator(".cell.suggested", has_text="birmxngham").click()
    expect(page.locator("#inspector .card")).to_contain_text(re.compile("birmxngham → birmingham.*rows with"))
    page.keyboard.press("a")
    expect(page.locator(".cell.changed")).to_have_text("birmingham✓")
    tab(page, "Review")
    expect(page.locator(".findings tbody tr")).to_have_count(3)
    page.keyboard.press("r")
    expect(page.locator(".findings tbody tr")).to_have_count(2)
    page.keyboard.press("e")
    write(page.get_by_label("Correct value"), "york")
    page.keyboard.press("Enter")
    expect(page.locator(".findings tbody tr")).to_have_count(1)
    server.process.kill()
    expect(page.locator("#status")).to_contain_text("has stopped")
    page.goto(serve("input-clean").address)
    expect(page.locator("#status")).to_contain_text("Examined: 1 finding")
    tab(page, "Review")
    expect(page.locator(".findings tbody tr")).to_have_count(1)
    page.keyboard.press("Shift+A")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    table, recipe = exported(page, "input-clean.csv"), save(exported(page, "Recipe"), "recipe.yaml")
    assert sum(pumice.apply(recipe, source, tmp_path / "again.csv").changes) == 3
    assert (tmp_path / "again.csv").read_bytes() == table and b";york\r\n" in table
    assert b"you corrected this" in exported(page, "Report")


def test_keys_that_come_before_the_answers_mean_what_they_would_after(serve, page, save):
    slips = [(3, "city", "birmxngham"), (30, "city", "hoover"), (60, "city", "paris"), (90, "city", "quito")]
    page.goto(serve(save(pl.DataFrame(places(slips)).write_csv())).address)
    expect(page.locator("#status")).to_contain_text("Examined: 4 findings")
    line(page, 3).nth(2).click()
    slow_down(page)
    for key in "ArrowDown", "a", "ArrowDown", *"earras", "Enter", "ArrowDown", "e", "Backspace", "Enter":
        page.keyboard.press(key)
    expect(page.locator(".cell.changed")).to_have_text(["birmingham✓", "arras✓", "✓"])
    expect(page.locator("#history")).to_contain_text("→ arras")
    tab(page, "Review")
    expect(page.locator(".findings tbody tr")).to_have_count(3)
    for key in "r", *"esarre", "Enter":
        page.keyboard.press(key)
    expect(page.locator(".findings tbody tr")).to_have_count(1)
    page.keyboard.press("r")
    tab(page, "Table")
    expect(page.locator("#status")).to_contain_text("Examined: 0 findings")
    assert page.locator(".grid").is_visible() and exported(page, "As CSV").count(b",sarre") == 1


def test_nothing_acts_on_a_place_that_has_moved(serve, page, save):
    page.goto(serve(save(pl.DataFrame(places([(3, "city", "hoover")])).write_csv())).address)
    expect(page.locator("#status")).to_contain_text("Examined")
    line(page, 1).first.click()
    slow_down(page)
    page.get_by_role("button", name="Remove the row").click(click_count=2)
    expect(page.locator("#history li")).to_have_count(2)
    from_menu(page, "city", "Change case")
    click(page, "Apply")
    tab(page, "Teach")
    expect(page.get_by_label("city", exact=True)).to_have_value(re.compile("^[A-Z]"))
    page.get_by_label("Run: In city").uncheck()
    expect(page.get_by_label("city", exact=True)).to_have_value(re.compile("^[a-z]"))
    click(page, "Confirm the row")
    expect(page.locator(".tile").first).to_contain_text("1rows labelled")
    expect(page.locator("#history li")).to_have_count(3)


def test_transform_by_menu_and_by_example_and_rewrite_the_history(serve, page, save):
    people = [
        ["name", "place"],
        ["mary ross", "Salem OR 97301"],
        ["alan reed", "San Luis Obispo CA 93401"],
        ["ida wells", "Bend OR 97701"],
    ]
    page.goto(serve(save(people)).address)
    expect(page.locator("#status")).to_contain_text("Examined")
    from_menu(page, "name", "Change case")
    expect(page.locator(".preview tbody tr").first).to_contain_text("mary ross→Mary Ross")
    click(page, "Apply")
    from_menu(page, "name", "New column by example")
    write(page.get_by_label("New cell of row 1"), "Ross, M.")
    write(page.get_by_label("New cell of row 2"), "Reed, A.")
    expect(page.get_by_label("New cell of row 3")).to_have_attribute("placeholder", "Wells, I.")
    click(page, "Apply")
    from_menu(page, "place", "Split by example")
    click(page, "Add a part")
    for at, part in enumerate(["Salem", "OR", "97301"], 1):
        write(page.get_by_label(f"Example 1, part {at}"), part)
    click(page, "Apply")
    expect(line(page, 2)).to_have_text(["Alan Reed", "San Luis Obispo", "CA", "93401", "Reed, A."])
    click(page, "Edit: In name", exact=False)
    page.get_by_label("To", exact=True).select_option("upper")
    click(page, "Apply")
    expect(line(page, 2).first).to_have_text("ALAN REED")
    page.get_by_label("Run: Split place").uncheck()
    expect(line(page, 2)).to_have_count(3)
    page.locator(".grid").press("Control+z")
    expect(line(page, 2)).to_have_count(5)
    click(page, "↷ Redo")
    expect(line(page, 2)).to_have_count(3)
    click(page, "The file as it was read")
    expect(line(page, 2)).to_have_text(people[2])


def test_teach_and_rules(serve, page, save):
    page.goto(serve(save(pl.DataFrame(places([(3, "city", "hoover")])).write_csv())).address)
    tab(page, "Rules")
    found = page.locator(".rule", has_text="zip -> city")
    click(found, "Approve")
    expect(found).to_contain_text("in a violation")
    click(found, "Violations")
    expect(found.locator("tbody tr").first).to_contain_text("hoover")
    write(page.get_by_label("Write a rule"), "zip -> cty")
    click(page, "Add the rule")
    expect(page.locator(".page > .failed")).to_contain_text("Did you mean 'city'?")
    tab(page, "Teach")
    expect(page.get_by_label("id", exact=True)).to_be_visible()
    while page.get_by_label("city", exact=True).input_value() != "hoover":
        shown = page.locator(".box .toolbar b").text_content()
        click(page, "Skip")
        expect(page.locator(".box .toolbar b")).not_to_have_text(shown)
    click(page, "Use birmingham")
    click(page, "Confirm the row")
    expect(page.locator(".tile").nth(1)).to_contain_text("0suggestions1 when you began")
    tab(page, "Rules")
    expect(found).to_contain_text("✓ holds")


def test_spellings_duplicates_outliers_and_redundancy(serve, page, save):
    firms = [
        "Acme Tools",
        "Borax Works",
        "Cedar Mills",
        "Delta Freight",
        "Ember Glass",
        "Fjord Foods",
        "Gale Print",
        "Heron Boats",
        "Iris Optics",
        "Jade Steel",
    ]
    rows = [[firm, "oslo", 100 + at, 100 + at, "eu"] for at, firm in enumerate(firms)]
    rows += [["Acme Tools", "Oslo", 100, 100, "eu"], ["Kiln Pots", "OSLO", 9000, 9000, "eu"]]
    page.goto(serve(save([["firm", "town", "pay", "copy", "zone"], *rows])).address)
    expect(page.locator("#status")).to_contain_text("Examined")
    from_menu(page, "town", "Cluster spellings")
    page.get_by_role("checkbox", name="OSLO", exact=True).uncheck()
    click(page, "Replace 1 value")
    expect(page.locator("#history")).to_contain_text("1 cell")
    tab(page, "Redundancy")
    page.get_by_role("checkbox", name="zone").uncheck()
    click(page, "Remove 1 column")
    expect(page.locator("#top")).to_contain_text("12 rows × 4 columns")
    tab(page, "Outliers")
    page.get_by_label("Judge").select_option("mad")
    expect(page.locator("tr[data-at]")).to_contain_text("9000, well above")
    page.locator(".plot .outlier").click()
    click(page.locator("tr.chosen"), "Show")
    expect(page.locator("#cursor")).to_contain_text("9000")
    tab(page, "Duplicates")
    click(page, "The same")
    click(page, "Merge only the confirmed")
    expect(page.locator("#top")).to_contain_text("11 rows")


def test_markup_is_text_in_every_view(serve, page, save):
    markup = "<img src=x onerror=alert(1)>"
    rows = [[markup + "ab"[at % 2], at % 2, at * at] for at in range(60)]
    page.goto(serve(save([[markup, "__proto__", "*"], *rows, [markup.upper() + "a", 0, 10**9]], "<b>.csv")).address)
    expect(line(page, 1).first).to_have_text(markup + "a")
    for name in "Review", "Teach", "Rules", "Duplicates", "Spellings", "Outliers", "Redundancy", "Table":
        tab(page, name)
        expect(page.locator("#view")).not_to_contain_text(re.compile("^$|Looking|Waiting"))
        assert page.locator("img[src=x], .toast").count() == 0


def test_a_wide_and_an_empty_table(serve, page, save):
    page.goto(
        serve(
            save([[f"c{at}" for at in range(150)], *([f"r{row}c{at}" for at in range(150)] for row in range(40))])
        ).address
    )
    line(page, 1).first.click()
    page.keyboard.press("Control+End")
    expect(page.locator("#cursor")).to_have_text("r39c149")
    page.keyboard.press("Enter")
    write(page.get_by_label("New value"), "=1+1")
    page.keyboard.press("Enter")
    expect(page.locator("#cursor span").first).to_have_text("=1+1")
    page.goto(serve(save("a,b\n", "empty.csv")).address)
    expect(page.get_by_text("The table has no rows")).to_be_visible()
    for name in "Review", "Teach", "Rules", "Duplicates", "Spellings", "Outliers", "Redundancy":
        tab(page, name)
        expect(page.locator("#view .blank")).not_to_contain_text(re.compile("Looking|Waiting|fault"))
