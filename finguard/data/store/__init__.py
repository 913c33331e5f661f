"""The database, on SQLite or PostgreSQL, and one repository for each kind of record."""
