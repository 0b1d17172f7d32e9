"""Document tokens a second through step `edu` on one GPU, without screening.

Document tokens are GPT-2 tokens of the whole text, as FineWeb counts them, although the model reads only the first 512
of its own. The clock is the wall's, and includes tokenising. Scores are also compared with fp32 on the CPU.
"""

import os
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from harness import ONE_THREAD, arguments

import decant
from decant.classifiers.examples import ExampleReader
from decant.classifiers.sources import EDU_MODEL

TARGET_ON_H100 = 1_400_000
BATCH_DOCUMENTS = 1000  # about what a run hands to a step at once
COMPARED = 32


def main() -> None:
    os.environ.update(ONE_THREAD)  # as in a run's workers
    parser = arguments(__doc__)
    parser.add_argument("--model", default=EDU_MODEL, help="a folder or a name on the hub")
    parser.add_argument("--input", type=Path, help="any texts; the default is text/web.parquet of --data")
    parser.add_argument("--documents", type=int, default=50_000, help="a smaller input is repeated")
    parser.add_argument("--without-gpu", action="store_true", help="try this script on the CPU")
    options = parser.parse_args()
    import torch

    step = decant.step("edu", model=options.model, min_int_score=0)
    if not step.step.gpus() and not options.without_gpu:
        parser.error("PyTorch sees no GPU, or the model is no encoder")
    texts = ExampleReader(limit=options.documents).read([options.input or options.data / "text" / "web.parquet"], 0)
    table = decant.step("token_count")(pa.table({"text": texts.texts}))
    table = table.take(np.arange(options.documents) % len(table))
    scores = np.asarray(step(table[:BATCH_DOCUMENTS])["score"])  # loads the model and warms it up

    start = time.perf_counter()
    for first in range(0, len(table), BATCH_DOCUMENTS):
        step(table[first : first + BATCH_DOCUMENTS])
    seconds = time.perf_counter() - start

    exact = decant.step("edu", model=options.model, min_int_score=0, device="cpu", precision="fp32")(table[:COMPARED])
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "MPS" if step.step.gpus() else "CPU"
    rate = pc.sum(table["token_count"]).as_py() / seconds
    print(f"{device}: {len(table) / seconds:,.0f} documents and {rate:,.0f} document tokens a second")
    print(f"That is {rate / TARGET_ON_H100:.2f} times the target for an H100.")
    print(f"Mean error against fp32: {np.abs(scores[:COMPARED] - np.asarray(exact['score'])).mean():.4f}")


if __name__ == "__main__":
    main()
