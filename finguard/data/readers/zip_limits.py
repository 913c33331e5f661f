"""Measure the ZIP archive of a workbook or Word file before a library decompresses it."""

import io
import sys
import zipfile
import zlib
from collections.abc import Iterator

from finguard.data.readers.files import create_size_error
from finguard.errors import InputError

_BLOCK_BYTES = 2**20
_MAX_MEMBER_COUNT = 50_000
_DIRECTORY_ENTRY_SIGNATURE = b"PK\x01\x02"


def iter_zip_blocks(content: bytes, file_name: str, max_bytes: int) -> Iterator[bytes]:
    """Yield the decompressed content of every member in blocks.

    Raises:
        InputError: If there are too many members, or they total more than `max_bytes`.
        zipfile.BadZipFile: If the archive is corrupt.
    """
    # Count before parsing, because zipfile would create an object for each member.
    if content.count(_DIRECTORY_ENTRY_SIGNATURE) > _MAX_MEMBER_COUNT:
        raise create_size_error(
            file_name, f"has more than {_MAX_MEMBER_COUNT:,} ZIP members", limit=_MAX_MEMBER_COUNT
        )
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if sum(member.file_size for member in archive.infolist()) > max_bytes:
            raise create_size_error(
                file_name, f"decompresses to more than {max_bytes >> 20} MB", limit=max_bytes
            )
        for member in archive.infolist():
            yield from _iter_member_blocks(archive, member)
    except InputError:
        raise
    except (zlib.error, EOFError, RuntimeError, ValueError, OverflowError) as error:
        raise zipfile.BadZipFile(str(error)[:100]) from error


def _iter_member_blocks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile("a ZIP member has a compression method that office programs do not use")
    remaining_bytes = member.file_size
    member.file_size = sys.maxsize  # zipfile would stop at the declared size, but other libraries do not.
    with archive.open(member) as stream:
        while block := stream.read(_BLOCK_BYTES):
            remaining_bytes -= len(block)
            if remaining_bytes < 0:
                raise zipfile.BadZipFile("a ZIP member is larger than its header says")
            yield block
