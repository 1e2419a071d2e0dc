"""Seeded tables of any size, and seeded damage to them."""

import random
import string

import numpy as np
import polars as pl


def _words(count, rng):
    return pl.Series(
        "".join(rng.choice(list(string.ascii_lowercase), rng.integers(5, 11))).title() for _ in range(count)
    )


def shipments(rows):
    """Obeys postcode -> town -> region and sku -> product; has an id, a date, an amount and a status."""
    rng = np.random.default_rng(11)
    place, item = rng.integers(0, rows // 30 + 1, rows), rng.integers(0, min(rows // 20 + 1, 3000), rows)
    return pl.DataFrame(
        {
            "shipment": "S-" + pl.Series(rng.permutation(rows)).cast(pl.String).str.zfill(8),
            "sent": pl.Series(np.datetime64("2024-01-01") + rng.integers(0, 700, rows)).cast(pl.String),
            "postcode": pl.Series(place).cast(pl.String).str.zfill(6),
            "town": _words(rows // 60 + 1, rng).gather(place // 2),
            "region": _words(16, rng).gather(place // 2 % 16),
            "sku": "K" + pl.Series(item + 1000).cast(pl.String),
            "product": _words(3000, rng).gather(item) + " " + _words(40, rng).gather(item % 40),
            "weight": pl.Series(rng.gamma(2, 4, rows).round(2)).cast(pl.String),
            "status": pl.Series(["Delivered", "In transit", "Returned"]).gather(rng.integers(0, 3, rows)),
        }
    )


def _slip(value, rng):
    at = rng.randrange(len(value) - 1)
    return rng.choice(
        [
            value[:at] + value[at + 1 :],
            value[:at] + value[at] + value[at:],
            value[:at] + value[at + 1] + value[at] + value[at + 2 :],
            value[:at] + rng.choice(string.ascii_lowercase) + value[at + 1 :],
            value.upper(),
            value + " ",
        ]
    )


def damaged(table, share=0.01):
    """The table with a slip in `share` of the cells of each column of words."""
    rng = random.Random(12)
    for name in "town", "region", "product", "status":
        rows = sorted(rng.sample(range(table.height), round(share * table.height)))
        table = table.with_columns(table[name].clone().scatter(rows, [_slip(old, rng) for old in table[name][rows]]))
    return table
