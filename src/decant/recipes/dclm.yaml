# Li et al. 2024, "DataComp-LM", arXiv:2406.11794: DCLM-baseline, with masking and token counts added.
description: DCLM-baseline, from web pages to the text that a fastText classifier rates best
steps:
  url:
  extract:
  dclm_clean:
  language:
  dclm_quality:
  dclm_repetition:
  dclm_lines:
  bloom:
  classifier:
    use: dclm_classifier
  pii:
  token_count:
