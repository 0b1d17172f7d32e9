"""Which metrics tell a bad sample from a good one, and which rules follow. This works on numbers alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from decant.steps.rules import Rule
from decant.text.histograms import BINS, EDGES, bins_of

Sample = Mapping[str, np.ndarray]  # each metric's value on each document

FALSE_ALARM = 0.01  # the most that chance alone gives any rule, over all metrics and limits
DENSER = 1.5  # a rule takes what is more than this many times as common in the bad corpus
_NEARLY_AS_GOOD = 0.95


@dataclass(frozen=True)
class Demands:
    max_loss: float  # the share of the good corpus that all rules together may remove
    min_effect: float  # how much more of the bad corpus than of the good each must remove
    max_rules: int


@dataclass(frozen=True)
class Proposal:
    rule: Rule
    good_removed: float  # shares of the whole samples
    bad_removed: float
    p_value: float  # corrected for all the limits that were tried

    @property
    def gain(self) -> float:
        return self.bad_removed - DENSER * self.good_removed


@dataclass(frozen=True)
class Ranked:
    metric: str
    distance: float
    proposal: Proposal | None  # its best rule, taken alone


def contrast(good: Sample, bad: Sample, demands: Demands) -> tuple[list[Ranked], list[Proposal]]:
    """The metrics, farthest apart first; and rules, of which each is judged on what those before it leave."""
    distances = {name: rank_distance(good[name], bad[name]) for name in good}
    order = sorted(distances, key=lambda name: -distances[name])
    bins = {name: (bins_of(good[name]).astype(np.int16), bins_of(bad[name]).astype(np.int16)) for name in order}
    good_left, bad_left = (np.ones(len(side), bool) for side in bins[order[0]])
    found = alone = _proposals(bins, good_left, bad_left, demands)
    rules: list[Proposal] = []
    while found and len(rules) < demands.max_rules:
        best = max(proposal.gain for proposal in found.values())
        rules.append(next(proposal for proposal in found.values() if proposal.gain >= _NEARLY_AS_GOOD * best))
        rule = rules[-1].rule
        good_left &= ~rule.removes(good[rule.metric])
        bad_left &= ~rule.removes(bad[rule.metric])
        found = _proposals(bins, good_left, bad_left, demands)
    return [Ranked(name, distances[name], alone.get(name)) for name in order], rules


def rank_distance(good: np.ndarray, bad: np.ndarray) -> float:
    """The Wasserstein distance, with each value replaced by its rank in an even mix of both: 0 is alike, 1 apart.

    Ranks give counts and shares one scale, on which one huge document weighs no more than any other.
    """
    values = np.unique(np.concatenate([good, bad]))
    good_up_to, bad_up_to = (np.searchsorted(np.sort(side), values, "right") / len(side) for side in (good, bad))
    mixed = (good_up_to + bad_up_to) / 2
    ranks = (mixed + np.append(0, mixed[:-1])) / 2
    return 2 * float(np.abs(good_up_to - bad_up_to)[:-1] @ np.diff(ranks))


def fisher_p(good_removed: int, good: int, bad_removed: int, bad: int) -> float:
    """Fisher's exact test: the chance that so many of the removed documents or more are bad, if the two are alike."""
    logs, removed = _log_factorials(good + bad), good_removed + bad_removed
    of_bad = np.arange(bad_removed, min(removed, bad) + 1)

    def log_choose(n: int, k: np.ndarray | int) -> np.ndarray:
        return logs[n] - logs[k] - logs[n - k]

    chances = log_choose(bad, of_bad) + log_choose(good, removed - of_bad) - log_choose(good + bad, removed)
    return min(math.fsum(np.exp(chances)), 1)


@lru_cache(maxsize=1)
def _log_factorials(most: int) -> np.ndarray:
    return np.append(0, np.cumsum(np.log(np.arange(1, most + 1))))


def _proposals(
    bins: Mapping[str, tuple[np.ndarray, np.ndarray]], good_left: np.ndarray, bad_left: np.ndarray, demands: Demands
) -> dict[str, Proposal]:
    """Each metric's best rule on the documents that are left, if it passes every test."""
    counts = {name: (_removed(good[good_left]), _removed(bad[bad_left])) for name, (good, bad) in bins.items()}
    tried = sum(np.count_nonzero(np.diff(good + bad)) for good, bad in counts.values())
    goods, bads, lost = len(good_left), len(bad_left), np.count_nonzero(~good_left)
    proposals = {}
    for name, (good, bad) in counts.items():
        # The limit is fitted to this sample, so the loss is taken a standard error higher than it looks.
        affordable = (good == 0) | (lost + good + np.sqrt(lost + good) <= demands.max_loss * goods)
        effective = bad / bads - good / goods >= demands.min_effect
        gains = np.where(affordable & effective, bad / bads - DENSER * good / goods, 0)
        side, edge = np.unravel_index(gains.argmax(), gains.shape)
        if gains[side, edge] <= 0:
            continue
        of_good, of_bad = int(good[side, edge]), int(bad[side, edge])
        chance = tried * fisher_p(of_good, goods - int(lost), of_bad, int(bad_left.sum()))
        if chance <= FALSE_ALARM:
            limit = _roundest(EDGES[(good[side] == of_good) & (bad[side] == of_bad)])
            proposals[name] = Proposal(Rule(name, "<>"[side], limit), of_good / goods, of_bad / bads, float(chance))
    return proposals


def _removed(bins: np.ndarray) -> np.ndarray:
    """Two rows: how many lie below each edge, and how many above it."""
    up_to = np.cumsum(np.bincount(bins, minlength=BINS))
    return np.array([np.append(0, up_to[1::2]), len(bins) - up_to[::2]])


def _roundest(limits: np.ndarray) -> float:
    """Of limits that do the same to the sample: the middle one of those with the fewest digits."""
    for chosen in (limits == 0, np.array([float(f"{limit:.0e}") == limit for limit in limits])):
        limits = limits[chosen] if chosen.any() else limits
    return float(limits[len(limits) // 2])
