"""A table of rules in which each language has its own words, stop words and limits."""

from functools import cached_property, partial
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa

from decant.errors import UsageError
from decant.formats.columns import languages_of
from decant.formats.downloads import Source
from decant.formats.language_settings import ALL_LIMITS, FINEWEB_2, SettingsFiles
from decant.steps.any_language import without_published
from decant.steps.base import Outcome, Provenance
from decant.steps.language import Codes
from decant.steps.rules import FOR_LATER, OWN, Rule, Rules
from decant.text.language_names import full_name, names_meant
from decant.text.metrics import measure_by_language
from decant.text.segmenters import has_words, require_words, segmenter_versions

NO_SETTINGS, NO_SEGMENTER = "no_language_settings", "no_word_segmenter"


class _Language(NamedTuple):
    name: str
    stop_words: tuple[str, ...] = ()
    limits: np.ndarray = np.full(len(ALL_LIMITS), np.nan)
    unfit: str | None = None  # why its documents cannot be judged


class LanguageRules(Rules):
    """Remove a document for the first rule that is true of it. A limit of `own` is that of its language."""

    for_later: ClassVar[tuple[str, ...]] = (
        *FOR_LATER,
        *("text_lines", "punctuated_lines", "repeated_text_line_chars", "newlines_per_word"),
    )

    stop_words: tuple[str, ...] = ()
    """In place of each language's own."""
    languages: Codes = ()
    """Those that must have settings; by default the ones that the recipe's language step keeps."""
    settings: tuple[Source, ...] = (FINEWEB_2,)
    """By default those of the recipe's language step."""

    @classmethod
    def check_rule(cls, rule: Rule) -> None:
        if rule.is_own and (rule.metric, rule.comparison) not in ALL_LIMITS:
            known = ", ".join(map(" ".join, ALL_LIMITS))
            raise UsageError(f"Languages have no limit of their own for '{rule}'. '{OWN}' can follow: {known}.")

    def embedded(self) -> Self:
        return self.model_copy(update={"settings": without_published(self.settings)})

    def prepare(self) -> Provenance:
        self._already_read.clear()
        files = SettingsFiles(self.settings, download=True)
        meant = {code: names_meant(code, files.languages) for code in self.languages}
        if (lacking := [code for code, names in meant.items() if not names]) or not files.languages:
            raise self._lacks_settings(lacking)
        for names in meant.values():
            require_words(max(names, key=has_words))
        used = sorted({name for names in meant.values() for name in names} or files.languages)
        segmenters = segmenter_versions(used)
        return {"settings": files.provenance(used)} | ({"segmenters": {"source": segmenters}} if segmenters else {})

    def apply(self, batch: pa.Table) -> Outcome:
        languages, which = self._languages_in(batch)
        limits = np.array([each.limits for each in languages]).reshape(-1, len(ALL_LIMITS)).T.take(which, axis=1)
        whys = [each.unfit for each in languages]
        unfit = {why: (np.array(whys) == why)[which] for why in (NO_SETTINGS, NO_SEGMENTER) if why in whys}
        rows = {each.name: which == number for number, each in enumerate(languages) if not each.unfit}
        measuring = partial(measure_by_language, batch["text"], rows=rows, stop_words=self._stop_words)
        batch, measured = self._with_metrics(batch, measuring)
        return self._judge(batch, measured, dict(zip(ALL_LIMITS, limits, strict=True)), unfit)

    def _languages_in(self, batch: pa.Table) -> tuple[list[_Language], np.ndarray]:
        """The languages, and each row's index among them. Rows that name none are of the only one chosen."""
        only = full_name(self.languages[0]) if len(self.languages) == 1 else None
        if not only and "language" not in batch.column_names:
            raise UsageError(
                "Each language has its own limits, but the documents have no column 'language'. Let the step "
                "'language' run first, or name their one language: --set language.languages=ru."
            )
        encoded = languages_of(batch).combine_chunks().dictionary_encode("encode")
        codes = [only or "" if code is None else code for code in encoded.dictionary.tolist()]
        names = [full_name(code) or code for code in codes]
        distinct = list(dict.fromkeys(names))
        numbers = np.array([*map(distinct.index, names)], np.intp)
        return [*map(self._language, distinct)], numbers.take(encoded.indices.to_numpy())

    def _language(self, name: str) -> _Language:
        if (key := (self.settings, name)) not in self._already_read:
            self._already_read[key] = _read_language(*key)
        return self._already_read[key]

    @cached_property
    def _already_read(self) -> dict[tuple[tuple[str, ...], str], _Language]:
        """By settings too, since copies of the step share it."""
        return {}

    def _stop_words(self, language: str) -> tuple[str, ...]:
        return self.stop_words or self._language(language).stop_words

    def _variant(self) -> object:
        return self.languages, self.settings, self.stop_words

    def _lacks_settings(self, codes: list[str]) -> UsageError:
        code, where = codes[0] if codes else "LANGUAGE", ",".join(["settings", *self.settings])
        problem = f"language.settings has no file for '{code}'"
        if not self.settings:
            problem = "The filters need each language's limits and stop words, and none ship with Decant"
        published = "" if self.settings else "\nOr download FineWeb-2's, with: --set language.settings=published"
        return UsageError(
            f"{problem}. Derive them from good text in that language, or from your input:\n"
            f"  decant calibrate INPUT --language {code} -o settings\n"
            f"Then run again with: --set language.settings={where.replace(FINEWEB_2, 'published')}{published}"
        )


def _read_language(sources: tuple[str, ...], name: str) -> _Language:
    if not (settings := SettingsFiles(sources).get(name)) or not has_words(name):
        return _Language(name, unfit=NO_SEGMENTER if settings else NO_SETTINGS)
    return _Language(name, settings.stopwords, np.array(list(map(settings.limits().get, ALL_LIMITS)), np.float64))
