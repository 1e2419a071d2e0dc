"""Runs functions over partitions of rows."""
