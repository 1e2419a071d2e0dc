"""PostgreSQL as a source and as a target, streamed with COPY. A source is held as Parquet, like any other original."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import polars as pl

from pumice.formats.documents import KEYED, flattened
from pumice.formats.table_finder import column_names
from pumice.model.errors import InputError, PumiceError, missing_extra
from pumice.model.layout import ReadOptions
from pumice.model.scratch import Scratch
from pumice.model.source import DatabaseTable, Source
from pumice.model.table import column
from pumice.values.cells import as_text

if TYPE_CHECKING:
    from psycopg import Connection

Mode = Literal["create", "append", "replace"]
_TYPES: dict[str, pl.DataType] = {
    "smallint": pl.Int16(),
    "integer": pl.Int32(),
    "bigint": pl.Int64(),
    "real": pl.Float32(),
    "double precision": pl.Float64(),
    "boolean": pl.Boolean(),
    "date": pl.Date(),
    "time without time zone": pl.Time(),
    "timestamp without time zone": pl.Datetime("us"),
    "timestamp with time zone": pl.Datetime("us", "UTC"),
    "bytea": pl.Binary(),
}
_ADVICE = {  # by the message, since a failure to connect has no SQLSTATE
    "password": "Put the user's password in ~/.pgpass or PGPASSWORD.",
    "refused|timeout expired|resolve host": "Check the URL's host and port, and that the server is running.",
    "^relation .* does not exist": "Outside the search path, a table needs its schema, as in sales.orders.",
}
_LONGEST_NAME = 63  # bytes; PostgreSQL cuts a longer one short without a word
# A table is known by its server's start, its database and its number, however the URL and the name are spelled.
_IDENTITIES = "SELECT concat_ws(' ', pg_postmaster_start_time(), current_database(), id::oid) FROM ({}) tables (id)"
_TOUCHED = _IDENTITIES.format("SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND relation IS NOT NULL")
_FAMILY = _IDENTITIES.format("SELECT to_regclass(%(t)s) UNION SELECT relid FROM pg_partition_tree(to_regclass(%(t)s))")
_PRIMARY_KEY = """SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
    WHERE indisprimary AND indrelid = to_regclass(%s) ORDER BY array_position(indkey::int2[], attnum)"""
_COLUMNS = """SELECT attname, attgenerated <> '' FROM pg_attribute
    WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped"""


def is_url(text: object) -> bool:
    return isinstance(text, str) and text.startswith(("postgresql://", "postgres://"))


def input_name(source: Source) -> str:
    """What the user calls an input. A table is not known to them as the Parquet file that holds its rows here."""
    return source.name.removesuffix(".parquet") if source.database.types else source.name


@contextmanager
def _transaction(url: str, read_only: bool) -> Iterator[Connection[Any]]:
    """Committed if the block ends well. No message that leaves it has the URL's password."""
    try:
        import psycopg
    except ImportError:
        raise missing_extra("postgres", "PostgreSQL") from None
    try:
        settings = psycopg.conninfo.conninfo_to_dict(url)
    except psycopg.Error:  # its message quotes the URL
        settings = None
    if (
        settings is None
        or re.search("[@/]", str(settings.get("port", "")))
        or "@" in f"{settings.get('host')}{settings.get('dbname')}"
    ):
        raise InputError("The PostgreSQL URL is malformed. In a password, write @ as %40, / as %2F and % as %25.")
    try:
        with psycopg.connect(
            url, client_encoding="utf8", connect_timeout=settings.get("connect_timeout", 20)
        ) as connection:
            connection.read_only = read_only
            if read_only:  # every query sees the same rows
                connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            connection.execute("SET LOCAL DateStyle = ISO; SET LOCAL TimeZone = UTC; SET LOCAL bytea_output = hex")
            connection.execute("SET LOCAL extra_float_digits = 3; SET LOCAL standard_conforming_strings = on")
            yield connection
    except psycopg.Error as error:
        cause = error.diag.message_primary or str(error).strip().splitlines()[0]
        kind = PumiceError if (error.sqlstate or "").startswith(("53", "57", "58")) else InputError
        unchanged = "" if read_only else " Nothing was written."
        advice = next((f" {text}" for sign, text in _ADVICE.items() if re.search(sign, cause)), "")
        raise kind(f"PostgreSQL says: {cause.rstrip('.')}.{unchanged}{advice}") from None


def is_padded(kind: str) -> bool:
    """The spaces that fill up a char(n) mean nothing, and a cast to text drops them."""
    return bool(re.fullmatch(r"character\(\d+\)|bpchar", kind))


def quoted_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def table_parts(given: str) -> list[str]:
    return [quoted.replace('""', '"') or plain for quoted, plain in re.findall(r'"((?:[^"]|"")+)"|([^.]+)', given)]


def _table_name(connection: Connection[Any], given: str) -> str:
    """A name as SQL needs it. `Orders` is that very table if there is one, and else `orders`, as in SQL."""
    parts = table_parts(given)
    exact, folded = (".".join(quoted_name(spelling(part)) for part in parts) for spelling in (str, str.lower))
    if '"' in given or _one(connection, "SELECT to_regclass(%s)", exact):
        return exact
    return folded if re.fullmatch(r"[\w.]+", given, re.ASCII) else exact


def _one(connection: Connection[Any], query: str, *values: object) -> Any:
    return connection.execute(query, values).fetchall()[0][0]


class Selection:
    """The rows of a table or a query, as one transaction sees them."""

    def __init__(self, connection: Connection[Any], options: ReadOptions) -> None:
        self._connection, self._scratch = connection, Scratch()
        self._key: tuple[str, ...] = ()
        self._name = re.sub(r"[^\w.-]+", "_", options.table or "query").strip("_.") + ".parquet"
        if options.table is not None:
            table = self.table_name(options.table)
            self._key = tuple(name for (name,) in connection.execute(_PRIMARY_KEY, [table]))
            rows = f"SELECT * FROM {table}" + f" ORDER BY {', '.join(map(quoted_name, self._key))}" * bool(self._key)
        else:
            rows = str(options.query).strip().rstrip(";")
        # Asking for binary results makes the server take one statement and no more.
        described = connection.execute(f"SELECT * FROM ({rows}\n) q LIMIT 0", binary=True).pgresult
        assert described is not None
        fields = range(described.nfields)
        names = column_names([[(described.fname(at) or b"").decode() for at in fields]], len(fields))
        self.declared: dict[str, str] = {
            name: _one(connection, "SELECT format_type(%s, %s)", described.ftype(at), described.fmod(at))
            for at, name in enumerate(names)
        }
        self.dtypes = {name: _dtype(kind) for name, kind in self.declared.items()}
        self._rows = f"({rows}\n) q ({', '.join(f'c{at}' for at in fields)})"
        self.relation = f"({rows}\n) q ({', '.join(map(quoted_name, names))})"

    def table_name(self, given: str) -> str:
        return _table_name(self._connection, given)

    @property
    def has_documents(self) -> bool:
        return any(kind.endswith(KEYED) for kind in self.declared.values())

    @property
    def plain_columns(self) -> set[str]:
        return {name for name, kind in self.declared.items() if not kind.endswith(KEYED)}

    def other(self, table: str) -> Selection:
        return Selection(self._connection, ReadOptions(table=table))

    def _copied(self, query: str) -> Path:
        copy = f"COPY ({query}) TO STDOUT (FORMAT csv, HEADER)"
        with self._scratch.file() as (text, file), self._connection.cursor().copy(copy) as stream:
            file.writelines(stream)
        return text

    def column(self, query: str) -> pl.Series:
        """The one column of a query, as text."""
        return pl.read_csv(self._copied(query), infer_schema=False, glob=False).to_series().alias("value")

    def source(self, numbers: pl.Series | None = None) -> Source:
        """All the rows, or those with these numbers."""
        declared, scratch, rows = self.declared, self._scratch, self._rows
        casts = ("::json" if kind.endswith("hstore") else "::text" * is_padded(kind) for kind in declared.values())
        chosen = ", ".join(f"c{at}{cast}" for at, cast in enumerate(casts))
        if numbers is not None:
            wanted = f"SELECT unnest('{{{numbers.cast(pl.String).str.join(',').item()}}}'::bigint[])"
            rows = f"(SELECT row_number() OVER () n, * FROM {rows}) q WHERE n IN ({wanted}) ORDER BY n"
        text = self._copied(f"SELECT {chosen} FROM {rows}")
        touched = frozenset(identity for (identity,) in self._connection.execute(_TOUCHED))
        stored = _as_parquet(_typed_frame(text, declared), scratch)
        text.unlink()
        origin = DatabaseTable(self._key, declared, touched)
        if keyed := [name for name, kind in declared.items() if kind.endswith(KEYED)]:
            flat, keys = flattened(pl.scan_parquet(stored, glob=False), keyed, scratch)
            origin = DatabaseTable(tuple(n for n in self._key if n not in keyed), declared, touched, stored, keys)
            stored = _as_parquet(flat, scratch)
        return Source(self._name, stored, scratch=scratch, database=origin)


@contextmanager
def selection(url: str, options: ReadOptions) -> Iterator[Selection]:
    if (options.table is None) == (options.query is None):
        raise InputError("With a PostgreSQL URL, give either --table NAME or --query 'SELECT ...'.")
    with _transaction(url, read_only=True) as connection:
        # Without these, two scans of a table that has no key may give its rows in two orders.
        connection.execute("SET LOCAL synchronize_seqscans = off; SET LOCAL max_parallel_workers_per_gather = 0")
        yield Selection(connection, options)


def database_source(url: str, options: ReadOptions) -> Source:
    with selection(url, options) as rows:
        return rows.source()


def _dtype(kind: str) -> pl.DataType:
    digits = re.fullmatch(r"numeric\((\d+),(\d+)\)", kind)
    if digits and int(digits[2]) <= int(digits[1]) <= 38:
        return pl.Decimal(int(digits[1]), int(digits[2]))
    return _TYPES.get(re.sub(r"\(\d\)", "", kind), pl.String())


def _typed(text: pl.Expr, kind: str) -> pl.Expr:
    """The values of a column as PostgreSQL printed them; null where Polars has no such value."""
    dtype = _dtype(kind)
    if isinstance(dtype, pl.Datetime):
        moments = text.str.strip_suffix("+00").str.to_datetime("%F %T%.f", time_unit="us", strict=False)
        return moments.dt.replace_time_zone(dtype.time_zone)
    special = {
        pl.Date: text.str.to_date("%F", strict=False),
        pl.Time: text.str.to_time("%T%.f", strict=False),
        pl.Boolean: text == "t",
        pl.Binary: text.str.slice(2).str.decode("hex"),
    }
    return special.get(type(dtype), text.cast(dtype, strict=False))


def _typed_frame(path: Path, declared: Mapping[str, str]) -> pl.LazyFrame:
    """A column with a value that its Polars type lacks, such as the date infinity, stays text."""
    text = pl.scan_csv(path, infer_schema=False, glob=False).rename(
        {f"c{at}": name for at, name in enumerate(declared)}
    )
    typed = {name: _typed(column(name), kind).alias(name) for name, kind in declared.items()}
    whole = text.select((cells.count() == column(name).count()).alias(name) for name, cells in typed.items()).collect()
    return text.with_columns(cells for cells, fits in zip(typed.values(), whole.row(0), strict=True) if fits)


def _as_parquet(frame: pl.LazyFrame, scratch: Scratch) -> Path:
    with scratch.file() as (stored, file):
        frame.sink_parquet(file)
    return stored


def _declaration(dtype: pl.DataType) -> str:
    if isinstance(dtype, pl.Decimal):
        return f"numeric({dtype.precision or 38},{dtype.scale})"
    if isinstance(dtype, pl.Datetime):
        return "timestamptz" if dtype.time_zone else "timestamp"
    other = (
        "jsonb"
        if dtype.is_nested()
        else "numeric"
        if dtype.is_integer()
        else "interval"
        if dtype == pl.Duration
        else "text"
    )
    return next((name for name, known in _TYPES.items() if known == dtype), other)


def write_database(
    blocks: Iterable[pl.DataFrame],
    types: dict[str, pl.DataType],
    origin: DatabaseTable,
    url: str,
    name: str,
    mode: Mode,
) -> None:
    """One transaction: the table gets all the rows, or stays as it was."""
    if long := [each for each in (*types, *name.split(".")) if len(each.encode()) > _LONGEST_NAME]:
        raise InputError(
            f"The name {long[0]!r} is longer than the {_LONGEST_NAME} bytes that PostgreSQL keeps. Shorten it."
        )
    with _transaction(url, read_only=False) as connection:
        table = _table_name(connection, name)
        present: dict[str, bool] = dict(connection.execute(_COLUMNS, [table]).fetchall())  # whether each is generated
        if origin.tables & {identity for (identity,) in connection.execute(_FAMILY, {"t": table})}:
            raise InputError(
                f"Table {name} is the input, or part of it, and is never written to. Give another --to-table."
            )
        if present and mode == "create":
            raise InputError(f"Table {name} exists. Give --append to add to it, or --replace to replace its rows.")
        targets = {
            n: n.lower() if n not in present and n.lower() in present else n for n in types
        }  # ID is id, as in SQL
        # With the same columns, its types, indexes and grants can stay.
        stays = mode == "append" or set(targets.values()) | {n for n, made in present.items() if made} == set(present)
        if present and mode == "replace":
            connection.execute(f"TRUNCATE {table}" if stays else f"DROP TABLE {table}")
        if present and stays:
            targets = {n: target for n, target in targets.items() if not present.get(target)}
        else:
            known = {n: kind for n, kind in origin.types.items() if _one(connection, "SELECT to_regtype(%s)", kind)}
            columns = ", ".join(f"{quoted_name(n)} {known.get(n) or _declaration(dtype)}" for n, dtype in types.items())
            connection.execute(f"CREATE TABLE {table} ({columns})")
            targets = {n: n for n in types}
        texts = [_for_copy(column(n), types[n]).alias(n) for n in targets]
        with connection.cursor().copy(
            f"COPY {table} ({', '.join(map(quoted_name, targets.values()))}) FROM STDIN (FORMAT csv)"
        ) as stream:
            for block in blocks:
                # In quotes, an empty string is not null, and \. does not end the data.
                block.select(texts).write_csv(text := io.BytesIO(), include_header=False, quote_style="non_numeric")
                stream.write(text.getbuffer())


def _for_copy(cells: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    return (
        cells
        if dtype == pl.String
        else "\\x" + cells.bin.encode("hex")
        if dtype == pl.Binary
        else as_text(cells, dtype)
    )
