"""Deduplication: keys, the shuffle and components."""
