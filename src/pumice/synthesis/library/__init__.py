"""Functions that know what text means. Importing a module registers its functions."""

from pumice.synthesis.library import encodings, network, pairs, people, places, quantities, text
from pumice.synthesis.library.catalog import Function, functions

__all__ = ["Function", "encodings", "functions", "network", "pairs", "people", "places", "quantities", "text"]
