"""Logistic regressions over hashed tokens."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import optimize, sparse, special

from decant.extraction.tokens import WEIGHT_UNIT, Weights
from training.extractor.examples import HASHES, Example

MIN_SITES = 3  # a token of fewer sites would be a rule for a particular site
NAME_PENALTY, WORD_PENALTY, KIND_PENALTY = 0.5, 0.1, 0.2
KIND_SCALE = 2.5  # of the page-level inputs, so that their weights fit a byte
STEPS = 30


def fit_linear(examples: Sequence[Example]) -> tuple[Weights, Weights]:
    """The weights of name tokens and of word tokens."""
    examples = [example for example in examples if not example.altered]
    sites = [example.site for example in examples]
    target = np.concatenate([example.target for example in examples])
    weight = np.concatenate([example.weight for example in examples])
    paths = sparse.block_diag([example.paths for example in examples], format="csr")
    names = _fit([example.names for example in examples], sites, target, weight, NAME_PENALTY, paths)
    words = _fit([example.words for example in examples], sites, target, weight, WORD_PENALTY)
    kinds, page_names = (
        np.array([example.page.kind for example in examples]),
        [KIND_SCALE * example.page_names for example in examples],
    )
    of_kind = [
        _fit(page_names, sites, kinds == kind, np.ones(len(kinds)), KIND_PENALTY) for kind in ("forum", "article")
    ]
    return np.column_stack([*names.reshape(-1, HASHES), *of_kind]), words


def _fit(
    bags: list[sparse.csr_array],
    sites: list[str],
    target: np.ndarray,
    weight: np.ndarray,
    penalty: float,
    paths: sparse.csr_array | None = None,
) -> Weights:
    """Minimise the weighted log loss of `paths @ bags @ weights`, with a penalty on the weights' squares."""
    common = _common_tokens(bags, sites)
    matrix = sparse.vstack(bags, format="csr")[:, common]
    paths = sparse.eye_array(len(target), dtype=np.float32, format="csr") if paths is None else paths
    # Steps in units of each token's own curvature converge several times sooner.
    scale = (0.1 * (matrix.power(2).T @ (paths.T @ weight)) + penalty) ** -0.5

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        weights = scaled * scale
        odds = paths @ (matrix @ weights.astype(np.float32))
        errors = (weight * (special.expit(odds) - target)).astype(np.float32)
        value = weight @ (np.logaddexp(0, odds) - target * odds) + penalty / 2 * weights @ weights
        return value, (matrix.T @ (paths.T @ errors) + penalty * weights) * scale

    best = optimize.minimize(loss, np.zeros(len(common)), jac=True, method="L-BFGS-B", options={"maxiter": STEPS})
    weights = np.zeros(bags[0].shape[1], np.int8)
    weights[common] = np.clip(np.round(best.x * scale / WEIGHT_UNIT), -127, 127)
    return weights


def _common_tokens(bags: list[sparse.csr_array], sites: list[str]) -> np.ndarray:
    of_site = defaultdict(list)
    for bag, site in zip(bags, sites, strict=True):
        of_site[site].append(bag.indices)
    counts = np.zeros(bags[0].shape[1], np.int32)
    for tokens in of_site.values():
        counts[np.concatenate(tokens)] += 1  # once a site, however often the token is listed
    return np.flatnonzero(counts >= MIN_SITES)
