"""Windows event logs, by the evtx library. Each event is flattened as its JSON form would be."""

import warnings
from collections.abc import Iterator
from itertools import islice

import polars as pl

from pumice.formats.reader import Reader
from pumice.formats.records.keyed import Json
from pumice.model.errors import InputError, missing_extra
from pumice.model.layout import Layout, ReadOptions
from pumice.model.phrases import counted

_BLOCK_EVENTS = 5000


class EvtxReader(Reader):
    _damaged = 0

    def _blocks(self) -> Iterator[pl.DataFrame]:
        try:
            from evtx import PyEvtxParser
        except ImportError:
            raise missing_extra("evtx", "Reading .evtx") from None
        source = self.source.seekable()
        try:
            with source.open() as file:
                events = PyEvtxParser(file, indent=False, skip_errors=True).records_json()
                while True:
                    with warnings.catch_warnings(record=True) as damage:
                        warnings.simplefilter("always")
                        records = [event["data"] for event in islice(events, _BLOCK_EVENTS) if event]
                    self._damaged += len(damage)
                    if not records:
                        return
                    self.share_read = file.tell() / source.size
                    yield pl.DataFrame(_plainly_named(Json().parse(pl.Series(records)).cells))
        except (RuntimeError, OSError, ValueError) as error:
            raise InputError(f"{self.source.name} is not a readable event log ({error}). Export it again.") from error

    def layout(self) -> Layout:
        lost = f"{counted(self._damaged, 'damaged record or chunk', 'damaged records or chunks')} could not be read."
        return self._layout("evtx", ReadOptions(), [lost] if self._damaged else [])


def _plainly_named(cells: dict[str, pl.Series]) -> dict[str, pl.Series]:
    """System.EventID, whether or not the element has attributes, and without the levels that XML forces."""
    named: dict[str, pl.Series] = {}
    for path, values in cells.items():
        name = path.removeprefix("Event.").replace("#attributes.", "").removesuffix(".#text")
        named[name] = values.fill_null(named[name]) if name in named else values
    return named
