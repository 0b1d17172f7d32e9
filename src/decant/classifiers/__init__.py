"""Models that label or score a text."""
