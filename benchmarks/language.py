"""The language step against the fastText and py3langid libraries: CPU time, scores and keep-or-drop decisions.

python benchmarks/language.py --model lid.176.ftz
"""

import random
from functools import partial

import fasttext
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import arguments, cpu_seconds, print_table
from py3langid.langid import MODEL_FILE, LanguageIdentifier

import decant
from decant.classifiers.language import open_model
from decant.steps.language import PY3LANGID, Language

BATCH_ROWS = 128
MIXED_TEXTS = 3000


def extracted_pages(data):
    tables = (pq.read_table(path, columns=["html"]) for path in sorted((data / "pages").glob("*.parquet")))
    return [text for table in tables for html in table["html"] if (text := decant.extract(html.as_py()))]


def mixed(english, others):
    """Lines of an English and another text at any share: half of them one after the other, half shuffled."""
    chance = random.Random(0)
    for number in range(MIXED_TEXTS):
        parts = [chance.choice(texts) for texts in chance.sample([english, others], 2)]
        length, share = min(map(len, parts)), chance.random()
        lines = f"{parts[0][: int(length * share)]}\n{parts[1][: int(length * (1 - share))]}".split("\n")
        if number % 2:
            chance.shuffle(lines)
        yield "\n".join(lines)


def by_library(classify, texts):
    answers = []
    seconds = cpu_seconds(lambda: answers.extend(map(classify, texts)))
    labels, scores = map(np.array, zip(*answers, strict=True))
    return seconds, (labels == "en") & (scores > 0.65), scores


def by_step(step, texts):
    batch = pa.table({"text": texts})
    open_model.cache_clear()  # so that no word is remembered from an earlier pass
    step.prepare()
    step.apply(batch[:1])
    outcomes = []
    batches = (batch[row : row + BATCH_ROWS] for row in range(0, len(batch), BATCH_ROWS))
    seconds = cpu_seconds(lambda: outcomes.extend(map(step.apply, batches)))
    kept = pa.concat_arrays([outcome.reason for outcome in outcomes]).is_null().to_numpy(zero_copy_only=False)
    return seconds, kept, np.concatenate([outcome.value for outcome in outcomes])


def fasttext_answer(model, text):
    (label,), (score,) = model.predict(text.replace("\n", " "))
    return label.removeprefix("__label__"), score


def main():
    parser = arguments(__doc__)
    parser.add_argument("--model", required=True, help="lid.176.ftz or lid.176.bin")
    options = parser.parse_args()
    libraries = {
        options.model: partial(fasttext_answer, fasttext.load_model(options.model)),
        PY3LANGID: LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True).classify,
    }
    web, pages = pq.read_table(options.data / "text" / "web.parquet")["text"].to_pylist(), extracted_pages(options.data)
    others = [page for page in pages if len(page) > 3000 and libraries[options.model](page)[0] != "en"]
    sets = {"web": web, "pages": pages, "mixed": list(mixed([text for text in web if len(text) > 3000], others))}

    rows = []
    for name, texts in sets.items():
        print(f"{name}: {len(texts):,} texts of {pa.array(texts).nbytes // len(texts):,} bytes on average")
        verdicts = []
        for model, classify in libraries.items():
            library_seconds, library_kept, library_scores = by_library(classify, texts)
            seconds, kept, scores = by_step(Language(model=model), texts)
            times = [f"{each / len(texts) * 1e6:.0f}" for each in (library_seconds, seconds)]
            agreement = f"{(kept == library_kept).mean():.2%}"
            gap = f"{np.abs(scores - library_scores).max():.0e}"
            rows.append([model.rpartition("/")[2], name, *times, agreement, gap])
            verdicts.append(kept)
        print(f"  the two models decide alike on {np.equal(*verdicts).mean():.1%}")
    print_table(["Model", "Texts", "Library, µs", "Decant, µs", "Same decision", "Largest score gap"], sorted(rows))


if __name__ == "__main__":
    main()
