"""RefinedWeb's edits to a text, as DCLM defines them."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decant.text.column import Column
from decant.text.pii import IP_STAND_INS, mask_pii
from decant.text.spans import Mask, Parts, Spans
from decant.text.tallies import Tally

_NEWLINE = ord("\n")
_IN_LINK = r"[A-Za-z0-9_/#@$%&=+~|^-]"
# Marks belong to a link only where more of it follows, and brackets only in pairs.
_LINK = rf"[ \t]*\b(?i:(?:https?|ftp)://|www\.)(?:[.,:;!?*']*(?:{_IN_LINK}|\((?:{_IN_LINK}|[.,:])*\)))+"
_STAND_IN = rf"[ \t]*\b(?:{'|'.join(map(re.escape, IP_STAND_INS))})\b"
_COUNTED = "likes|shares|comments|retweets|reposts|quotes|bookmarks|upvotes|downvotes|downloads|views|followers"
_COUNTER = re.compile(rf"\W*+\d[\d,.]*+[kmb]?\s++(?:{_COUNTED})\W*+", re.IGNORECASE)
_PROMPT_HINTS = ("items in cart", "read more...", "sign-in")
_PROMPT = re.compile(r"\s?items in cart|\s?read more\.\.\.$|^sign-in\b\s?", re.IGNORECASE)


def delete_links(texts: Column) -> Column:
    """Without URLs, and without the IP addresses that `mask_pii` tells from version and section numbers."""
    texts = _replaced(texts, _LINK, "")
    masked = mask_pii(texts, emails=False)
    return _replaced(masked.text, _STAND_IN, "") if masked.ips else texts


def cap_newlines(texts: Column) -> Column:
    return _replaced(texts, r"\n\r?\n(?:\r?\n)+", "\n\n")


def _replaced(texts: Column, pattern: str, replacement: str) -> pa.Array:
    """Finding is much faster than replacing, and most texts have no match."""
    array = texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
    found = pc.match_substring_regex(array, pattern)
    if not found.true_count:
        return array
    return pc.replace_with_mask(array, found, pc.replace_substring_regex(array.filter(found), pattern, replacement))


def every_line(documents: Spans) -> Parts:
    """As `str.split("\\n")`, of a block from `document_blocks`."""
    breaks = np.flatnonzero(documents.data == _NEWLINE)
    starts = np.sort(np.concatenate([documents.starts, breaks + 1]), kind="stable")
    stops = np.sort(np.concatenate([breaks, documents.stops]), kind="stable")
    bounds = np.append(0, np.searchsorted(breaks, documents.stops) + np.arange(len(documents.stops)) + 1)
    return Parts(Spans(documents.data, starts, stops), bounds)


def are_counters(lines: Spans, counts: Tally) -> Mask:
    """Such as `3K likes`."""
    found = (
        (counts.digits > 0) & (counts.words > 1) & (counts.words_with_letters > 0) & (counts.words_with_letters <= 2)
    )
    found[found] = [_COUNTER.fullmatch(line) is not None for line in _decoded(lines[found])]
    return found


def cut_prompts(lines: Spans, chosen: Mask) -> tuple[Spans, Mask]:
    """The lines, with a site's calls to action cut from the chosen ones; and which of them may have changed."""
    changed = chosen & lines.contains(_PROMPT_HINTS)
    edited = Spans(lines.data.copy(), lines.starts, lines.stops.copy())
    for index, line in zip(np.flatnonzero(changed), _decoded(lines[changed]), strict=True):
        rest = np.frombuffer(_PROMPT.sub("", line).encode(), np.uint8)
        edited.stops[index] = edited.starts[index] + len(rest)
        edited.data[edited.starts[index] : edited.stops[index]] = rest
    return edited, changed


def _decoded(spans: Spans) -> Iterator[str]:
    data = spans.data.data
    return (
        str(data[start:stop], "utf-8") for start, stop in zip(spans.starts.tolist(), spans.stops.tolist(), strict=True)
    )
