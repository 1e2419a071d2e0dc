"""Times every command on tables of awkward shapes, at two sizes, beside a Polars script that copies the file.

python benchmarks/shapes.py [--shapes a,b] [--jobs a,b] [--sizes N,N] [--library] [--keep FOLDER]
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import tables
from timing import PUMICE, heading, once, row

import pumice

PATIENCE = 120  # seconds


def _text(values):
    return pl.Series(values).cast(pl.String)


def ordinary(rows):
    return tables.damaged(tables.shipments(rows))


def wide(columns, rows=1000):
    rng, words = np.random.default_rng(21), tables.words(500, np.random.default_rng(22))
    kinds = [
        lambda: words.gather(rng.integers(0, rng.integers(2, 500), rows)),
        lambda: _text(rng.integers(0, 10 ** rng.integers(1, 7), rows)),
        lambda: _text(rng.normal(50, 10, rows).round(2)),
        lambda: _text(np.datetime64("2020-01-01") + rng.integers(0, 1500, rows)),
        lambda: pl.Series(["yes", "no", None]).gather(rng.integers(0, 3, rows)),
    ]
    return pl.DataFrame({f"q{at}": kinds[at % len(kinds)]() for at in range(columns)})


def long_text(rows, words=1200):
    rng = np.random.default_rng(23)
    said = tables.words(20_000, rng).str.to_lowercase().gather((rng.zipf(1.2, rows * words) - 1) % 20_000)
    body = said.reshape((rows, words)).arr.join(" ")
    return pl.DataFrame({"body": body, "author": tables.words(50, rng).gather(rng.integers(0, 50, rows))})


def distinct(rows):
    rng = np.random.default_rng(24)
    letters = rng.integers(ord("a"), ord("z") + 1, (rows, 12), np.uint8).view("S12").ravel()
    return pl.DataFrame(
        {
            "word": _text(letters),
            "number": _text(rng.permutation(rows) * 7919),
            "amount": _text(rng.random(rows) * 1000),
            "at": _text(np.datetime64("2020-01-01T00:00:00.000") + rng.permutation(rows) * 7001),
            "email": _text(letters[::-1].copy()) + "@example.org",
        }
    )


def one_value(rows):
    rng = np.random.default_rng(25)
    words = tables.words(200, rng)
    rare = (np.where(rng.random(rows) < 0.001, rng.integers(0, 200, rows), at) for at in range(8))
    return pl.DataFrame({f"flag{at}": words.gather(chosen) for at, chosen in enumerate(rare)})


def sparse_json(rows, keys=300, each=6):
    rng = np.random.default_rng(26)
    words, first = tables.words(400, rng), rng.integers(0, keys, rows)
    pairs = [
        '"k' + _text((first + at * rng.integers(5, 8, rows) + at * 40) % keys) + '":"' + words.gather(picked) + '"'
        for at, picked in enumerate(rng.integers(0, 400, (each, rows)))
    ]
    opening = '{"user":"' + words.gather(first) + '","n":' + _text(rng.integers(0, 9999, rows))
    return pl.select(pl.concat_str(opening, *pairs, separator=",") + "}")


SHAPES = {
    ordinary: (100_000, 1_000_000),
    wide: (200, 2000),
    long_text: (1000, 10_000),
    distinct: (100_000, 1_000_000),
    one_value: (100_000, 1_000_000),
    sparse_json: (10_000, 100_000),
}


def written(shape, size, folder):
    """The input, and the names of two of its columns. A last column has three examples for `fill`."""
    (logs := folder / "input").mkdir(parents=True, exist_ok=True)
    if not (path := logs / ("table.jsonl" if shape is sparse_json else "table.csv")).exists():
        table = shape(size)
        if shape is sparse_json:
            table.write_csv(path, include_header=False, quote_style="never")
        else:
            table.with_columns(short=pl.when(pl.int_range(pl.len()) < 3).then(pl.nth(0).str.head(3))).write_csv(path)
    return path, *(("user", "n") if shape is sparse_json else pl.scan_csv(path).collect_schema().names()[:2])


def jobs(path, a, b, folder):
    """The words of each command after its name, and the same as a call. Some read what an earlier one wrote."""
    run, slimmed, archive, rules = (folder / name for name in ("run", "slim.parquet", "archive", "given.rules"))
    out, same, key = folder / "out.csv", folder / f"same{path.suffix}", folder / "key"
    rules.write_text(f"{a} -> {b}\nunique {a}\n")
    step, sql = f"case {a} upper", f'select "{a}", count(*) from t group by 1'
    return {
        "convert": ([path, "-o", out], lambda: pumice.convert(path, out)),
        "profile": ([path], lambda: pumice.profile(path)),
        "clean": ([path, "-o", run, "--force"], lambda: pumice.clean(path, run, force=True)),
        "apply": ([run, path, "-o", same], lambda: pumice.apply(run, path, same)),
        "label": ([path, "-o", folder / "ask.csv"], lambda: pumice.label(path)),
        "slim": ([path, "-o", slimmed, "--force"], lambda: pumice.slim(path, slimmed, force=True)),
        "restore": ([slimmed, "-o", same, "--force"], lambda: pumice.restore(slimmed, same, force=True)),
        "query": ([path, sql, "-o", out], lambda: pumice.query(path, sql, out)),
        "discover": ([path], lambda: pumice.discover(path)),
        "check": ([path, "--rules", rules], lambda: pumice.check(path, rules)),
        "associations": ([path, "-o", out], lambda: pumice.associations(path, out)),
        "transform": ([path, step, "-o", same], lambda: pumice.transform(path, step, same)),
        "fill": ([path, "--column", "short", "-o", same], lambda: pumice.fill(path, "short", same)),
        "outliers": ([path, "-o", out], lambda: pumice.outliers(path, out)),
        "dedupe": ([path, "-o", out], lambda: pumice.dedupe(path, out)),
        "link": ([path, path, "-o", out], lambda: pumice.link(path, path, out)),
        "pseudonymize": (
            [path, "--columns", a, "--key-file", key, "-o", same],
            lambda: pumice.pseudonymize(path, same, columns=a, key_file=key),
        ),
        "ingest": (
            [path.parent, "-o", archive, "--quiet-for", 0],
            lambda: pumice.ingest(path.parent, archive, quiet_for=0),
        ),
        "verify": ([archive], lambda: pumice.verify(archive)),
    }


def measure(shape, size, folder, wanted, in_library):
    """For the peer and each job: seconds and peak MB, or why there are none."""
    path, a, b = written(shape, size, folder)
    read = (
        "read_ndjson({!r}, infer_schema_length=None)" if shape is sparse_json else "read_csv({!r}, infer_schema=False)"
    )
    copy = f"import polars as p; p.{read.format(str(path))}.write_csv({str(folder / 'out.csv')!r})"
    figures = {"Polars copy": once(Path(PUMICE).with_name("python"), "-c", copy)}
    for name, (words, call) in jobs(path, a, b, folder).items():
        if (wanted and name not in wanted) or (name == "fill" and shape is sparse_json):
            continue
        (folder / "ask.csv").unlink(missing_ok=True)
        if name == "ingest":
            shutil.rmtree(folder / "archive", ignore_errors=True)
        try:
            figures[name] = once(call) if in_library else once(PUMICE, name, *words, patience=PATIENCE)
        except subprocess.TimeoutExpired:
            figures[name] = f"over {PATIENCE} s", ""
        except subprocess.CalledProcessError, pumice.PumiceError:
            figures[name] = "refused", ""
    return figures


def main():
    parser = argparse.ArgumentParser()
    for name in "--shapes", "--jobs", "--sizes":
        parser.add_argument(name, type=lambda given: given.split(","), default=[])
    parser.add_argument("--library", action="store_true")
    parser.add_argument("--keep", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for shape, sizes in SHAPES.items():
            if given.shapes and shape.__name__ not in given.shapes:
                continue
            sizes = list(map(int, given.sizes or sizes))
            folders = ((given.keep or Path(scratch)) / f"{shape.__name__}{size}" for size in sizes)
            runs = [measure(shape, *each, given.jobs, given.library) for each in zip(sizes, folders, strict=True)]
            heading(shape.__name__, *(f"{size:,}, s" for size in sizes), "peak MB")
            for name, (_, peak) in runs[-1].items():
                row(name, *(run[name][0] for run in runs), peak)


if __name__ == "__main__":
    main()
