"""Each recipe and command, through the command line and through Python, on a tiny input, one large, and ten times that.

Pages are the sample crawl and the page crawl under one name and ten. Texts are recombined from real sentences.
"""

import multiprocessing
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow.parquet as pq
from harness import arguments, print_table
from main_job import Cost, make_crawl, measure

from decant.demo import sample_crawl

DOCUMENTS = {"tiny": 400, "large": 50_000, "ten times": 500_000}
DOCUMENTS_IN_FILE = 25_000
SENTENCES = 16


@dataclass(frozen=True)
class Call:
    """One job, in words that both interfaces take."""

    command: str
    arguments: list[object]
    options: dict[str, object] = field(default_factory=dict)
    settings: dict[str, object] = field(default_factory=dict)

    def as_command(self) -> list[object]:
        words = [sys.executable, "-m", "decant", *self.command.split(), *self.arguments]
        for name, value in self.options.items():
            words += ["--" + name.replace("_", "-"), *([] if value is True else [value])]
        return words + [word for name, value in self.settings.items() for word in ("--set", f"{name}={value}")]

    def as_python(self) -> list[object]:
        function = "_".join(reversed(self.command.replace("-", "_").split()))
        settings = {"settings": {name: str(value) for name, value in self.settings.items()}} if self.settings else {}
        options = {name: str(value) if isinstance(value, Path) else value for name, value in self.options.items()}
        call = f"decant.{function}(*{list(map(str, self.arguments))!r}, **{options | settings!r})"
        return [sys.executable, "-c", f"import decant; {call}"]


def write_texts(data: Path, folder: Path, documents: int, seed: int) -> None:
    import dedup_corpus
    import numpy as np

    pool, random = dedup_corpus.sentences(data, 40, 300), np.random.default_rng(seed)
    for number, first in enumerate(range(0, documents, DOCUMENTS_IN_FILE)):
        choices = random.integers(len(pool), size=(min(DOCUMENTS_IN_FILE, documents - first), SENTENCES))
        choices[9::10] = choices[8::10]
        dedup_corpus.write_texts(dedup_corpus.joined(pool, choices), folder, number, first)


class Inputs:
    def __init__(self, scratch: Path, data: Path, size: str) -> None:
        self.data, self.out, self.finished = data, scratch / "out", scratch / f"finished-{size}"
        self.documents = DOCUMENTS[size]
        self.texts, self.other_texts = scratch / f"texts-{size}", scratch / f"other-texts-{size}"
        self.pages = (
            sample_crawl().parent if size == "tiny" else make_crawl(scratch, data, 1 if size == "large" else 10)
        )
        for seed, folder in enumerate([self.texts, self.other_texts]):
            if not folder.exists():
                # A command's peak memory counts that of this process, so this one stays small.
                with multiprocessing.Pool(1) as pool:
                    pool.apply(write_texts, (data, folder, self.documents, seed))

    def recipes(self) -> Iterator[tuple[str, Call]]:
        languages = {"language.settings": self.data / "fineweb-2-configs", "language.languages": "de,fr,es"}
        for recipe, source, settings in [
            ("fineweb", self.pages, {}),
            ("fineweb-edu", self.pages, {}),
            ("fineweb-2", self.pages, languages),
            ("c4", self.pages, {}),
            ("dclm", self.pages, {"classifier.model": "embedded"}),
            ("dedup", self.texts, {}),
            ("dclm-dedup", self.texts, {}),
            ("classify", self.texts, {"classify.model": "embedded", "classify.top_fraction": 0.1}),
            ("decontaminate", self.texts, {"decontaminate.benchmarks": self.data / "benchmarks"}),
        ]:
            yield recipe, Call("run", [recipe, source], {"out": self.out, "embedded": True, "workers": 1}, settings)

    def commands(self) -> Iterator[tuple[str, Call]]:
        finish = Call("run", ["fineweb", self.pages], {"out": self.finished, "embedded": True})
        measure(finish.as_command(), self.finished)
        url = pq.read_table(next(self.finished.glob("removed/*/*.parquet")), columns=["url"])["url"][0].as_py()
        written = {"out": self.out, "workers": 1}
        sets = {"positive": self.texts, "negative": self.other_texts}
        for call in [
            Call("status", [self.finished]),
            Call("explain", [self.finished, url]),
            Call("what-if", [self.finished], settings={"gopher_quality.gopher_short_doc": 100}),
            Call("report", [self.finished]),
            Call("stats", [self.texts], written),
            Call("discover", [self.texts, self.other_texts], written),
            Call("tokenize", [self.texts], written),
            Call("calibrate", [self.texts], written | {"language": "en"}),
            Call("classifier train", [], sets | {"out": self.out, "max_examples": self.documents // 10}),
            Call("classifier evaluate", ["embedded"], sets),
        ]:
            yield call.command, call


def row(name: str, costs: list[tuple[Cost, Cost]]) -> list[str]:
    cells = [f"{command.cpu:.1f} / {python.cpu:.1f}" for command, python in costs]
    (large, _), (larger, _) = costs[-2:]
    growth = f"{larger.cpu / large.cpu:.1f}", f"{larger.peak_mb:.0f}", f"{larger.peak_mb / large.peak_mb:.2f}"
    return [name, *cells, *growth]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--scratch", type=Path, help="keep the generated inputs in this folder")
    parser.add_argument("--only", nargs="+", help="names of recipes or commands")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        sizes = [Inputs(options.scratch or Path(temporary), options.data, size) for size in DOCUMENTS]
        header = ["CPU s, command / Python", *DOCUMENTS, "time grows", "peak MB", "memory grows"]
        for kind in (Inputs.recipes, Inputs.commands):
            rows = []
            for calls in zip(*map(kind, sizes), strict=True):
                name, out = calls[0][0], sizes[0].out
                if not options.only or name in options.only:
                    measure(calls[0][1].as_command(), out)  # compiles
                    costs = [(measure(call.as_command(), out), measure(call.as_python(), out)) for _, call in calls]
                    rows.append(row(name, costs))
                    print(*rows[-1], sep=" | ", file=sys.stderr)
            print_table(header, rows)
            print()


if __name__ == "__main__":
    main()
