"""Which metrics tell a bad sample from a good one, and which rules follow. This works on numbers alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from decant.steps.rules import Rule
from decant.text.histograms import BINS, EDGES, bins_of

Sample = Mapping[str, np.ndarray]  # each metric's value on each document
_Bins = Mapping[str, tuple[np.ndarray, np.ndarray]]  # the same as bins, for the good sample and the bad

FALSE_ALARM = 0.002  # the most that chance alone gives any rule, over all metrics and limits
DENSER = 1.5  # a rule takes what is more than this many times as common in the bad corpus
_MUCH_DENSER = 10
_NEARLY_AS_GOOD = 0.97
_COST_OF_A_RULE = 0.005


@dataclass(frozen=True)
class Demands:
    max_loss: float = 0.04  # the share of the good corpus that all rules together may remove
    min_effect: float = 0.02  # how much more of the bad corpus than of the good each must remove
    max_rules: int = 5


@dataclass(frozen=True)
class Proposal:
    rule: Rule
    good_removed: float  # shares of the whole samples
    bad_removed: float
    p_value: float  # corrected for all the limits that were tried

    def gain(self, denser: float) -> float:
        return self.bad_removed - denser * self.good_removed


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
    all_good, all_bad = (np.ones(len(side), bool) for side in bins[order[0]])
    alone = _proposals(bins, all_good, all_bad, demands, DENSER)
    # One broad rule may cover two defects that two narrow ones remove at less cost, so both ways are tried.
    ways = [_in_turn(good, bad, bins, demands, denser) for denser in (DENSER, _MUCH_DENSER) if alone]
    rules = max(
        filter(None, ways), key=lambda way: sum(each.gain(DENSER) - _COST_OF_A_RULE for each in way), default=[]
    )
    return [Ranked(name, distances[name], alone.get(name)) for name in order], rules


def _in_turn(good: Sample, bad: Sample, bins: _Bins, demands: Demands, denser: float) -> list[Proposal]:
    """Each time, the rule of the highest-ranked metric among those that gain about the most."""
    good_left, bad_left = (np.ones(len(side), bool) for side in next(iter(bins.values())))
    rules: list[Proposal] = []
    while len(rules) < demands.max_rules and (found := _proposals(bins, good_left, bad_left, demands, denser)):
        best = max(proposal.gain(denser) for proposal in found.values())
        rules.append(next(each for each in found.values() if each.gain(denser) >= _NEARLY_AS_GOOD * best))
        rule = rules[-1].rule
        good_left &= ~rule.removes(good[rule.metric])
        bad_left &= ~rule.removes(bad[rule.metric])
    return rules


def rank_distance(good: np.ndarray, bad: np.ndarray) -> float:
    """The Wasserstein distance, with each value replaced by the log-odds of its rank in the good sample.

    Ranks give counts and shares one scale, on which no outlier rules. Log-odds stretch its ends, where rules cut.
    """
    values, good, bad = np.unique(np.concatenate([good, bad])), np.sort(good), np.sort(bad)
    good_up_to, bad_up_to = np.searchsorted(good, values, "right"), np.searchsorted(bad, values, "right")
    ranks = (np.searchsorted(good, values) + good_up_to + 1) / (2 * len(good) + 2)
    moved = np.abs(good_up_to / len(good) - bad_up_to / len(bad))[:-1]
    return float((moved * np.diff(np.log(ranks / (1 - ranks)))).sum())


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
    bins: _Bins, good_left: np.ndarray, bad_left: np.ndarray, demands: Demands, denser: float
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
        gains = np.where(affordable & effective, bad / bads - denser * good / goods, 0)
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
    """Of limits that do the same to the sample: zero, or the middle one of those with the fewest digits."""
    rounder = [limit for limit in limits if float(f"{limit:.0e}") == limit] or limits
    return 0.0 if 0 in limits else float(rounder[len(rounder) // 2])
