"""Workbooks: reading a sheet, writing one, and patching cells into a copy."""
