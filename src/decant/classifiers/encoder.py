"""A classifier that transformers loads, on a GPU or a CPU. Both run the same code, with other sizes of batch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from decant.classifiers.bert import Bert, is_bert
from decant.classifiers.encoder_tokens import Heads
from decant.classifiers.scorer import TOP_GRADE, Device, Precision, Scorer, positive_label
from decant.classifiers.x86_linear import has_onednn
from decant.errors import DecantError, UsageError
from decant.text.column import Column

MAX_TOKENS = 512
_BATCH_TOKENS = {"cpu": 512, "mps": 8_192, "cuda": 32_768}
_TOKENISING_THREADS = {"cpu": 1, "mps": 2, "cuda": 8}

Forward = Callable[[torch.Tensor, torch.Tensor | None], torch.Tensor]


def gpu_count() -> int:
    """It starts no CUDA context, so the driver takes no GPU memory."""
    return torch.cuda.device_count() or int(torch.backends.mps.is_available())


class Runner:
    """A model and its tokenizer on a device."""

    def __init__(self, model: Any, tokenizer: Any, device: Device, precision: Precision) -> None:
        if device == "gpu" and not gpu_count():
            raise DecantError("device=gpu was asked for, but PyTorch finds no GPU on this machine.")
        self.device = "cpu" if device == "cpu" or not gpu_count() else "cuda" if torch.cuda.device_count() else "mps"
        self.dtype = _dtype(precision, self.device, model.config)
        self._heads = Heads(tokenizer, max_tokens(model.config, tokenizer), padded=self.dtype != torch.int8)
        self._model = model.to(self.device)
        self.bert = Bert(model, self.dtype) if is_bert(model.config) else None

    def logits(self, texts: Column) -> np.ndarray:
        return self.run(self.bert.logits if self.bert else self._any_logits, texts, self._model.config.num_labels)

    def _any_logits(self, ids: torch.Tensor, mask: torch.Tensor | None) -> torch.Tensor:
        with torch.autocast(self.device, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
            return self._model(input_ids=ids, attention_mask=(torch.ones_like(ids) if mask is None else mask).long())[0]

    @torch.inference_mode()
    def run(self, forward: Forward, texts: Column, width: int) -> np.ndarray:
        """A row of `width` numbers for each text. Nothing waits for a GPU until all its batches are queued."""
        queued = []
        for batch in self._heads.batches(
            texts.fill_null(""), _BATCH_TOKENS[self.device], _TOKENISING_THREADS[self.device]
        ):
            mask = np.arange(batch.ids.shape[1]) < batch.lengths[:, None]
            outputs = forward(self._sent(batch.ids), None if mask.all() else self._sent(mask))
            queued.append((batch.rows, outputs.to(torch.float32, copy=True)))
        results = np.empty((len(texts), width), np.float32)
        for rows, outputs in queued:
            results[rows] = outputs.cpu().numpy()
        return results

    def _sent(self, array: np.ndarray) -> torch.Tensor:
        tensor = torch.from_numpy(array)
        return tensor.pin_memory().cuda(non_blocking=True) if self.device == "cuda" else tensor.to(self.device)


class EncoderScorer(Scorer):
    """A regressor's score is its output; with several labels it is the probability of one.

    Opening it checks the folder, and the weights load on first use.
    """

    def __init__(self, folder: Path, label: str | None, device: Device, precision: Precision) -> None:
        self._folder, self._device, self._precision = folder, device, precision
        config, self._tokenizer = load_config(folder), load_tokenizer(folder)
        if not any(name.endswith("ForSequenceClassification") for name in config.architectures or ()):
            raise _no_head(folder)
        if not any(folder.glob("*.safetensors")):
            raise UsageError(f"{folder} has no model.safetensors. Pickled weights are not loaded.")
        names = [config.id2label[index] for index in range(config.num_labels)]
        self._positive = positive_label(folder, names, label) if len(names) > 1 else None
        self._runner: Runner | None = None

    @property
    def runner(self) -> Runner:
        if self._runner is None:
            model, missing = load_model(self._folder)
            if missing:
                raise _no_head(self._folder)
            self._runner = Runner(model, self._tokenizer, self._device, self._precision)
        return self._runner

    def score(self, texts: Column) -> np.ndarray:
        logits = self.runner.logits(texts).astype(np.float64)
        if not np.isfinite(logits).all():
            raise DecantError(f"{self._folder} gave a score that is not a number. Its weights may be damaged.")
        return logits[:, 0] if self._positive is None else torch.tensor(logits).softmax(1)[:, self._positive].numpy()

    def as_grades(self, scores: np.ndarray) -> np.ndarray:
        return scores * (1 if self._positive is None else TOP_GRADE)


def max_tokens(config: Any, tokenizer: Any) -> int:
    positions = getattr(config, "max_position_embeddings", MAX_TOKENS)
    # RoBERTa numbers its positions from after the padding token's.
    return min(MAX_TOKENS, tokenizer.model_max_length, positions - 2 * ("roberta" in config.model_type))


def load_config(folder: Path) -> Any:
    with _loading(folder):
        return transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)


def load_tokenizer(folder: Path) -> Any:
    with _loading(folder):
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        # Without its files, transformers makes a tokenizer that knows no word.
        if len(tokenizer) <= len(tokenizer.all_special_ids) or not hasattr(tokenizer, "backend_tokenizer"):
            raise ValueError("it has no tokenizer.json")
    return tokenizer


def load_model(folder: Path, **changes: Any) -> tuple[Any, set[str]]:
    """The model in fp32, and the names of the weights that the folder lacks."""
    with _loading(folder):
        model, report = transformers.AutoModelForSequenceClassification.from_pretrained(
            folder,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
            **changes,
        )
    return model.eval(), set(report["missing_keys"])


@contextmanager
def quiet_transformers() -> Iterator[None]:
    logging = transformers.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def _loading(folder: Path) -> Iterator[None]:
    try:
        with quiet_transformers():
            yield
    except Exception as error:  # transformers, safetensors and tokenizers share no base class
        raise UsageError(f"Cannot load {folder} with transformers: {str(error).strip().splitlines()[0]}") from None


def _no_head(folder: Path) -> UsageError:
    return UsageError(
        f"{folder} has no trained head. Train one: decant classifier train --kind encoder --base {folder}"
    )


def _dtype(precision: Precision, device: str, config: Any) -> torch.dtype:
    if precision == "auto":
        precision = "bf16" if _has_bf16(device) else "fp32"
    if precision == "int8" and not (device == "cpu" and has_onednn() and is_bert(config)):
        raise UsageError("precision=int8 needs a model of the BERT family, and device=cpu on x86 with AVX2.")
    return {"bf16": torch.bfloat16, "int8": torch.int8, "fp32": torch.float32}[precision]


def _has_bf16(device: str) -> bool:
    """Where it is only emulated, it is slower than fp32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device == "mps":
        return torch.backends.mps.is_macos_or_newer(14, 0)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
