"""FineWeb-2's three filters against datatrove's, on the same texts and settings: CPU time and agreement.

    python benchmarks/languages.py --peer-python PYTHON_WITH_DATATROVE

The peer needs jieba for Chinese, and its other tokenizers for the languages of --texts. Both sides pass a document on
only if the step before kept it. Start-up is left out on both. A second table compares `repair` with ftfy on every text.
"""

import tempfile
from pathlib import Path

import ftfy
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from filters import extracted_pages
from harness import arguments, ask_peer, cpu_seconds, print_table

from decant.engine.outcomes import split_outcome
from decant.recipes.loader import load_recipe
from decant.steps.base import Step
from decant.text.repair import fix_encoding, ftfy_options

FILTERS = ("gopher_repetition", "fineweb_quality", "gopher_quality")
PAGE_LANGUAGES = ("deu_Latn", "cmn_Hani", "spa_Latn", "fra_Latn", "pol_Latn")
HEADER = (
    *("Language", "Documents", "MB", "Removed", "datatrove, s", "Decant, ms", "Times faster"),
    *("Same keep or drop", "Same reason too"),
)


def ledger(steps: dict[str, Step], batch: pa.Table) -> list[pa.Table]:
    """The filters in a row, as a run applies them."""
    verdicts = []
    for name in FILTERS:
        batch, removed = split_outcome(name, batch, steps[name].apply(batch), ["row"])
        verdicts += [] if removed is None else [removed]
    return verdicts


def compare(steps: dict[str, Step], texts: pa.ChunkedArray, settings_file: Path, peer_python: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(pa.table({"text": texts}), given := Path(folder, "texts.parquet"))
        peer = ask_peer(peer_python, "datatrove_languages.py", given, settings_file)
    language = settings_file.stem
    batch = pa.table({"text": texts, "row": range(len(texts)), "language": pa.repeat(language, len(texts))})
    fates = {row["row"]: "{step}/{reason}".format(**row) for part in ledger(steps, batch) for row in part.to_pylist()}
    pairs = [(fates.get(row), theirs) for row, theirs in enumerate(peer["fates"])]
    seconds = cpu_seconds(lambda: ledger(steps, batch), repeats=5)
    return [
        *(language, f"{len(texts):,}", f"{texts.nbytes / 1e6:.2f}", f"{sum(bool(ours) for ours, _ in pairs):,}"),
        *(f"{peer['seconds']:.2f}", f"{seconds * 1000:.1f}", f"{peer['seconds'] / seconds:.0f}"),
        f"{sum(bool(ours) == bool(theirs) for ours, theirs in pairs):,}",
        f"{sum(ours == theirs for ours, theirs in pairs):,}",
    ]


def repeated(texts: pa.ChunkedArray, megabytes: float) -> pa.ChunkedArray:
    return pa.chunked_array([pa.concat_arrays(texts.chunks * max(1, round(megabytes * 1e6 / texts.nbytes)))])


def compare_repair(texts: pa.ChunkedArray) -> list[str]:
    theirs: list[str] = []
    peer_seconds = cpu_seconds(lambda: theirs.extend(ftfy.fix_text(text, ftfy_options()) for text in texts.to_pylist()))
    ours, changed = fix_encoding(texts)
    seconds = cpu_seconds(lambda: fix_encoding(texts), repeats=3)
    same = sum(one == other for one, other in zip(ours.to_pylist(), theirs, strict=True))
    speeds = (f"{texts.nbytes / 1e6 / each:.1f}" for each in (peer_seconds, seconds))
    return [f"{len(texts):,}", f"{changed:,}", *speeds, f"{same:,}"]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--texts", type=Path, help="a folder of files such as rus_Cyrl.parquet, in place of the pages")
    parser.add_argument(
        "--megabytes", type=float, default=0, help="repeat each set to this size; a run's batch has 2 to 4"
    )
    options = parser.parse_args()
    folder = options.data / "fineweb-2-configs"
    steps = load_recipe("fineweb-2", settings={"language.settings": folder}, embedded=True).steps
    if options.texts:
        sets = {path.stem: pq.read_table(path)["text"] for path in sorted(options.texts.glob("*.parquet"))}
    else:
        pages = steps["language"].apply(pa.table({"text": extracted_pages(options.data)})).batch
        sets = {name: pages.filter(pc.field("language") == name)["text"] for name in PAGE_LANGUAGES}
    batches = {name: repeated(texts, options.megabytes) for name, texts in sets.items()}
    rows = [compare(steps, texts, folder / f"{name}.yml", options.peer_python) for name, texts in batches.items()]
    print_table(HEADER, rows)
    print()
    every = pa.chunked_array([chunk.cast(pa.large_string()) for texts in sets.values() for chunk in texts.chunks])
    print_table(("Documents", "Changed", "ftfy, MB/s", "Decant, MB/s", "Same text"), [compare_repair(every)])


if __name__ == "__main__":
    main()
