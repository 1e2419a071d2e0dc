"""Finds the rules that a table follows: the telling few, or all that hold."""
