"""Write a backup to an archive."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from finguard.common.atomic_files import write_atomically
from finguard.data.backup import archive_layout
from finguard.data.backup.records import encode_row
from finguard.data.backup.source import BLOCK_BYTES, BackupSource
from finguard.data.store.bulk_insert import Row
from finguard.errors import InputError


@contextmanager
def create_archive(path: Path) -> Iterator[ZipFile]:
    """Yield an empty zip file that only its owner can read, and that replaces `path` on success."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(
                f"{path} is not a file. Give a name such as backup.zip.", code="not_a_file", path=str(path)
            )
        with write_atomically(path) as temporary_path:
            temporary_path.touch(mode=0o600)
            with ZipFile(temporary_path, "w", compresslevel=archive_layout.COMPRESSION_LEVEL) as zip_file:
                yield zip_file
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}.", code="write_failed", path=str(path)
        ) from error


def write_backup(zip_file: ZipFile, backup: BackupSource) -> None:
    """Write the manifest, tables and models of `backup`."""
    for name, blocks in _iter_members(backup):
        # Weights and vectors barely compress, and trying would take most of the time.
        is_incompressible = name.endswith(".safetensors") or name == archive_layout.VECTORS_MEMBER
        zip_file.compression = ZIP_STORED if is_incompressible else ZIP_DEFLATED
        with zip_file.open(name, "w", force_zip64=True) as member:
            member.writelines(blocks)


def _iter_members(backup: BackupSource) -> Iterator[tuple[str, Iterable[bytes]]]:
    manifest = backup.manifest
    yield archive_layout.MANIFEST_MEMBER, [manifest.model_dump_json(indent=1).encode()]
    for (table_name, collection), name in archive_layout.list_table_members(manifest).items():
        yield name, _encode_rows(table_name, backup.iter_rows(table_name, collection))
    for model_name in manifest.models:
        for relative_path, blocks in backup.iter_model_files(model_name):
            name = f"models/{model_name}/{relative_path}"
            if not archive_layout.MODEL_MEMBER_PATTERN.fullmatch(name):
                raise InputError(
                    f"The file {name} has a name that cannot be imported. Rename or move it.",
                    code="invalid_model_file_name",
                    path=name,
                )
            yield name, blocks


def _encode_rows(table_name: str, rows: Iterable[Row]) -> Iterator[bytes]:
    block = bytearray()
    for row in rows:
        line = encode_row(table_name, row)
        if len(line) >= archive_layout.MAX_LINE_BYTES:
            raise InputError(
                f"One of the {table_name} is over {archive_layout.MAX_LINE_BYTES >> 20} MB, "
                "too large to export.",
                code="row_too_large",
                table=table_name,
                max_bytes=archive_layout.MAX_LINE_BYTES,
            )
        block += line + b"\n"
        if len(block) >= BLOCK_BYTES:
            yield bytes(block)
            block.clear()
    yield bytes(block)
