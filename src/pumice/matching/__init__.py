"""Deciding which things are the same."""
