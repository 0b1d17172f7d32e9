"""The extractor on sites that it did not train on: its scores, and what the FineWeb recipe keeps of its text.

MODELS is the folder that `python -m training.extractor --held-out MODELS` wrote. The published engines' texts are
kept there too. Needs the training, trafilatura and resiliparse extras, and trafilatura 2 in --peer-python.
"""

import json
import runpy
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import arguments, ask_peer, print_table
from tokenizers import Tokenizer

import decant
from decant.extraction.extractor import extract_column
from decant.extraction.model import Model
from decant.extraction.options import DEFAULT_THRESHOLD
from decant.extraction.peers import extract_with_peer

sys.path.append(str(Path(__file__).parents[1]))
from training.extractor.augment import drop_names, line_breaks, plain_tags
from training.extractor.pages import OUTER_FOLDS, LabelledPage, held_out_file, outer_fold, read_pages

SETS = ["wcxb", "trafilatura", "magic-html"]
FINEWEB = "trafilatura 1.11, FineWeb's settings"


def held_out_texts(
    pages: list[LabelledPage], html: list[bytes], models: Path, threshold: float = DEFAULT_THRESHOLD
) -> list[str]:
    folds = [Model.load(held_out_file(models, fold)) for fold in range(OUTER_FOLDS)]
    return [
        extract_column(pa.array([source]), threshold=threshold, model=folds[outer_fold(page.site)])[0].as_py()
        for page, source in zip(pages, html, strict=True)
    ]


def stripped(html: bytes) -> bytes:
    """The page with no names, semantic tags or <p>."""
    for rewrite in (drop_names, plain_tags, line_breaks):
        html = rewrite(html, np.random.default_rng(0))
    return html


def kept_in(path: Path, compute: Callable[[], list[str]]) -> list[str]:
    if not path.exists():
        path.write_text(json.dumps(compute()))
    return json.loads(path.read_text())


def print_scores(pages: list[LabelledPage], texts: dict[str, list[str]], measures: dict[str, Callable]) -> None:
    def score(name: str, labelled_set: str, kind: str | None = None) -> str:
        pairs = zip(map(vars, pages), texts[name], strict=True)
        chosen = [(page, text) for page, text in pairs if page["set"] == labelled_set and kind in (None, page["kind"])]
        return f"{measures[labelled_set](chosen):.3f}"

    print_table(["Extractor", *SETS], [(name, *(score(name, each) for each in SETS)) for name in texts])
    print()
    kinds = [kind for kind, _ in Counter(page.kind for page in pages if page.set == "wcxb").most_common()]
    rows = [(name, *(score(name, "wcxb", kind) for kind in kinds)) for name in ("Decant", "trafilatura 2")]
    print_table(["wcxb", *kinds], rows)


def fineweb_yield(pages: list[LabelledPage], texts: list[str], tokenizer: Tokenizer) -> list[str]:
    """Of the pages with a labelled main text: those kept, their tokens in that text, and the share outside it."""

    def tokens(text: str) -> Counter[int]:
        return Counter(tokenizer.encode(" " + " ".join(text.split())).ids)

    with tempfile.TemporaryDirectory() as scratch:
        source, out = Path(scratch, "pages.parquet"), Path(scratch, "out")
        rows = {"id": list(map(str, range(len(pages)))), "url": [page.url for page in pages], "text": texts}
        pq.write_table(pa.table(rows), source)
        decant.run("fineweb", source, out, embedded=True, workers=1)
        kept = pq.read_table(out / "data", columns=["id", "text"]).to_pylist()
    pairs = [(tokens(row["text"]), tokens(truth)) for row in kept if (truth := pages[int(row["id"])].main_text)]
    inside = sum((found & truth).total() for found, truth in pairs)
    return [f"{len(pairs):,}", f"{inside:,}", f"{1 - inside / sum(found.total() for found, _ in pairs):.1%}"]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("models", type=Path, metavar="MODELS")
    options = parser.parse_args()
    folder, models = options.data / "pages", options.models
    pages = read_pages(folder)
    html = [page.html for page in pages]

    def published(engine: str) -> list[str]:
        column = pa.array(html, pa.large_binary())
        return kept_in(models / f"{engine}.json", lambda: extract_with_peer(engine, column, None, "text").to_pylist())

    texts = {
        "Decant": held_out_texts(pages, html, models),
        "trafilatura 2": kept_in(
            models / "peer.json", lambda: ask_peer(options.peer_python, "trafilatura_pages.py", folder)
        ),
        FINEWEB: published("trafilatura"),
        "resiliparse, DCLM's settings": published("resiliparse"),
        **{f"Decant, threshold {bar}": held_out_texts(pages, html, models, bar) for bar in (0.3, 0.8)},
        "Decant, on stripped markup": held_out_texts(pages, list(map(stripped, html)), models),
    }
    print_scores(pages, texts, runpy.run_path(options.data.parent / "tools" / "score_extraction.py")["MEASURES"])
    print()
    compared = ["Decant", "Decant, as shipped", FINEWEB]
    texts["Decant, as shipped"] = list(map(decant.extract, html))
    tokenizer = Tokenizer.from_pretrained("openai-community/gpt2")
    rows = [(name, *fineweb_yield(pages, texts[name], tokenizer)) for name in compared]
    print_table(["Through fineweb", "Pages kept", "Tokens in the main text", "Share of tokens outside it"], rows)


if __name__ == "__main__":
    main()
