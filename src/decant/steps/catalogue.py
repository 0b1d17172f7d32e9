"""The built-in steps by name. A step's module is imported only when a recipe uses it."""

BUILT_IN = {
    "url": "decant.steps.url:Url",
    "extract": "decant.steps.extract:Extract",
    "language": "decant.steps.language:Language",
    "rules": "decant.steps.rules:Rules",
    "c4": "decant.steps.c4:C4",
    "bad_words": "decant.steps.bad_words:BadWords",
    "minhash": "decant.steps.minhash:MinHash",
    "exact_dedup": "decant.steps.duplicates:ExactDedup",
    "url_dedup": "decant.steps.duplicates:UrlDedup",
    "line_dedup": "decant.steps.line_dedup:LineDedup",
    "span_dedup": "decant.steps.line_dedup:SpanDedup",
    "repeat": "decant.steps.repeat:Repeat",
    "where": "decant.steps.where:Where",
    "pii": "decant.steps.pii:Pii",
    "token_count": "decant.steps.token_count:TokenCount",
    "classify": "decant.steps.classify:Classify",
    "dclm_classifier": "decant.steps.classify:DclmClassifier",
    "top_fraction": "decant.steps.top_fraction:TopFraction",
}
