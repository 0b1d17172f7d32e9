"""Trains the extractor's block classifier. Run `python -m training.extractor --help` in the checkout."""
