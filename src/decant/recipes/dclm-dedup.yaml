# Zyphra/dclm-dedup on the Hugging Face hub, with the MinHash settings that Zyphra published for Zyda-2.
description: Zyphra's deduplication of DCLM-baseline across all its shards
output:
  folders: input
steps:
  token_count:  # minhash reports its sum before and after
    tokenizer: EleutherAI/gpt-neox-20b
  minhash:
    scope: global
    shingle: char
    ngram: 25
    normalise: []
    bands: 8
    rows: 16
    keep: random
