"""The names and limits of the members of an archive, which is a zip of JSON Lines and model directories."""

import re

from finguard.data.backup.records import Manifest
from finguard.data.backup.source import COLLECTION_TABLE_NAMES

MANIFEST_MEMBER = "manifest.json"
VECTORS_MEMBER = "vectors.jsonl"
MODEL_MEMBER_PATTERN = re.compile(r"models/(?P<model_name>[^/]+)(?P<path>(?:/\w[\w.+ -]{0,199}){1,8})")
MAX_LINE_BYTES = 2**26
# Deflate's level 1 never compresses more than 230 times, so FinGuard's archives are within the limit.
COMPRESSION_LEVEL = 1
MAX_COMPRESSION_RATIO = 250


def list_table_members(manifest: Manifest) -> dict[tuple[str, str], str]:
    """Return the member name of each table and collection.

    Collections are numbered, because not every name is valid on every file system.
    """
    members = {
        (table_name, collection): f"collections/{number}/{table_name}.jsonl"
        for number, collection in enumerate(manifest.collections, 1)
        for table_name in COLLECTION_TABLE_NAMES
    }
    if manifest.vectors:
        members["vectors", ""] = VECTORS_MEMBER
    return members
