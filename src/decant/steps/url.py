"""Drop documents by their address."""

import os
import sys
from collections.abc import Sized
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa
from pydantic import PositiveInt, field_validator

from decant.formats.blocklist import Listed, check_blocklist, list_files, open_blocklist
from decant.formats.compiled import once_per_file
from decant.formats.downloads import Source, fetch, locate, provenance
from decant.formats.lists import read_list
from decant.steps.base import LocalStep, Outcome, Provenance, reasons
from decant.text.urls import WORD_LISTS, WordRules

UT1 = "https://dsi.ut-capitole.fr/blacklists/download/adult.tar.gz"
BUILT_IN = "built-in"
REASONS = ("domain", "subdomain", "url", "hard_blacklisted", "soft_blacklisted", "blacklisted_subword")
_WORD_OPTIONS = ("banned_words", "soft_words", "banned_substrings")


class Url(LocalStep):
    """Drop blocked domains and URLs, and URLs with adult words (Penedo et al. 2023, RefinedWeb)."""

    needs_text: ClassVar[bool] = False

    blocklist: Source | None = UT1
    """A folder or archive with `domains` and `urls` files, a plain file of domains, or null for none."""
    banned_words: Source | None = BUILT_IN
    """A file of words, one of which in a URL drops it; null for none."""
    soft_words: Source | None = BUILT_IN
    """A file of words that drop a URL only together; null for none."""
    banned_substrings: Source | None = BUILT_IN
    """A file of strings that drop a URL wherever they occur among its letters and digits; null for none."""
    soft_word_limit: PositiveInt = 2
    """This many distinct soft words drop a URL."""

    @field_validator("blocklist", *_WORD_OPTIONS)
    @classmethod
    def _none_is_null(cls, source: str | None) -> str | None:
        return None if source in ("none", "None") else source

    def embedded(self) -> Self:
        return self.model_copy(update={"blocklist": None}) if self.blocklist == UT1 else self

    def prepare(self) -> Provenance:
        record = {}
        if self.blocklist is not None:
            files = list_files(fetch(self.blocklist, "url.blocklist", check=check_blocklist))
            _warn_if_empty(open_blocklist(*files), self.blocklist)
            record["blocklist"] = provenance(self.blocklist, *files)
        for option in _WORD_OPTIONS:
            if (source := getattr(self, option)) is not None:
                path = self._word_list(option) if source == BUILT_IN else fetch(source, f"url.{option}")
                _warn_if_empty(read_list(path), source)
                record[option] = provenance(source, path)
        return record

    def apply(self, batch: pa.Table) -> Outcome:
        if "url" not in batch.column_names or not batch.num_rows:
            return Outcome(batch=batch)
        urls = [url or "" for url in batch["url"].cast(pa.large_string()).to_pylist()]
        listed = np.zeros(len(urls), np.int8)
        if self.blocklist is not None:
            listed = open_blocklist(*list_files(locate(self.blocklist, "url.blocklist"))).look_up(urls)
        rules = _word_rules(*map(self._word_list, _WORD_OPTIONS))
        banned, soft, substring = np.array(list(map(rules.measure, urls))).T
        failed = [listed == Listed.DOMAIN, listed == Listed.SUBDOMAIN, listed == Listed.URL]
        codes = np.select([*failed, banned > 0, soft >= self.soft_word_limit, substring > 0], range(len(REASONS)), -1)
        by_soft_words = codes == REASONS.index("soft_blacklisted")
        return Outcome(
            batch=batch,
            reason=reasons(REASONS, codes),
            value=np.where(by_soft_words, soft, np.nan),
            limit=np.where(by_soft_words, self.soft_word_limit, np.nan),
        )

    def _word_list(self, option: str) -> Path:
        if (source := getattr(self, option)) is None:
            return Path(os.devnull)
        return WORD_LISTS / f"{option}.txt" if source == BUILT_IN else locate(source, f"url.{option}")


def _warn_if_empty(entries: Sized, source: str) -> None:
    if not len(entries):
        print(f"The list {source} is empty, so it blocks nothing.", file=sys.stderr)


@once_per_file
def _word_rules(banned: Path, soft: Path, substrings: Path) -> WordRules:
    return WordRules(read_list(banned), read_list(soft), read_list(substrings))
