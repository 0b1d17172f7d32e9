"""A benchmark's row, whatever its columns, as the passages whose presence in a text gives the item away."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from decant.text.unicode import Flag, flags

# In the order in which they are read.
_QUESTION_COLUMNS = (
    *("instruction", "passage", "article", "story", "context", "ctx", "premise", "hypothesis", "question_stem"),
    *("question", "query", "goal", "sentence", "sentence1", "sentence2", "problem", "prompt", "input", "text"),
)
_ANSWER_COLUMN = re.compile(
    r"(choice|option|ending|answer|sol|solution|target|output|response|distractor)s?_?[a-j\d]?|[a-j]|\w+_answers?"
)
_NO_TEXT_COLUMN = re.compile(r"(\w+_)?(id|url|source|licen[cs]e|labels?|answerkey)")
_BLANK = re.compile(r"(?<!\w)_+(?!\w)")
_APOSTROPHE = re.compile(r"(?<=\w)['’`´](?=\w)")
_OTHER_JOINT = re.compile(r"(?<=[^\W_])(?:[^\w\s'’`´]|_)+(?=[^\W_])")
_ANY_JOINT = re.compile(r"(?<=[^\W_])(?:[^\w\s]|_)+(?=[^\W_])")
# What quiz pages put between a question and an answer.
_LINKS = ("a", "1", "answer", "answer a", "the answer is", "solution", "choices", "choices a", "options", "options a")
_SHORTEST_PAIR = 3  # words in a question and its answer
_CHARACTERS_PER_WORD = 2  # in scripts without spaces


class Item(NamedTuple):
    question: list[str]  # its parts, such as a context and what is asked about it
    answers: list[str]  # right and wrong
    notes: list[str]  # the text of any other column


class Passage(NamedTuple):
    text: str
    longest: int  # words in a run
    shortest: int  # words that the passage needs to be looked for at all


def is_known_column(name: str) -> bool:
    return _folded(name) in _QUESTION_COLUMNS or bool(_ANSWER_COLUMN.fullmatch(_folded(name)))


def as_item(row: Mapping[str, Any], columns: Sequence[str] = ()) -> Item:
    """`columns` are the question's, where the row has them. With no column of a known name, it is the longest text."""
    texts = {_folded(name): list(_texts(value)) for name, value in row.items()}
    named = [name for name in map(_folded, columns) if name in texts] or _QUESTION_COLUMNS
    question = [text for name in named for text in texts.pop(name, [])]
    if len(marked := texts.get("answer", [])) == 1 and len(marked[0]) == 1 and sum(map(is_known_column, texts)) > 1:
        del texts["answer"]  # it only says which option is right
    answers = [text for name in list(texts) if _ANSWER_COLUMN.fullmatch(name) for text in texts.pop(name)]
    notes = [text for name, found in texts.items() if not _NO_TEXT_COLUMN.fullmatch(name) for text in found]
    if not question and notes:
        question = [notes.pop(notes.index(max(notes, key=len)))]
        answers, notes = (answers, notes) if answers else (notes, [])
    return Item(question, answers, notes)


def passages(item: Item, ngram: int, min_words: int) -> Iterator[Passage]:
    """A question of `min_words` is enough by itself. A shorter one is ordinary prose unless an answer follows it."""
    question = " ".join(item.question)
    wanted = [(question, min_words), *((text, ngram) for text in item.notes)]
    if len(item.question) > 1:
        wanted.append((max(item.question, key=len), min_words))
    words = question.split()
    ending, links = " ".join(words[-ngram:]), ("", *_LINKS) if len(words) < min_words else ("",)
    wanted.append((" ".join([ending, *item.answers]), 0 if words and item.answers else min_words))
    for answer in item.answers:
        wanted += [
            (f"{ending} {link} {answer}", len(link.split()) + _SHORTEST_PAIR if words else min_words) for link in links
        ]
        if blank := _BLANK.search(question):
            wanted.append((question[: blank.start()] + answer + question[blank.end() :], min_words))
    scale = _CHARACTERS_PER_WORD if _is_unspaced(question or "".join(item.answers)) else 1
    for text, shortest in dict.fromkeys(wanted):
        for spelling, fewer in _spellings(text).items():
            yield Passage(spelling, scale * ngram, scale * min(shortest, ngram) - fewer)


def _spellings(text: str) -> dict[str, int]:
    """Punctuation parts words, so a copy that drops it (`isnt`, `email`) has other words, and this many fewer."""
    cased = [text] if text.isascii() or text.upper().lower() == text.lower() else [text, text.upper()]  # ß is SS
    joints = (_APOSTROPHE, _OTHER_JOINT, _ANY_JOINT) if _ANY_JOINT.search(text) else ()
    return dict.fromkeys(cased, 0) | dict(joint.subn("", each) for each in cased for joint in joints)


def _is_unspaced(text: str) -> bool:
    return not text.isascii() and 2 * (flags()[list(map(ord, text))] & Flag.UNSPACED.value != 0).sum() > len(text)


def _folded(name: str) -> str:
    return name.strip().lower().replace(" ", "_")


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str) and value.strip():
        yield value.strip()
    elif isinstance(value, list | tuple):
        yield from (text for each in value for text in _texts(each))
    elif isinstance(value, dict):
        yield from _texts([each for name, each in value.items() if not _NO_TEXT_COLUMN.fullmatch(_folded(name))])
