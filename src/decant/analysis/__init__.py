"""Questions about corpora and settings, outside any run."""
