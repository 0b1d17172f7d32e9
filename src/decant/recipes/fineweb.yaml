# Penedo et al. 2024, "The FineWeb Datasets", arXiv:2406.17557, in the order of its published script.
description: FineWeb, from web pages to filtered, deduplicated English text
steps:
  url:
  extract:
  language:
  gopher_repetition:
  gopher_quality:
  c4:
  fineweb_quality:
  minhash:
  pii:
  token_count:
