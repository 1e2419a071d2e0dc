"""Pumice cleans tables on your own machine, explains every change, and can give back the original bytes."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pumice.engines.local import LocalEngine as LocalEngine
    from pumice.jobs.apply import apply as apply
    from pumice.jobs.clean import clean as clean
    from pumice.jobs.convert import convert as convert
    from pumice.jobs.profile import profile as profile
    from pumice.jobs.restore import restore as restore
    from pumice.model.errors import InputError as InputError
    from pumice.model.errors import PumiceError as PumiceError
    from pumice.model.findings import Findings as Findings
    from pumice.model.table import Table as Table
    from pumice.steps import Recipe as Recipe
    from pumice.steps import Step as Step

__version__ = "0.1.0"

# Each name is imported on first use, so that `pumice --help` does not wait for Polars.
_HOMES = {
    **{job: f"jobs.{job}" for job in ("apply", "clean", "convert", "profile", "restore")},
    "Findings": "model.findings",
    "InputError": "model.errors",
    "LocalEngine": "engines.local",
    "PumiceError": "model.errors",
    "Recipe": "steps",
    "Step": "steps",
    "Table": "model.table",
}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'pumice' has no attribute {name!r}")
        return getattr(import_module(f"pumice.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
