"""Pumice cleans tables on your own machine, explains every change, and can give back the original bytes."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pumice.engines.local import LocalEngine as LocalEngine
    from pumice.engines.spark.engine import SparkEngine as SparkEngine
    from pumice.jobs.apply import apply as apply
    from pumice.jobs.associations import associations as associations
    from pumice.jobs.check import check as check
    from pumice.jobs.clean import clean as clean
    from pumice.jobs.convert import convert as convert
    from pumice.jobs.dedupe import dedupe as dedupe
    from pumice.jobs.discover import discover as discover
    from pumice.jobs.fields import fields as fields
    from pumice.jobs.fill import fill as fill
    from pumice.jobs.ingest import ingest as ingest
    from pumice.jobs.label import label as label
    from pumice.jobs.link import link as link
    from pumice.jobs.outliers import outliers as outliers
    from pumice.jobs.profile import profile as profile
    from pumice.jobs.pseudonymize import pseudonymize as pseudonymize
    from pumice.jobs.query import query as query
    from pumice.jobs.query import scan as scan
    from pumice.jobs.restore import restore as restore
    from pumice.jobs.rules import rules_consistent as rules_consistent
    from pumice.jobs.rules import rules_implies as rules_implies
    from pumice.jobs.rules import rules_minimize as rules_minimize
    from pumice.jobs.rules import rules_sql as rules_sql
    from pumice.jobs.slim import slim as slim
    from pumice.jobs.transform import transform as transform
    from pumice.jobs.verify import verify as verify
    from pumice.model.errors import InputError as InputError
    from pumice.model.errors import PumiceError as PumiceError
    from pumice.model.findings import Findings as Findings
    from pumice.model.functions import function as function
    from pumice.model.table import Table as Table
    from pumice.steps import Recipe as Recipe
    from pumice.steps import Step as Step
    from pumice.synthesis.learning import learn_transform as learn_transform
    from pumice.workbench.serving import ui as ui

__version__ = "0.1.0"

# Each name is imported on first use, so that `pumice --help` does not wait for Polars.
_JOBS = (
    *("apply", "associations", "check", "clean", "convert", "dedupe", "discover", "fields", "fill", "ingest"),
    *("label", "link", "outliers", "profile", "pseudonymize", "query", "restore", "slim", "transform", "verify"),
)
_HOMES = {
    **{job: f"jobs.{job}" for job in _JOBS},
    "ui": "workbench.serving",
    "scan": "jobs.query",
    **{f"rules_{job}": "jobs.rules" for job in ("consistent", "implies", "minimize", "sql")},
    "function": "model.functions",
    "learn_transform": "synthesis.learning",
    "Findings": "model.findings",
    "InputError": "model.errors",
    "LocalEngine": "engines.local",
    "PumiceError": "model.errors",
    "Recipe": "steps",
    "SparkEngine": "engines.spark.engine",
    "Step": "steps",
    "Table": "model.table",
}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name in ("steps", "session"):
            return import_module(f"pumice.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'pumice' has no attribute {name!r}")
        return getattr(import_module(f"pumice.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
