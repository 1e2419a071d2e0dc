"""The built-in steps. Importing them registers their names, so a Recipe taken from here knows them all."""

from pumice.model.recipe import Recipe
from pumice.model.step import Step
from pumice.steps.amounts import Numbers, Units
from pumice.steps.columns import Add, Copy, Drop, Keep, Merge, Rename, Reorder, TidyHeaders
from pumice.steps.contacts import Emails, Ips, Phones, Urls
from pumice.steps.dates import Dates
from pumice.steps.dedupe import Dedupe
from pumice.steps.edit import EditCells
from pumice.steps.folding import Fold, Unfold
from pumice.steps.learned import Fill
from pumice.steps.mapping import Map
from pumice.steps.matching import Cluster, Match, MergeRows
from pumice.steps.pseudonymize import Pseudonymize
from pumice.steps.references import Append, Join, Lookup
from pumice.steps.replace import Replace, ReplaceWhere
from pumice.steps.rows import Divide, FillDown, Remove, Select, Sort
from pumice.steps.slim import Slim
from pumice.steps.spellings import ClusterValues
from pumice.steps.split import Split
from pumice.steps.text import Call, Case, Format, Unicode
from pumice.steps.tidy import FixEncoding, Trim
from pumice.steps.view import View

__all__ = [
    "Add", "Append", "Call", "Case", "Cluster", "ClusterValues", "Copy", "Dates", "Dedupe",
    "Divide", "Drop", "EditCells",
    "Emails", "Fill", "FillDown", "FixEncoding", "Fold", "Format", "Ips", "Join", "Keep", "Lookup", "Map", "Match",
    "Merge", "MergeRows", "Numbers", "Phones", "Pseudonymize",
    "Recipe", "Remove", "Rename", "Reorder", "Replace", "ReplaceWhere",
    "Select", "Slim", "Sort", "Split", "Step", "TidyHeaders", "Trim", "Unfold", "Unicode", "Units", "Urls", "View",
]  # fmt: skip
