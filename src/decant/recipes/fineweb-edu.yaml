# Penedo et al. 2024, "The FineWeb Datasets", arXiv:2406.17557. The classifier reads FineWeb's finished text.
description: FineWeb-Edu, the part of FineWeb that a classifier finds educational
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
  edu:
