"""The share of planted pairs that MinHash finds, against 1 - (1 - s^rows)^bands.

Each pair is a real document and a copy with passages of another in place of some of its own. The Jaccard similarity
is that of Python sets of the shingles, so nothing of Decant's takes part in making a pair.
"""

import random
import re
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from dedup_corpus import web_texts, write_texts
from harness import arguments, print_table

import decant

SIMILARITIES = (0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9)
SETTINGS = {
    "word 5-grams, 14 x 8": ("fineweb", 5, 14, 8),
    "character 25-grams, 8 x 16": ("dclm-dedup", 25, 8, 16),
}
WORDS = 150


def shingles(words: list[str], size: int) -> set:
    units = tuple(words) if size == 5 else " ".join(words)
    return {units[at : at + size] for at in range(len(units) - size + 1)}


def planted(words: list[str], donor: list[str], size: int, wanted: float, rng: random.Random) -> tuple[str, float]:
    """The copy that comes nearest to the wanted similarity, by replacing one passage of some length."""
    own, place = shingles(words, size), rng.random()

    def copy(length: int) -> tuple[str, float]:
        start = int(place * (len(words) - length))
        edited = words[:start] + donor[:length] + words[start + length :]
        other = shingles(edited, size)
        return " ".join(edited), len(own & other) / len(own | other)

    low, high = 0, len(words)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if copy(middle)[1] > wanted else (low, middle)
    return min(copy(low), copy(high), key=lambda pair: abs(pair[1] - wanted))


def share_found(recipe: str, texts: list[str]) -> float:
    with tempfile.TemporaryDirectory() as name:
        write_texts(pa.array(texts), Path(name, "in"), 0, 0)
        decant.run(recipe, f"{name}/in", f"{name}/out", only="minhash", settings={"minhash.annotate": True}, workers=1)
        rows = pq.read_table(f"{name}/out/data").sort_by("id").to_pylist()
    clusters = np.array([row["minhash_duplicate_of"] or row["id"] for row in rows])
    return float(np.mean(clusters[::2] == clusters[1::2]))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--pairs", type=int, default=4000)
    options = parser.parse_args()
    rng = random.Random(0)
    # Lower-case ASCII words, on which normalising changes nothing.
    documents = [re.findall("[a-z]+", text.lower())[:WORDS] for text in web_texts(options.data).to_pylist()]
    documents = [words for words in documents if len(words) == WORDS]
    rows = []
    for name, (recipe, size, bands, band_rows) in SETTINGS.items():
        for wanted in SIMILARITIES:
            originals = rng.sample(documents, options.pairs)
            copies = [planted(words, rng.choice(documents), size, wanted, rng) for words in originals]
            texts = [text for words, copy in zip(originals, copies, strict=True) for text in (" ".join(words), copy[0])]
            similarity = np.array([copy[1] for copy in copies])
            expected, found = np.mean(1 - (1 - similarity**band_rows) ** bands), share_found(recipe, texts)
            shares = (f"{expected:.1%}", f"{found:.1%}", f"{100 * (found - expected):+.1f}")
            rows.append((name, f"{similarity.mean():.2f}", *shares))
    print_table(("Setting", "Jaccard", "Expected", "Found", "Points off"), rows)


if __name__ == "__main__":
    main()
