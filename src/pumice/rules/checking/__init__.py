"""Finds the rows that break rules, in a table or in a database."""
