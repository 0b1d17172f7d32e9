"""The items of the eight benchmarks, from the hub or a folder, as prompts with full answers."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from xxhash import xxh3_64_intdigest

from decant.errors import DecantError, UsageError
from decant.formats.benchmarks import find_benchmarks, read_rows, split_name
from decant.formats.listing import WILDCARD
from decant.formats.storage import expanded, protocol

Row = dict[str, Any]


class Item(TypedDict):
    """Choice i is `answers[i]` after `prompts[i]`. WinoGrande's choices differ in the prompt, others' in the answer."""

    prompts: list[str]
    answers: list[str]
    right: int


Items = dict[str, list[Item]]
Scores = dict[str, dict[str, list[float]]]  # by measure, benchmark and item


def _choice(prompt: str, answers: Iterable[str], right: int) -> Item:
    answers = list(answers)
    return Item(prompts=[prompt] * len(answers), answers=answers, right=right)


def _lettered(prompt: str, row: Row) -> Item:
    return _choice(prompt, row["choices"]["text"], row["choices"]["label"].index(row["answerKey"].strip()))


def _hellaswag(row: Row) -> Item:
    if "query" in row:
        return _choice(row["query"], row["choices"], int(row["gold"]))
    from lm_eval.tasks.hellaswag.utils import preprocess

    prompt = f"{row['activity_label']}: {row['ctx_a']} {row['ctx_b'].capitalize()}"
    return _choice(preprocess(prompt), map(preprocess, row["endings"]), int(row["label"]))


def _piqa(row: Row) -> Item:
    return _choice(f"Question: {row['goal']}\nAnswer:", [row["sol1"], row["sol2"]], int(row["label"]))


def _siqa(row: Row) -> Item:
    answers = [row["answerA"], row["answerB"], row["answerC"]]
    return _choice(f"{row['context']} {row['question']}", answers, int(row["label"]) - 1)


def _winogrande(row: Row) -> Item:
    before, after = row["sentence"].split("_", 1)
    prompts = [before + row["option1"], before + row["option2"]]
    return Item(prompts=prompts, answers=[after.strip()] * 2, right=int(row["answer"]) - 1)


def _mmlu(row: Row) -> Item:
    question, right = (row["query"], row["gold"]) if "query" in row else (row["question"], row["answer"])
    topic = f"The following are questions about {row['subject'].replace('_', ' ')}."
    return _choice(f"{topic}\nQuestion: {question.strip()}\nAnswer:", row["choices"], int(right))


class Source(NamedTuple):
    files: tuple[str, ...]  # the names that it may have in a folder, in lower case and without punctuation
    repository: str
    configurations: tuple[str | None, ...]
    item: Callable[[Row], Item]


SOURCES = {
    "CommonsenseQA": Source(
        ("commonsenseqa",), "tau/commonsense_qa", (None,), lambda row: _lettered(row["question"], row)
    ),
    "HellaSwag": Source(("hellaswag",), "Rowan/hellaswag", (None,), _hellaswag),
    "OpenBookQA": Source(
        ("openbookqa",), "allenai/openbookqa", ("main",), lambda row: _lettered(row["question_stem"], row)
    ),
    "PIQA": Source(("piqa",), "baber/piqa", (None,), _piqa),
    "SIQA": Source(("siqa", "socialiqa"), "lighteval/siqa", (None,), _siqa),
    "WinoGrande": Source(("winogrande",), "allenai/winogrande", ("winogrande_xl",), _winogrande),
    "ARC": Source(
        ("arc", "arceasy", "arcchallenge"),
        "allenai/ai2_arc",
        ("ARC-Easy", "ARC-Challenge"),
        lambda row: _lettered(f"Question: {row['question']}\nAnswer:", row),
    ),
    "MMLU": Source(("mmlu",), "cais/mmlu", ("all",), _mmlu),
}
FEWEST_ITEMS = 2  # an interval needs their variance


def load_items(folder: str | Path | None) -> Items:
    """All eight from the hub, or those that `folder` has. In the order of a hash, so that a cap is a sample."""
    found = _from_hub() if folder is None else _from_folder(folder)
    items: Items = {name: [] for name in SOURCES}
    for name, origin, rows in found:
        items[name] += [_checked(name, row, f"Row {number} of {origin}") for number, row in enumerate(rows, 1)]
        if len(items[name]) < FEWEST_ITEMS:
            raise UsageError(f"{origin} has under {FEWEST_ITEMS} items.")
    return {name: sorted(found, key=_rank) for name, found in items.items() if found}


def capped(items: Items, most: int, fits: Callable[[str], bool]) -> Items:
    """The first of those that the model can read whole."""

    def whole(item: Item) -> bool:
        return all(fits(f"{prompt} {answer}") for prompt, answer in zip(item["prompts"], item["answers"], strict=True))

    kept = {name: list(islice(filter(whole, found), most)) for name, found in items.items()}
    for name, found in kept.items():
        if len(found) < FEWEST_ITEMS:
            raise UsageError(f"Under {FEWEST_ITEMS} items of {name} are short enough for this preset's model.")
    return kept


def digest_of(items: Items) -> str:
    return hashlib.sha256(json.dumps(items).encode()).hexdigest()


def answer_bytes(item: Item) -> int:
    """Of the right answer, with the space before it."""
    return 1 + len(item["answers"][item["right"]].encode())


def _rank(item: Item) -> int:
    return xxh3_64_intdigest("\n".join([*item["prompts"], *item["answers"]]).encode())


def _checked(name: str, row: Row, place: str) -> Item:
    try:
        item = SOURCES[name].item({column: value for column, value in row.items() if value is not None})
    except KeyError as error:
        raise UsageError(f"{place} is no {name} item: it lacks {error}.") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise UsageError(f"{place} is no {name} item: {error}.") from None
    if not 0 <= item["right"] < len(item["answers"]):
        raise UsageError(f"{place} has no right answer. Use the validation split of {name}, which has labels.")
    if not all(isinstance(text, str) and text.strip() for text in item["prompts"] + item["answers"]):
        raise UsageError(f"{place} has a prompt or an answer that is empty or not text.")
    return item


def _from_hub() -> Iterator[tuple[str, str, Iterable[Row]]]:
    import datasets

    for name, source in SOURCES.items():
        for configuration in source.configurations:
            try:
                rows = datasets.load_dataset(source.repository, configuration, split="validation")
            except Exception as error:  # `datasets` passes on the errors of several HTTP and file libraries
                raise DecantError(
                    f"Could not load {name} from the hub ({source.repository}): {error}\n"
                    "--benchmarks FOLDER reads the benchmarks from files."
                ) from error
            yield name, source.repository, rows


def _from_folder(folder: str | Path) -> Iterator[tuple[str, str, Iterable[Row]]]:
    path = split_name(str(folder))[1]
    if not protocol(path) and not WILDCARD.search(path) and not expanded(path).exists():
        raise UsageError(
            f"--benchmarks names a folder of files such as piqa.jsonl, and '{folder}' does not exist. "
            "Without it, all eight benchmarks come from the hub."
        )
    names = {file: name for name, source in SOURCES.items() for file in source.files}
    for benchmark in find_benchmarks([str(folder)]):
        if not (name := names.get(re.sub(r"[\W_]", "", benchmark.name.partition("/")[0].lower()))):
            raise UsageError(
                f"{benchmark.source} is not named after a benchmark. The names are {', '.join(SOURCES)}, "
                "as in piqa.jsonl or arc_easy.parquet."
            )
        for file in benchmark.files:
            yield name, file.path, read_rows(file)
