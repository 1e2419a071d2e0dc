"""The built-in steps. Importing them registers their names, so a Recipe taken from here knows them all."""

from pumice.model.recipe import Recipe
from pumice.model.step import Step
from pumice.steps.edit import EditCells
from pumice.steps.replace import Replace, ReplaceWhere
from pumice.steps.tidy import FixEncoding, Trim

__all__ = ["EditCells", "FixEncoding", "Recipe", "Replace", "ReplaceWhere", "Step", "Trim"]
