"""Finds copies in a corpus of any size: keys, one shuffle, components, and a saved index."""
