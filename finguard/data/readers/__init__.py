"""Readers of users' files: documents, tables, statements and queries.

An `InputError` about a file has a `location` field: the file's name, with the line or row where
that is known. Its message includes the location too.
"""
