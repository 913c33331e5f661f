"""Read PDF files: glyphs, then lines, then text regions, then blocks."""
