"""Move user data between stores and archives.

A store's snapshot and an archive both implement `BackupSource`. Export writes a snapshot to an archive,
import restores an archive into a store, and copy restores a snapshot.
"""

from finguard.data.backup.source import BackupResult

__all__ = ["BackupResult"]
