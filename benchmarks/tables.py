"""Seeded tables of any size, and seeded damage to them."""

import random
import string

import numpy as np
import polars as pl


def words(count, rng):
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
            "town": words(rows // 60 + 1, rng).gather(place // 2),
            "region": words(16, rng).gather(place // 2 % 16),
            "sku": "K" + pl.Series(item + 1000).cast(pl.String),
            "product": words(3000, rng).gather(item) + " " + words(40, rng).gather(item % 40),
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


def customers(rows):
    """A fifth of the rows copy another, with slips and gaps. `person` tells which."""
    rng, slips, count = np.random.default_rng(13), random.Random(13), rows * 4 // 5

    def skewed(size):
        return words(size, rng).gather((rng.zipf(1.15, count) - 1) % size)

    given, family = skewed(1500), skewed(30_000)
    table = pl.DataFrame(
        {
            "given": given,
            "family": family,
            "born": pl.Series(np.datetime64("1945-01-01") + rng.integers(0, 22_000, count)).dt.to_string("%d/%m/%Y"),
            "street": pl.Series(rng.integers(1, 150, count)).cast(pl.String) + " " + skewed(8000) + " Street",
            "town": skewed(600),
            "email": given.str.head(1)
            + family
            + pl.Series(rng.integers(1, 9999, count)).cast(pl.String)
            + "@example.org",
        }
    ).with_row_index("person")

    def harmed(value):
        return None if (roll := slips.random()) < 0.12 else _slip(value, slips) if roll < 0.3 else value

    copies = [(person, *map(harmed, cells)) for person, *cells in table[rng.integers(0, count, rows - count)].rows()]
    return pl.concat([table, pl.DataFrame(copies, table.schema, orient="row")])[rng.permutation(rows)]


def damaged(table, share=0.01):
    """The table with a slip in `share` of the cells of each column of words."""
    rng = random.Random(12)
    for name in "town", "region", "product", "status":
        rows = sorted(rng.sample(range(table.height), round(share * table.height)))
        table = table.with_columns(table[name].clone().scatter(rows, [_slip(old, rng) for old in table[name][rows]]))
    return table
