# Raffel et al. 2020, "Exploring the Limits of Transfer Learning", arXiv:1910.10683.
# Extraction and language identification are FineWeb's, as in its comparison with C4's filters.
description: C4, with terminal punctuation, a bad-word list and three-line span deduplication
steps:
  extract:
  language:
  c4:
    terminal_punctuation: true
  bad_words:
  span_dedup:
    min_sentences: 5
  token_count:
