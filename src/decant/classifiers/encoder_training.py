"""Trains the `encoder` kind: a frozen encoder reads each text once, and a regression head learns from its vectors.

FineWeb-Edu's head reads the first token's vector. With few labels, the mean of all tokens after a middle layer is
usually much better, so held-out examples choose. Either way the result is a plain transformers model.
"""

import copy
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from decant.classifiers.bert import FAMILIES, head_layers, is_bert
from decant.classifiers.encoder import Runner, load_config, load_model, load_tokenizer, max_tokens, quiet_transformers
from decant.classifiers.examples import Examples
from decant.classifiers.regression import Head, fit_head
from decant.classifiers.scorer import Advance, Pooling, in_chunks, int_scores
from decant.errors import UsageError
from decant.text.column import Column

_DEPTHS = (1 / 2, 2 / 3, 5 / 6, 1)  # of the encoder, at which a mean is tried
_CHOOSING_EXAMPLES = 2_000  # from each side of the threshold
_MEAN_GAIN = 1024  # the mean drowns the first token's own vector, yet fits in fp16
_TANH_GAIN = 0.01  # the head's tanh is a straight line this near to zero


@dataclass(frozen=True)
class Readout:
    layers: int
    mean: bool


class DenseFeatures:
    """Centred, and scaled to rows of about unit length."""

    def __init__(self, vectors: np.ndarray) -> None:
        self.centre = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        self._rows = vectors - self.centre
        self.scale = float(np.einsum("ij,ij->i", self._rows, self._rows).mean() or 1) ** -0.5
        self._rows *= self.scale

    def correlate(self, values: np.ndarray) -> np.ndarray:
        return self._rows.T @ values.astype(np.float32)

    def gram(self, columns: np.ndarray) -> np.ndarray:
        return self._rows @ self.correlate(columns)


class FrozenEncoder:
    def __init__(self, base: Path) -> None:
        self._base, self._config = base, load_config(base)
        if not is_bert(self._config):
            raise UsageError(f"--base must be of the type {', '.join(FAMILIES)}; {base} is {self._config.model_type}.")
        self._runner = Runner(self._model(), load_tokenizer(base), "auto", "auto")

    def readouts(self, pooling: Pooling) -> list[Readout]:
        layers = self._config.num_hidden_layers
        means = [Readout(depth, mean=True) for depth in sorted({max(round(share * layers), 1) for share in _DEPTHS})]
        return means * (pooling != "first") + [Readout(layers, mean=False)] * (pooling != "mean")

    def vectors(self, texts: Column, readouts: Sequence[Readout]) -> np.ndarray:
        """By text, readout and dimension."""

        def forward(ids: torch.Tensor, mask: torch.Tensor | None) -> torch.Tensor:
            assert self._runner.bert
            states = list(islice(self._runner.bert.states(ids, mask), max(readout.layers for readout in readouts)))
            return torch.cat([_pooled(states[readout.layers - 1], mask, readout.mean) for readout in readouts], dim=1)

        width = self._config.hidden_size
        return self._runner.run(forward, texts, len(readouts) * width).reshape(len(texts), len(readouts), width)

    def save(self, readout: Readout, head: Head, folder: Path) -> None:
        model, tokenizer = self._model().requires_grad_(False), load_tokenizer(self._base)
        if readout.mean:
            layers = model.base_model.encoder.layer
            model.base_model.encoder.layer = layers[: readout.layers].append(_averaging(layers[0]))
            model.config.num_hidden_layers = readout.layers + 1
        dense, output = head_layers(model)
        for parameter in (*dense.parameters(), *output.parameters()):
            parameter.zero_()
        dense.weight[0], dense.bias[0] = torch.from_numpy(_TANH_GAIN * head.weights), _TANH_GAIN * head.bias
        output.weight[0, 0] = 1 / _TANH_GAIN
        tokenizer.model_max_length = max_tokens(model.config, tokenizer)
        with quiet_transformers():
            model.save_pretrained(folder)
            tokenizer.save_pretrained(folder)
        shutil.copymode(folder / "config.json", folder / "model.safetensors")  # which only its owner could read

    def _model(self) -> Any:
        head = {"id2label": {0: "score"}, "label2id": {"score": 0}, "problem_type": "regression"}
        model, missing = load_model(self._base, ignore_mismatched_sizes=True, **head)
        if lost := sorted(name for name in missing if "pooler." not in name and "classifier." not in name):
            raise UsageError(f"{self._base} lacks some of its weights, such as {lost[0]}.")
        return model


def train_encoder(
    examples: Examples, threshold: int, base: Path, pooling: Pooling, folder: Path, advance: Advance | None
) -> np.ndarray:
    """Save the model, and return the held-out grades."""
    encoder, labels, keys = FrozenEncoder(base), examples.labels, examples.keys
    readouts, wanted = encoder.readouts(pooling), int_scores(labels) >= threshold
    chooses = np.where(wanted, wanted.cumsum(), (~wanted).cumsum()) <= _CHOOSING_EXAMPLES

    def read(rows: np.ndarray, readouts: Sequence[Readout], before: int) -> np.ndarray:
        progress = advance and (lambda done, _: advance(before + done, len(examples)))
        return in_chunks(lambda texts: encoder.vectors(texts, readouts), examples.texts.filter(rows), progress)

    tried = read(chooses, readouts, 0)
    best, head = best_head(tried, labels[chooses], keys[chooses], threshold)
    if not chooses.all():
        vectors = np.empty((len(examples), 1, tried.shape[2]), np.float32)
        vectors[chooses], vectors[~chooses] = tried[:, [best]], read(~chooses, [readouts[best]], len(tried))
        _, head = best_head(vectors, labels, keys, threshold)
    encoder.save(readouts[best], head, folder)
    return head.held_out


def best_head(vectors: np.ndarray, labels: np.ndarray, keys: np.ndarray, threshold: int) -> tuple[int, Head]:
    """Which readout serves best, and its head on the vectors as they are."""
    heads = []
    for index in range(vectors.shape[1]):
        features = DenseFeatures(vectors[:, index])
        head = fit_head(features, labels, keys, threshold)
        weights = head.weights * features.scale
        heads.append(replace(head, weights=weights, bias=head.bias - float(weights @ features.centre)))
    return min(enumerate(heads), key=lambda entry: entry[1].error)


def _pooled(tokens: torch.Tensor, mask: torch.Tensor | None, mean: bool) -> torch.Tensor:
    """With `mean`, what an `_averaging` layer leaves in the first token."""
    if not mean:
        return tokens[:, 0]
    average = tokens.mean(1) if mask is None else (tokens * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
    return torch.nn.functional.layer_norm(tokens[:, 0] + _MEAN_GAIN * average, tokens.shape[2:])


def _averaging(template: Any) -> Any:
    """An ordinary layer that takes the mean: with no queries or keys, attention weighs all tokens alike."""
    layer = copy.deepcopy(template)
    for parameter in layer.parameters():
        parameter.zero_()
    layer.attention.self.value.weight.fill_diagonal_(1)
    layer.attention.output.dense.weight.fill_diagonal_(_MEAN_GAIN)
    layer.attention.output.LayerNorm.weight.fill_(1)
    layer.output.LayerNorm.weight.fill_(1)
    return layer
