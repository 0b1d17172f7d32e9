"""Whether `discover` finds a defect that is planted in a fifth of the web texts, and stays silent on random halves.

    python benchmarks/discover.py

The good corpus is one random half of the texts and the bad one is made from the other, so they share no document.
The shares are those of the bad corpus's planted and clean documents that the written rules remove.
"""

import random
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import arguments, print_table

import decant
from decant.analysis.contrast import Demands, contrast
from decant.analysis.corpus import metric_names
from decant.text.metrics import measure

MENU = (
    *("Home", "About us", "Contact", "Shop", "News", "Blog", "Careers", "Log in"),
    *("Search", "Help", "Events", "Gallery", "Services", "FAQ", "Site map"),
)
HALF_SIZES = (10, 30, 100, 300, 1000, 3937)
SEEDS = 200


def menus(text: str, chance: random.Random) -> str:
    return "\n".join([*chance.sample(MENU, chance.randint(10, 15)), text, *chance.sample(MENU, 8)])


def repeated_lines(text: str, chance: random.Random) -> str:
    lines = text.split("\n")
    for _ in range(max(3, len(lines) // 3)):
        lines.insert(chance.randrange(len(lines)), chance.choice([line for line in lines if line.strip()]))
    return "\n".join(lines)


def short_lines(text: str, chance: random.Random) -> str:
    return "".join(word + chance.choice(" \n") for word in text.split())


def at_some_words(change: Callable[[str], str], share: float) -> Callable[[str, random.Random], str]:
    return lambda text, chance: " ".join(change(word) if chance.random() < share else word for word in text.split(" "))


DEFECTS = {
    "menus": menus,
    "repeated lines": repeated_lines,
    "very short lines": short_lines,
    "a one-line menu": lambda text, chance: " | ".join(chance.sample(MENU, 12)) + "\n" + text,
    "shouted words": at_some_words(str.upper, 0.3),
    "left-over tags": at_some_words("<b>{}</b>".format, 0.03),
    "wrong encoding": lambda text, _: text.replace("'", "’").replace(". ", ".\xa0").encode().decode("latin-1"),
    "lost spaces": lambda text, chance: "".join(word + chance.choice(["", " "]) for word in text.split(" ")),
    "stuffed keywords": at_some_words("{} cheap flights".format, 0.08),
    "shuffled words": lambda text, chance: " ".join(chance.sample(words := text.split(" "), len(words))),
}


def planted(name: str, good: list[str], clean: list[str], folder: Path) -> list[str]:
    chance = random.Random(name)
    marked = np.arange(len(clean)) % 5 == 0
    bad = pa.array([DEFECTS[name](text, chance) if mark else text for text, mark in zip(clean, marked, strict=True)])
    for side, texts in (("good", good), ("bad", bad)):
        pq.write_table(pa.table({"text": texts}), folder / f"{side}.parquet")
    found = decant.discover(
        folder / "good.parquet", folder / "bad.parquet", folder / "found", workers=0, overwrite=True
    )
    rules = [proposal.rule for proposal in found.rules]
    values = measure(bad, [rule.metric for rule in rules])
    removed = np.logical_or.reduce([np.zeros(len(bad), bool), *(rule.removes(values[rule.metric]) for rule in rules)])
    return [
        *(name, ", ".join(f"`{ranked.metric}`" for ranked in found.ranking[:3])),
        ", ".join(f"`{rule}`" for rule in rules) or "none",
        *(f"{removed[marked].mean():.1%}", f"{removed[~marked].mean():.1%}"),
    ]


def false_alarms(size: int, values: dict[str, np.ndarray]) -> int:
    alarms = 0
    for seed in range(SEEDS):
        rows = np.random.default_rng(seed).permutation(len(values["chars"]))[: 2 * size]
        good, bad = ({name: column[half] for name, column in values.items()} for half in np.split(rows, 2))
        alarms += bool(contrast(good, bad, Demands())[1])
    return alarms


def main() -> None:
    texts = pq.read_table(arguments(__doc__).parse_args().data / "text" / "web.parquet")["text"].to_pylist()
    random.Random(0).shuffle(texts)
    with tempfile.TemporaryDirectory() as folder:
        rows = [planted(name, texts[::2], texts[1::2], Path(folder)) for name in DEFECTS]
    print_table(("Defect", "Top three metrics", "Rules", "Planted removed", "Clean removed"), rows)
    values = measure(pa.array(texts), metric_names(None))
    print()
    alarms = [f"{false_alarms(size, values)} of {SEEDS}" for size in HALF_SIZES]
    print_table(("Documents in each half", *HALF_SIZES), [("Splits that gave a rule", *alarms)])


if __name__ == "__main__":
    main()
