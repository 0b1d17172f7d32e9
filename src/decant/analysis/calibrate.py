"""A language's stop words and limits, from a reference corpus, in a file like FineWeb-2's."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from decant.analysis.corpus import work_folder
from decant.analysis.discover_sample import Drawn, Sampling
from decant.analysis.findings import SIGNATURE, refuse_to_replace
from decant.engine.corpus import Corpus
from decant.engine.executors import open_executor
from decant.engine.progress import Progress
from decant.engine.run import refuse_overlap
from decant.errors import UsageError
from decant.formats.atomic import write_text
from decant.formats.language_settings import ALL_LIMITS, NGRAM_LIMITS, SINGLE_LIMITS, USUAL_MIN_SCORE, LimitOf
from decant.formats.storage import Inputs, local_output
from decant.recipes import yaml_text
from decant.recipes.loader import with_input_options
from decant.recipes.options import rule_tables
from decant.steps.any_language import AnyLanguage
from decant.steps.language import PY3LANGID
from decant.steps.rules import Rule
from decant.text.language_names import full_name
from decant.text.metrics import measure
from decant.text.segmenters import require_words, segmenter_versions

SAMPLE = 20_000
LEAST_DOCUMENTS = 10
LEAST_WORDS = 50  # shorter documents are removed whatever the limits, so they have no say in them
STOP_WORDS = 20
TAIL = 0.05

# A limit stays between these, so that neither a spotless reference nor one full of spam gives a useless rule.
_RANGES: dict[LimitOf, tuple[float, float]] = {
    ("punctuated_lines", "<"): (0, 0.12),
    ("newlines_per_word", ">"): (0.18, 0.3),
    ("alphabetic_words", "<"): (0.65, 0.77),
}
_MOST_LOOSENING = 1.5  # of Gopher's limits on repetition
_ENGLISH_WORD_LENGTH = 4.7  # the median of `mean_word_length` on web text
_ENGLISH = {
    (rule.metric, rule.comparison): rule.limit
    for table in ("gopher_repetition", "gopher_quality")
    for rule in map(Rule.parse, rule_tables()[table].values())
}


@dataclass(frozen=True, kw_only=True)
class Calibration:
    language: str
    path: Path
    documents: int  # that the settings rest on
    rules: dict[Rule, float]  # with the share of those that each removes
    stop_words: list[str]
    damage: list[str]


def calibrate(
    reference: Inputs,
    language: str,
    out: str | Path = "settings",
    *,
    model: str | Path | None = PY3LANGID,
    where: str | Iterable[str] | None = None,
    files: int | None = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Calibration:
    """Write `out/LANGUAGE.yml` for the recipe fineweb-2. The arguments are `decant calibrate`'s."""
    if not (name := full_name(language)):
        raise UsageError(f"'{language}' is not the code of one language. Write it as ru, rus or rus_Cyrl.")
    require_words(name)
    segmenter_versions([name])
    path = local_output(out) / f"{name}.yml"
    refuse_to_replace([path], overwrite)
    settings = with_input_options(settings, files=files)
    with open_executor("local", workers, {}) as executor, work_folder(path) as work:
        corpus = _open(reference, name, model, settings, where)
        refuse_overlap(path, corpus.sources)
        sampling = Sampling(sorted({metric for metric, _ in ALL_LIMITS}), SAMPLE, corpus.recipe.input.seed, name)
        scan = corpus.scan("sample", sampling, work, executor, progress or Progress())
        if scan.documents < LEAST_DOCUMENTS:
            way_out = " If the model mistakes the language, --model none takes every document." if model else ""
            raise UsageError(
                f"The reference has {scan.documents} documents of {LEAST_WORDS} words or more in {name}. "
                f"It needs {LEAST_DOCUMENTS}, and a few hundred are better.{way_out}"
            )
        sample = sampling.gather(scan)
    rules = {rule: Rule(*rule, _limit(rule, sample.values[rule[0]])) for rule in ALL_LIMITS}
    stop_words = _stop_words(sample, name)
    write_text(path, f"# {SIGNATURE}, from {len(sample):,} documents.\n{yaml_text.render(_file(rules, stop_words))}")
    shares = {rule: float(rule.removes(sample.values[rule.metric]).mean()) for rule in rules.values()}
    return Calibration(
        language=name, path=path, documents=len(sample), rules=shares, stop_words=stop_words, damage=scan.damage
    )


def _open(reference: Inputs, language: str, model: str | Path | None, settings: Any, where: Any) -> Corpus:
    steps: dict[str, Any] = {"length": {"use": _long_enough, "language": language}}
    if model:
        chosen = AnyLanguage(model=str(model), languages=(language,), settings=())
        try:
            chosen.prepare()
        except UsageError as error:
            raise UsageError(f"{error}\nIf the reference is all in {language}, add --model none.") from None
        steps = {"language": chosen} | steps
    return Corpus.open(reference, settings, where, steps)


def _long_enough(table: pa.Table, language: str) -> np.ndarray:
    return measure(table["text"], ["real_words"], language=language)["real_words"] >= LEAST_WORDS


def _limit(rule: LimitOf, values: np.ndarray) -> float:
    metric, comparison = rule
    if metric == "mean_word_length":
        scaled = _ENGLISH[rule] * np.median(values) / _ENGLISH_WORD_LENGTH
        return math.floor(scaled) if comparison == "<" else math.ceil(scaled)
    low, high = _RANGES.get(rule) or (_ENGLISH[rule], _MOST_LOOSENING * _ENGLISH[rule])
    return round(float(np.quantile(values, TAIL if comparison == "<" else 1 - TAIL).clip(low, high)), 3)


def _stop_words(sample: Drawn, language: str) -> list[str]:
    """The words that the most excerpts hold, so that no single page can promote its own."""
    from decant.text.words import word_lists

    held = Counter(word for words in word_lists(sample.excerpts, language) for word in sorted(set(words)))
    words = [word for word, _ in held.most_common() if any(map(str.isalpha, word))][:STOP_WORDS]
    if len(words) < STOP_WORDS:
        raise UsageError(f"The reference has only {len(words)} different words, which is too few to be prose.")
    return words


def _file(rules: Mapping[LimitOf, Rule], stop_words: list[str]) -> dict[str, Any]:
    singles = {key: rules[rule].limit for key, rule in SINGLE_LIMITS.items()}
    ngrams = {key: [[n, rules[rule].limit] for n, rule in sizes.items()] for key, sizes in NGRAM_LIMITS.items()}
    return {"language_score": USUAL_MIN_SCORE, **singles, **ngrams, "stopwords": stop_words}
