"""The commands in the manual, and small inputs under the names that they use."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import openpyxl
import polars as pl

import pumice

DOCS = Path(__file__).parent.parent / "docs"
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def calls_in(page):
    """The words after `pumice`, for each line of its shell blocks."""
    blocks = re.findall("(?s)```sh\n(.*?)```", page.read_text(encoding="utf-8"))
    lines = re.findall(r"(?m)^(?:\$ )?pumice (.*)", "".join(blocks).replace("\\\n", " "))
    return [shlex.split(line, comments=True) for line in lines]


def _people():
    names = [(last, first) for last in ("Meyer", "Novak", "Rossi", "Silva") for first in ("Anna", "Hugo", "Ines")]
    rows = [
        (
            f"{last}, {first}",
            f"{first[0]}{last[0]}" if n < 5 else None,
            f"0106{n % 2}",
            f"{n + 13}/02/1990",
            n % 2,
            900 + n,
        )
        for n, (last, first) in enumerate(names)
    ]
    return pl.DataFrame([*rows, rows[0]], ["name", "initials", "zip", "born", "grade", "salary"], orient="row")


def lay_out_inputs(folder, page):
    shutil.copytree(DOCS.parent / "examples", folder / "examples")
    people = _people()
    for name in "people", "customers", "ours", "theirs", "march", "june", "staff", "trips":
        people.write_csv(folder / f"{name}.csv")
    for name in ["orders.csv", "june.csv"] if page == "../README" else ["orders.csv"]:
        shutil.copy(folder / "examples" / "orders.csv", folder / name)
    if page == "teaching":
        pumice.clean(folder / "customers.csv", folder / "may-clean")
    for name, rows in {"customers": [people.columns, *people.rows()], "weekly": [["Source IP", "Action"]]}.items():
        (book := openpyxl.Workbook()).active.title = name.title()
        for row in rows:
            book.active.append(row)
        book.save(folder / f"{name}.xlsx")
    fields = "date=2024-05-01 time=10:00:0{0} srcip=10.0.0.{0} dstip=192.0.2.1 dstport=22 action=deny user=user{0}\n"
    texts = dict.fromkeys(
        ["firewall.log", "fw.log", "fw.log.1", "remote/fw.log"], "".join(map(fields.format, range(6)))
    )
    texts["events.jsonl"] = json.dumps({"user": "wardog", "src_ip": "10.1.2.3", "raw": "wardog from 10.1.2.3"})
    texts["app.log"] = "2024-05-01 10:00:00 [info] started\n"
    texts["r.yaml"] = "recipe: 1\nsteps:\n- {step: dates, column: born}\n"
    (folder / "remote").mkdir()
    for name, text in texts.items():
        (folder / name).write_bytes(text.encode())
        os.utime(folder / name, (1.72e9, 1.72e9))  # so that ingest does not take it for one being written
