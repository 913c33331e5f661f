"""The data files that are bundled with the package."""

import json
from functools import cache
from pathlib import Path
from typing import Any

BUNDLED_DIRECTORY = Path(__file__).parents[1] / "data" / "bundled"


@cache
def load_bundled_json(file_name: str) -> Any:
    """Parse a bundled JSON file once per process. Callers share the result, and must not modify it."""
    return json.loads((BUNDLED_DIRECTORY / file_name).read_bytes())
