# Each line is a reason and its rule. A document is removed for the first rule that is true of it.
# The reasons and their order are those of datatrove, which made FineWeb.

# Rae et al. 2021, "Scaling Language Models: Methods, Analysis & Insights from Training Gopher", arXiv:2112.11446.
gopher_repetition:
  empty: chars < 1
  dup_para_frac: repeated_paragraphs > 0.3
  dup_para_char_frac: repeated_paragraph_chars > 0.2
  dup_line_frac: repeated_lines > 0.3
  dup_line_char_frac: repeated_line_chars > 0.2
  top_2_gram: top_2gram_chars > 0.2
  top_3_gram: top_3gram_chars > 0.18
  top_4_gram: top_4gram_chars > 0.16
  duplicated_5_n_grams: repeated_5gram_chars > 0.15
  duplicated_6_n_grams: repeated_6gram_chars > 0.14
  duplicated_7_n_grams: repeated_7gram_chars > 0.13
  duplicated_8_n_grams: repeated_8gram_chars > 0.12
  duplicated_9_n_grams: repeated_9gram_chars > 0.11
  duplicated_10_n_grams: repeated_10gram_chars > 0.1

# The same paper.
gopher_quality:
  gopher_short_doc: real_words < 50
  gopher_long_doc: real_words > 100000
  gopher_below_avg_threshold: mean_word_length < 3
  gopher_above_avg_threshold: mean_word_length > 10
  gopher_too_many_hashes: hashes_per_word > 0.1
  gopher_too_many_ellipsis: ellipses_per_word > 0.1
  gopher_too_many_bullets: bullet_lines > 0.9
  gopher_too_many_end_ellipsis: ellipsis_lines > 0.3
  gopher_below_alpha_threshold: alphabetic_words < 0.8
  gopher_enough_stop_words: stop_words < 2

# Penedo et al. 2024, "The FineWeb Datasets", arXiv:2406.17557.
fineweb_quality:
  empty: text_lines < 1
  line_punct_ratio: punctuated_lines < 0.12
  short_line_ratio: lines_up_to_30_chars > 0.67
  char_dup_ratio: repeated_text_line_chars > 0.01
  list_ratio: newlines_per_word > 0.3

# Li et al. 2024, "DataComp-LM", arXiv:2406.11794: Gopher's limits as RefinedWeb took them, on DCLM's own measures.
dclm_quality:
  too_short: dclm_words < 50
  too_long: dclm_words > 100000
  short_words: dclm_word_length < 3
  long_words: dclm_word_length > 10
  symbols: dclm_symbols_per_word > 0.1
  bullets: dclm_bullet_lines > 0.9
  ellipses: dclm_ellipsis_lines > 0.3
  few_letters: dclm_letterless_words > 0.2
  few_stop_words: dclm_stop_words < 2

# The same paper.
dclm_repetition:
  repeated_lines: dclm_repeated_lines > 0.3
  repeated_paragraphs: dclm_repeated_paragraphs > 0.3
  repeated_line_chars: dclm_repeated_line_chars > 0.2
  repeated_paragraph_chars: dclm_repeated_paragraph_chars > 0.2
  top_2grams: dclm_top_2grams > 0.2
  top_3grams: dclm_top_3grams > 0.18
  top_4grams: dclm_top_4grams > 0.16
  repeated_5grams: dclm_repeated_5grams > 0.15
  repeated_6grams: dclm_repeated_6grams > 0.14
  repeated_7grams: dclm_repeated_7grams > 0.13
  repeated_8grams: dclm_repeated_8grams > 0.12
  repeated_9grams: dclm_repeated_9grams > 0.11
  repeated_10grams: dclm_repeated_10grams > 0.1
