"""Fuzz one parser: python fuzz/run.py NAME [libFuzzer's options]. A failing input is saved in fuzz/found."""

import sys
from pathlib import Path

import atheris

# Numba cannot compile a kernel that has been instrumented.
with atheris.instrument_imports(include=["pumice"], exclude=["pumice.formats.records.scanners", "pumice.values.bits"]):
    from properties import PROPERTIES, SEEDS

_, name, *options = sys.argv
found = Path(__file__).with_name("found")
(corpus := found / name).mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(SEEDS[name]):
    (corpus / f"seed-{number}").write_bytes(seed.encode())
    PROPERTIES[name](seed.encode())  # compiling must not pass for a hang

limits = ["-max_len=600", "-timeout=20", f"-artifact_prefix={found}/{name}-"]
atheris.Setup([sys.argv[0], str(corpus), *limits, *options], PROPERTIES[name])
atheris.Fuzz()
