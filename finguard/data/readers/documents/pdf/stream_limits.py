"""Limit the decompressed size of a PDF's streams, which pdfminer would decompress at any size."""

import io
import zlib
from typing import Any

from pdfminer import pdftypes
from pdfminer.ascii85 import ascii85decode, asciihexdecode
from pdfminer.lzw import LZWDecoder
from pdfminer.pdfparser import PDFParser
from pdfminer.pdftypes import PDFStream

from finguard.errors import InputError

MAX_STREAM_BYTES = 32 * 2**20
MAX_DECOMPRESSED_BYTES = 512 * 2**20


class BoundedParser(PDFParser):
    """A parser whose streams measure their decompressed size before pdfminer decodes them."""

    decompressed_bytes = 0

    def push(self, *objs: Any) -> None:
        """Push `(offset, object)` pairs onto the parser's stack, and wrap each stream."""
        super().push(
            *(
                (offset, _BoundedStream(value, self) if type(value) is PDFStream else value)
                for offset, value in objs
            )
        )


class _BoundedStream(PDFStream):
    def __init__(self, stream: PDFStream, parser: BoundedParser) -> None:
        super().__init__(stream.attrs, stream.rawdata or b"", stream.decipher)
        self._parser = parser

    def decode(self) -> None:
        data = self.rawdata or b""
        if self.decipher:
            data = self.decipher(self.objid or 0, self.genno or 0, data, self.attrs)
        for filter_name, _ in self.get_filters():
            data = _apply_filter(filter_name, data)
            if len(data) > MAX_STREAM_BYTES:
                self._parser.decompressed_bytes += len(data)  # So that a file of such streams fails early.
                raise InputError(
                    f"a stream decompresses to more than {MAX_STREAM_BYTES >> 20} MB",
                    code="stream_too_large",
                    limit=MAX_STREAM_BYTES,
                )
        self._parser.decompressed_bytes += len(data)
        if self._parser.decompressed_bytes > MAX_DECOMPRESSED_BYTES:
            raise InputError(
                f"the file decompresses to more than {MAX_DECOMPRESSED_BYTES >> 20} MB",
                code="file_too_large",
                limit=MAX_DECOMPRESSED_BYTES,
            )
        super().decode()


def _apply_filter(filter_name: object, data: bytes) -> bytes:
    """Decode `data`, and stop just beyond the limit. Images are never decoded, so need no filters."""
    if filter_name in pdftypes.LITERALS_FLATE_DECODE:
        return zlib.decompressobj().decompress(data, MAX_STREAM_BYTES + 1)
    if filter_name in pdftypes.LITERALS_ASCII85_DECODE:
        return ascii85decode(data)
    if filter_name in pdftypes.LITERALS_ASCIIHEX_DECODE:
        return asciihexdecode(data)
    if filter_name not in pdftypes.LITERALS_LZW_DECODE:
        raise InputError(
            f"text is compressed with the unsupported filter {filter_name}",
            code="unsupported_filter",
            filter_name=str(filter_name),
        )
    output = bytearray()
    for block in LZWDecoder(io.BytesIO(data)).run():
        output += block
        if len(output) > MAX_STREAM_BYTES:
            break
    return bytes(output)
