# Every removal is checked against its survivor, so chains and templates cannot swallow distinct documents.
description: Remove near copies from any corpus, in any script
steps:
  minhash:
    scope: global
    normalise: [case, accents]  # numbers and symbols may be all that tells two documents apart
    threshold: 0.8
    verify: true
