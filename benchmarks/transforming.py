"""Times each step beside the Polars that a person would write for it, and measures the learner. Prints Markdown.

python benchmarks/transforming.py [steps] [learned] [examples] [commands]
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import tables
from timing import PUMICE, heading, row, timed, timed_command, timed_python

import pumice
from pumice.jobs.inputs import load, source_of
from pumice.model.layout import ReadOptions
from pumice.steps.wording import step_of

ROWS = 1_000_000
c = pl.col


def table(rows):
    rng = np.random.default_rng(5)
    moments = pl.Series(rng.integers(1_500_000_000, 1_800_000_000, rows) * 1000).cast(pl.Datetime("ms"))
    octets = [pl.Series(rng.integers(1, 255, rows)).cast(pl.String) for _ in range(3)]
    return tables.shipments(rows).with_columns(
        at=moments.dt.to_string("%d/%m/%Y %H:%M:%S"),
        price=pl.Series(rng.integers(1, 99_999, rows)).cast(pl.String) + ",50",
        mass=c("weight") + " lb",
        ip="10." + octets[0] + "." + octets[1] + "." + octets[2],
        url="https://" + c("town").str.to_lowercase() + ".example.com/" + c("shipment"),
        gappy=pl.when(c("status") == "Returned").then("town"),
    )


def steps(folder):
    data = table(ROWS)
    data.select("postcode", place="town").unique("postcode").write_parquet(other := folder / "towns.parquet")
    long = data.select(
        c("shipment").gather(pl.int_range(ROWS) // 4), key=(pl.int_range(ROWS) % 4).cast(pl.String), v="sku"
    )
    read = c("at").str.to_datetime("%d/%m/%Y %H:%M:%S")
    plain = c("price").str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    heavy = c("weight").cast(pl.Float64) > 8
    by_hand = {
        r"format shipment '(\d{4})(\d{4})' $2-$1": c("shipment").str.replace_all(r"(\d{4})(\d{4})", "$2-$1"),
        "case product upper": c("product").str.to_uppercase(),
        "case product title": c("product").str.to_titlecase(),
        "unicode product": c("product").str.normalize("NFC"),
        "trim product": c("product").str.strip_chars(),
        "replace status Returned=Back": c("status").replace({"Returned": "Back"}),
        "merge town,region into=place": pl.concat_str("town", "region", separator=" ", ignore_nulls=True),
        "split product ' ' into=a,b": c("product").str.splitn(" ", 2).struct.unnest(),
        "split shipment at=2 into=a,b": [
            c("shipment").str.head(2).str.strip_chars().alias("a"),
            c("shipment").str.slice(2).str.strip_chars().alias("b"),
        ],
        "split shipment example=S-01|S|01": c("shipment").str.extract_groups(r"^(\p{Lu}+)-([0-9]+)$").struct.unnest(),
        "fill_down gappy": c("gappy").forward_fill(),
        "dates at 'given=%d/%m/%Y %H:%M:%S'": read.dt.to_string("%F %T"),
        "dates at": read.dt.to_string("%F %T"),
        "dates sent DD.MM.YYYY": c("sent").str.to_date("%F").dt.to_string("%d.%m.%Y"),
        "dates at order=dmy": read.dt.to_string("%F %T"),
        "numbers price decimal_mark=, unit=": plain,
        "numbers price": plain,
        "units mass kg": (c("mass").str.strip_suffix(" lb").cast(pl.Float64) * 0.45359237).cast(pl.String) + " kg",
        "divide town into=a,b where weight > 8": [
            pl.when(heavy).then("town").alias("a"),
            pl.when(~heavy).then("town").alias("b"),
        ],
    }
    jobs = {step: lambda e=expression: data.with_columns(e) for step, expression in by_hand.items()} | {
        "select weight > 8": lambda: data.filter(heavy),
        "sort region,-weight": lambda: data.sort("region", -c("weight").cast(pl.Float64), maintain_order=True),
        "fold town,region": lambda: (
            data.with_row_index()
            .unpivot(["town", "region"], index=pl.selectors.exclude("town", "region"))
            .sort("index", maintain_order=True)
        ),
        "unfold key v": lambda: long.pivot("key", values="v"),
        f"lookup {other} on=postcode": lambda: data.join(
            pl.read_parquet(other), "postcode", "left", maintain_order="left"
        ),
        f"join {other} on=postcode": lambda: data.join(
            pl.read_parquet(other), "postcode", "left", maintain_order="left"
        ),
    }
    engine = pumice.LocalEngine(memory_budget=1 << 32)
    wide, tall = (load(engine, source_of(each, ReadOptions()), ReadOptions()) for each in (data, long))
    data, long = wide.collect(), tall.collect()
    heading("step", "ms", "Polars by hand, ms", "ratio")
    for words, peer in jobs.items():
        step, given = step_of(words, ""), tall if words.startswith("unfold") else wide
        ours, theirs = (
            timed(lambda s=step, t=given: engine.settle(s.settled(t, engine).apply(t, engine).frame), 5)[0],
            timed(peer, 5)[0],
        )
        row(
            f"`{words.replace(str(other), 'FILE').replace('|', '&#124;')}`",
            round(1000 * ours),
            round(1000 * theirs),
            ours / theirs,
        )


def learned(_):
    data = table(ROWS)
    tasks = {
        "initial and last word": ("product", lambda text: f"{text[0]}. {text.split()[1].upper()}"),
        "the digits of a code, regrouped": ("shipment", lambda text: f"{text[6:]}/{text[2:6]}"),
        "a timestamp in another format": ("at", lambda text: f"{text[6:10]}-{text[3:5]}-{text[:2]}T{text[11:16]}"),
        "pounds to kilograms": ("mass", lambda text: f"{float(text[:-3]) * 0.45359237:.5f} kg"),
        "a URL's host": ("url", lambda text: text.split("/")[2]),
        "each octet padded": ("ip", lambda text: ".".join(part.zfill(3) for part in text.split("."))),
        "an address as a number": ("ip", lambda text: str(int.from_bytes(bytes(map(int, text.split(".")))))),
    }
    heading("learned from three rows", "distinct inputs", "learning and filling, s", "left empty", "wrong")
    for title, (name, truth) in tasks.items():
        given = data.select(name, wanted=pl.Series([*map(truth, data[name][:3]), *[None] * (ROWS - 3)]))
        seconds, result = timed(lambda given=given: pumice.fill(given, "wanted"), 1)
        wrong = (result.data["wanted"] != pl.Series(map(truth, data[name]))).sum()
        row(title, data[name].n_unique(), seconds, result.problems.height, wrong)


def examples(_):
    """A task is solved if its other rows are all right, and wrong if one has a wrong answer."""
    heading("tasks", "count", "solved", "wrong", "median s", "worst s")
    for path in sorted(Path(__file__).with_name("examples").glob("*.jsonl")):
        solved, wrong, laps = [], [], []
        for line in path.read_text(encoding="utf-8").splitlines():
            rows, start = [(tuple(each["in"]), each["out"]) for each in json.loads(line)["rows"]], time.perf_counter()
            try:
                transform = pumice.learn_transform(rows[:3])
            except pumice.PumiceError:
                transform = None
            laps.append(time.perf_counter() - start)
            answers = [(transform and transform(*inputs), output) for inputs, output in rows[3:]]
            solved.append(all(given == output for given, output in answers))
            wrong.append(any(given not in (None, output) for given, output in answers))
        row(path.stem, len(laps), sum(solved) / len(laps), sum(wrong) / len(laps), statistics.median(laps), max(laps))


def commands(folder):
    heading("rows", "command", "s", "peak MB", "Polars script, s")
    source, out = folder / "input.csv", folder / "out.csv"
    for rows in 1000, ROWS:
        data = tables.shipments(rows)
        data.with_columns(initial=pl.when(pl.int_range(rows) < 3).then(c("product").str.head(1) + ".")).write_csv(
            source
        )
        script = f"import polars as p; p.scan_csv({str(source)!r}, infer_schema=False).{{}}.sink_csv({str(out)!r})"
        for words, peer in (
            (["transform", source, "case town upper"], "with_columns(p.col('town').str.to_uppercase())"),
            (["transform", source, "drop town"], "drop('town')"),
            (["fill", source, "--column", "initial"], "with_columns(initial=p.col('product').str.head(1) + '.')"),
        ):
            seconds, peak = timed_command(PUMICE, *words, "-o", out)
            row(rows, f"`{words[0]} {words[-1]}`", seconds, peak, timed_python(script.format(peer))[0])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or ("steps", "learned", "examples", "commands"):
            globals()[part](Path(scratch))
