"""Read PDF, Word, HTML, Markdown and text files as passages."""

from finguard.data.readers.documents.reader import DOCUMENT_EXTENSIONS, read_document

__all__ = ["DOCUMENT_EXTENSIONS", "read_document"]
