"""Words, lines, normalising, hashing and metrics, as kernels over UTF-8."""
