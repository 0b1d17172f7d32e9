"""Main-text extraction from HTML."""
