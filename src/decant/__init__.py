"""Decant turns Common Crawl into LLM pre-training data."""

__version__ = "0.1.0"
