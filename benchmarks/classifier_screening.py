"""What a screen saves, and the recall that it really has, on web text that it has not seen.

The encoder scores every document once. In each of five folds, a screen is distilled from the other four.
"""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from harness import ONE_THREAD, arguments, cpu_seconds, print_table

import decant
from decant.classifiers.calibration import FOLDS
from decant.classifiers.examples import ExampleReader
from decant.classifiers.loading import open_scorer
from decant.classifiers.scorer import int_scores
from decant.classifiers.screening import screen_cut
from decant.classifiers.sources import EMBEDDED_FOLDER, fetch_classifier

RECALL = 0.98


def is_wanted(grades: np.ndarray) -> np.ndarray:
    return int_scores(grades) >= 3


def passes(screen: Path, texts: object) -> np.ndarray:
    return open_scorer(screen).grade(texts) >= screen_cut(screen, is_wanted, RECALL)


def main() -> None:
    os.environ.update(ONE_THREAD)
    parser = arguments(__doc__)
    parser.add_argument("--model", required=True, help="an encoder classifier: a folder or a name on the hub")
    parser.add_argument("--documents", type=int, default=10_000)
    options = parser.parse_args()
    web = ExampleReader(limit=options.documents).read([options.data / "text" / "web.parquet"], 0)
    encoder, texts = open_scorer(fetch_classifier(options.model, "--model"), device="cpu"), web.texts
    encoder.grade(texts[:2])

    # Each document is timed on its own, which gives the encoder's time for any part of them.
    grades, seconds = np.empty(len(web)), np.empty(len(web))
    for row in range(len(web)):
        start = time.process_time()
        grades[row] = encoder.grade(texts[row : row + 1])[0]
        seconds[row] = time.process_time() - start

    folds, distilled = np.arange(len(web)) % FOLDS, np.empty(len(web), bool)
    for fold in range(FOLDS):
        with tempfile.TemporaryDirectory() as scratch:
            labels, screen = Path(scratch, "labels.parquet"), Path(scratch, "screen")
            pq.write_table(web.with_labels(grades.clip(0, 5)).table.filter(folds != fold), labels)
            decant.train_classifier(labels, out=screen, kind="ngram")
            distilled[folds == fold] = passes(screen, texts.filter(folds == fold))
    screening = cpu_seconds(lambda: passes(EMBEDDED_FOLDER, texts), 3)

    print(f"The encoder keeps {is_wanted(grades).sum():,} of {len(web):,} documents in {seconds.sum():.0f} s.\n")
    rows = []
    for name, passed in (("distilled from the encoder", distilled), ("embedded", passes(EMBEDDED_FOLDER, texts))):
        speed_up = seconds.sum() / (seconds[passed].sum() + screening)
        rows.append([name, f"{passed[is_wanted(grades)].mean():.1%}", f"{1 - passed.mean():.0%}", f"{speed_up:.1f}"])
    print_table(["Screen", "Recall", "Screened out", "Speed-up"], rows)


if __name__ == "__main__":
    main()
