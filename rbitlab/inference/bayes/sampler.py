"""Tempered, adaptive importance sampling.

Each round draws from a proposal, weights the draws by the posterior, and refits the proposal to
weights that are flattened just enough to be usable. The draws that are kept are independent, so
their weights give the evidence, its error and the effective sample, with no chain to diagnose.
"""

from collections.abc import Callable
from math import log
from typing import NamedTuple

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.bayes.proposal import Proposal, quadrants

_PILOT = 150  # draws a round for each parameter, on the way to the posterior
_ROUNDS = 60  # at most, on the way
_MOST = 40  # draws kept, at most, for each effective one asked for
_BATCH = 4000  # draws a round, at most
_USABLE = 1 / 6  # the share of a round that must be effective, to refit to it

LogDensity = Callable[[Array], Array]  # of draws [parameter, draw]


class Sample(NamedTuple):
    z: Array  # [parameter, draw], equally weighted and in random order
    log_evidence: float
    error: float
    effective: float


def _effective(log_weights: Array) -> float:
    """Kish's effective sample size."""
    weights = np.exp(log_weights - log_weights.max())
    return float(weights.sum() ** 2 / (weights @ weights))


def _flattened(log_weights: Array, least: float) -> Array:
    """The weights to about the highest power, up to 1, that leaves `least` draws effective."""
    log_weights = log_weights - log_weights.max()
    if _effective(log_weights) >= least:
        return np.exp(log_weights)
    low, high = -24.0, 0.0  # bisect on the power's base-2 logarithm
    for _ in range(7):
        middle = (low + high) / 2
        if _effective(2**middle * log_weights) >= least:
            low = middle
        else:
            high = middle
    return np.exp(2**low * log_weights)


def _approach(
    log_joint: LogDensity, start: Array, pilot: int, rng: np.random.Generator
) -> tuple[Proposal, float] | None:
    """A proposal near the posterior, and about what share of its draws will be effective."""
    proposal = Proposal.fitted(start, np.ones_like(start[:1]), shear=False)
    for turn in range(_ROUNDS):
        z, log_density, responsibilities = proposal.sample(pilot, rng)
        log_weights = log_joint(z) - log_density
        if log_weights.max() == -np.inf:
            return None
        weights = _flattened(log_weights, pilot * _USABLE)
        rate = _effective(log_weights) / pilot
        # One component until the posterior is in reach, and then a last round to shape several.
        is_last = len(responsibilities) > 1
        if not is_last and rate > _USABLE / 2:
            responsibilities = quadrants(z, weights)
        shear = turn > 0 or len(responsibilities) > 1
        proposal = Proposal.fitted(z, responsibilities * weights, shear)
        if is_last:
            break
    return proposal, rate


def _resampled(z: Array, log_weights: Array, draws: int, rng: np.random.Generator) -> Sample:
    """Systematic resampling to equal weights. The mean weight is the evidence."""
    peak = float(log_weights.max())
    edges = np.cumsum(np.exp(log_weights - peak), dtype=float)
    chosen = np.searchsorted(edges, (rng.random() + np.arange(draws)) * (edges[-1] / draws))
    effective = _effective(log_weights)
    return Sample(
        z[:, rng.permutation(chosen)],
        log_evidence=peak + log(edges[-1] / len(edges)),
        error=np.sqrt(max(1 / effective - 1 / len(edges), 0)),
        effective=effective,
    )


def sample(
    log_joint: LogDensity, start: Array, draws: int, rng: np.random.Generator
) -> Sample | None:
    """Draws from `log_joint`, found by setting out from the draws `start`.

    None if it is zero wherever that leads.
    """
    pilot = _PILOT * max(len(start), 4)
    found = _approach(log_joint, start.astype(np.float32), pilot, rng)
    if not found:
        return None
    proposal, rate = found
    kept = []
    log_weights = np.empty(0, np.float32)
    effective = 0.0
    while True:
        count = int(np.clip(1.1 * (draws - effective) / rate, pilot, _BATCH))
        z, log_density, responsibilities = proposal.sample(count, rng)
        latest = log_joint(z) - log_density
        kept.append(z)
        log_weights = np.concatenate([log_weights, latest])
        effective = _effective(log_weights)
        if not (effective < draws and len(log_weights) < _MOST * draws):
            return _resampled(np.hstack(kept), log_weights, draws, rng)
        rate = effective / len(log_weights)
        proposal = Proposal.fitted(z, responsibilities * _flattened(latest, count * _USABLE))
