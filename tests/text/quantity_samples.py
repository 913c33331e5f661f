"""Numerals and number words, for tests of the quantity parser and the calculators."""

import json
from importlib.resources import files

SPELLINGS_BY_KIND = json.loads(files("finguard.text").joinpath("quantities.json").read_bytes())["meanings"]
NUMERALS = [
    "0",
    "1",
    "2.5",
    "12",
    "600",
    "5000",
    "1,00,000",
    "9" * 15,
    ".5",
    "0.00000001",
    "50k",
    "2026",
    "۵",
    "%",
]
SCALE_AND_UNIT_WORDS = [
    spelling
    for kind, spellings_by_meaning in SPELLINGS_BY_KIND.items()
    if kind != "number"
    for spellings in spellings_by_meaning.values()
    for spelling in spellings[:2]
]
