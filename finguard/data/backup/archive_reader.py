"""Read and validate an archive. All of its contents are untrusted."""

import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from pydantic import ValidationError

from finguard.data.backup import archive_layout, migrations
from finguard.data.backup.archive_layout import MANIFEST_MEMBER, MAX_COMPRESSION_RATIO
from finguard.data.backup.records import FORMAT_NAME, Manifest, decode_row
from finguard.data.backup.source import BLOCK_BYTES, ModelFiles, list_activated_models, select_collections
from finguard.data.store.bulk_insert import Row
from finguard.data.store.model_artifacts import PORTABLE_EXTENSIONS
from finguard.errors import InputError
from finguard.settings import DEFAULT_COLLECTION

_MAX_MANIFEST_BYTES = 2**24
_UNCONDITIONALLY_ALLOWED_BYTES = 2**24
# zipfile raises all of these for a corrupt file, and RuntimeError for an encrypted one.
_ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, OSError, ValueError, OverflowError, RuntimeError)


class Archive:
    """A `BackupSource` of one collection of an archive or, if `collection` is None, of all of it."""

    def __init__(self, zip_file: ZipFile, path: Path, collection: str | None) -> None:
        self._zip_file = zip_file
        self._path = path
        self._validate_zip_directory()
        full_manifest, self._migrations = self._read_manifest()
        absent_tables = {name for migration in self._migrations for name in migration.added_tables}
        self._table_members = {
            (table_name, owner): member_name
            for (table_name, owner), member_name in archive_layout.list_table_members(full_manifest).items()
            if table_name not in absent_tables
        }
        self._model_files = self._list_model_files(full_manifest.models)
        collections = select_collections(full_manifest.collections, collection, str(path))
        self.manifest = Manifest(
            collections=collections,
            built_in=full_manifest.built_in if DEFAULT_COLLECTION in collections else None,
            vectors=full_manifest.vectors and collection is None,
            models=sorted(list_activated_models(self, collections).intersection(full_manifest.models)),
        )

    def iter_rows(self, table_name: str, collection: str = "") -> Iterator[Row]:
        """Yield a table's rows, migrated to the current version and validated."""
        if (member_name := self._table_members.get((table_name, collection))) is None:
            return
        for line_number, line in enumerate(self._read_lines(member_name), 1):
            try:
                yield decode_row(table_name, migrations.migrate_json(self._migrations, table_name, line))
            except ValueError as error:
                reason = f"{member_name}, line {line_number}: {_describe_error(error)}"
                raise self.create_corruption_error(reason) from None

    def iter_model_files(self, model_name: str) -> ModelFiles:
        """Yield the relative path and the content blocks of each file of a model."""
        for relative_path in self._model_files[model_name]:
            yield relative_path, self._read_blocks(f"models/{model_name}/{relative_path}")

    def create_corruption_error(self, reason: str) -> InputError:
        """Return the error for invalid contents."""
        return InputError(
            f"{self._path} is damaged or unsafe: {reason}. Nothing was imported.",
            code="invalid_archive",
            path=str(self._path),
            reason=reason,
        )

    def _validate_zip_directory(self) -> None:
        members = self._zip_file.infolist()
        if MANIFEST_MEMBER not in self._zip_file.namelist():
            raise _create_format_error(self._path)
        if len({member.filename for member in members}) < len(members):
            raise self.create_corruption_error("two files have one name")
        if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
            raise self.create_corruption_error("it is compressed with something other than deflate")
        # zipfile never reads beyond a member's declared size.
        uncompressed_bytes = sum(member.file_size for member in members)
        max_bytes = _UNCONDITIONALLY_ALLOWED_BYTES + MAX_COMPRESSION_RATIO * self._path.stat().st_size
        if uncompressed_bytes > max_bytes:
            raise self.create_corruption_error(
                f"it would unpack to over {MAX_COMPRESSION_RATIO} times its size"
            )

    def _read_manifest(self) -> tuple[Manifest, Sequence[migrations.ArchiveMigration]]:
        """Return the manifest, and the migrations that the archive's version needs."""
        if self._zip_file.getinfo(MANIFEST_MEMBER).file_size > _MAX_MANIFEST_BYTES:
            raise self.create_corruption_error("its manifest is too large")
        text = b"".join(self._read_blocks(MANIFEST_MEMBER))
        try:
            fields = json.loads(text)
        except ValueError, RecursionError:
            raise _create_format_error(self._path) from None
        if not isinstance(fields, dict) or fields.get("format") != FORMAT_NAME:
            raise _create_format_error(self._path)
        version = fields.get("version")
        if type(version) is not int or version < 1:
            raise self.create_corruption_error("its manifest has no valid version")
        if version > migrations.get_current_version():
            raise InputError(
                f"{self._path} has the newer format {version}. Upgrade FinGuard to import it.",
                code="newer_archive_format",
                path=str(self._path),
                version=version,
            )
        required_migrations = migrations.list_migrations(version)
        try:
            text = migrations.migrate_json(required_migrations, migrations.MANIFEST, text)
            manifest = Manifest.model_validate_json(text)
        except ValueError as error:
            raise self.create_corruption_error(f"{MANIFEST_MEMBER}: {_describe_error(error)}") from None
        if len(set(manifest.collections)) < len(manifest.collections):
            raise self.create_corruption_error("its manifest lists a collection twice")
        return manifest, required_migrations

    def _list_model_files(self, model_names: Sequence[str]) -> dict[str, list[str]]:
        """Return each model's relative paths, and check that the other members match the manifest."""
        member_names = {name for name in self._zip_file.namelist() if not name.endswith("/")}
        expected_names = {MANIFEST_MEMBER, *self._table_members.values()}
        if missing_names := expected_names - member_names:
            raise self.create_corruption_error(f"{min(missing_names)} is missing")
        model_files: dict[str, list[str]] = {model_name: [] for model_name in model_names}
        for name in sorted(member_names - expected_names):
            match = archive_layout.MODEL_MEMBER_PATTERN.fullmatch(name)
            if not match or match["model_name"] not in model_files or not name.endswith(PORTABLE_EXTENSIONS):
                raise self.create_corruption_error(f"it holds the unexpected file {name[:100]!r}")
            model_files[match["model_name"]].append(match["path"].removeprefix("/"))
        return model_files

    def _read_lines(self, member_name: str) -> Iterator[bytes]:
        max_bytes = archive_layout.MAX_LINE_BYTES
        partial_line = b""
        for block in self._read_blocks(member_name):
            *lines, partial_line = (partial_line + block).split(b"\n")
            if len(partial_line) > max_bytes:
                raise self.create_corruption_error(f"{member_name} has a line of over {max_bytes >> 20} MB")
            yield from lines
        if partial_line:
            yield partial_line

    def _read_blocks(self, member_name: str) -> Iterator[bytes]:
        """Yield a member's content. Reading the last block verifies its CRC."""
        try:
            with self._zip_file.open(member_name) as member:
                while block := member.read(BLOCK_BYTES):
                    yield block
        except _ZIP_ERRORS as error:
            raise self.create_corruption_error(f"{member_name} cannot be unpacked") from error


@contextmanager
def open_archive(path: Path, collection: str | None) -> Iterator[Archive]:
    """Yield one collection of the archive at `path` or, if `collection` is None, all of it."""
    with ExitStack() as stack:
        try:
            if path.exists() and not path.is_file():  # Opening a pipe would block forever.
                raise InputError(f"{path} is not a file.", code="not_a_file", path=str(path))
            file = stack.enter_context(path.open("rb"))
        except OSError as error:
            raise InputError(
                f"Cannot read {path}: {error.strerror}.", code="read_failed", path=str(path)
            ) from error
        try:
            zip_file = stack.enter_context(ZipFile(file))
        except _ZIP_ERRORS as error:
            raise _create_format_error(path) from error
        yield Archive(zip_file, path, collection)


def _create_format_error(path: Path) -> InputError:
    return InputError(
        f"{path} is not an archive that FinGuard exported, or it is truncated.",
        code="not_an_archive",
        path=str(path),
    )


def _describe_error(error: ValueError) -> str:
    """Name the invalid field, but not its value, which is the user's data."""
    if not isinstance(error, ValidationError):
        return str(error)
    details = error.errors()[0]
    field_path = ".".join(map(str, details["loc"]))[:100]
    reason = details["msg"].removeprefix("Value error, ")
    return (f"{field_path}: {reason}" if field_path else reason).rstrip(".")
