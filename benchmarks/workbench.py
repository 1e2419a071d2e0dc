"""The workbench's latencies, from the user's act to the rows on the screen, in Chromium."""

import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright
from tables import damaged, shipments
from timing import PUMICE, ROUNDS, heading, row

QUIET = (Path(__file__).parents[1] / "tests" / "chromium_flags.txt").read_text().split()  # no calls home
# Runs in the page: the milliseconds from an act until the grid has drawn what it fetched for it.
STOPWATCH = """async () => {
  const place = await import("./place.js"), grid = document.querySelector(".grid"), start = performance.now();
  ACT;
  do await new Promise(requestAnimationFrame); while (grid.ariaBusy === "true" || grid.querySelector(".pending"));
  return performance.now() - start;
}"""
ACTS = {
    "scroll": [
        f"grid.scrollTo(0, grid.scrollHeight * {share}); await new Promise(requestAnimationFrame)"
        for share in (0.3, 0.6, 0.9)
    ],
    "sort": [f"place.look({{sort: '{name}'}})" for name in ("shipment", "sent", "product", "weight")],
    "filter": [
        f"document.querySelectorAll('{bars} button')[{at}].click()"
        for bars in (".histogram", ".commonest")
        for at in (1, 2)
    ],
    "search": [f"place.look({{search: '{text}'}})" for text in ("ab", "k385", "zzzz", "é")],
}


@contextmanager
def workbench(browser, folder, *arguments):
    page, start = browser.new_page(viewport={"width": 1600, "height": 900}), time.perf_counter()
    command = [PUMICE, "ui", *arguments, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, cwd=folder) as server:
        try:
            page.goto(server.stdout.readline())
            yield page, start
        finally:
            page.close()
            server.terminate()


def wait_for(page, condition):
    page.evaluate(f"async () => {{ while (!({condition})) await new Promise((wake) => setTimeout(wake, 10)) }}")


def has_status(text):
    return f"document.querySelector('#status').textContent.includes('{text}')"


def first_rows(browser, path, is_dropped):
    with workbench(browser, path.parent, *[path] * (not is_dropped)) as (page, start):
        if is_dropped:
            page.get_by_text("Drop a table here").wait_for()
            start = time.perf_counter()
            page.locator("#file").set_input_files(path)
        wait_for(page, "document.querySelector('.cell:not(.pending)')")
        first = time.perf_counter() - start
        wait_for(page, "document.querySelector('#top .pill')")
        return first, time.perf_counter() - start


def answers(browser, path, acts, is_busy):
    """While `is_busy`, the search for errors is running."""
    with workbench(browser, path.parent, path) as (page, _):
        wait_for(page, has_status("Examined"))
        laps = []
        for act in acts:
            if is_busy:
                page.evaluate("fetch('api/detect', {method: 'POST'})")
                time.sleep(1)
            laps.append(round(page.evaluate(STOPWATCH.replace("ACT", act))))
            page.evaluate(STOPWATCH.replace("ACT", "place.look({sort: null, search: '', filters: []})"))
            time.sleep(1)
        return round(statistics.median(laps)), max(laps)


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        paths = {rows: Path(folder, f"{rows}.csv") for rows in (1000, 1_000_000, 5_000_000)}
        heading("rows", "opened", "first rows, s", "all rows, s")
        for rows, path in paths.items():
            damaged(shipments(rows)).write_csv(path)
            for is_dropped in False, True:
                laps = [first_rows(browser, path, is_dropped) for _ in range(ROUNDS)]
                row(
                    rows,
                    "dropped" if is_dropped else "with the command",
                    *map(statistics.median, zip(*laps, strict=True)),
                )
        heading("a million rows", "median, ms", "worst, ms", "during detection: median", "worst")
        for name, acts in ACTS.items():
            row(
                name, *(each for is_busy in (False, True) for each in answers(browser, paths[1_000_000], acts, is_busy))
            )


if __name__ == "__main__":
    main()
