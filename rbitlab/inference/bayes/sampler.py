"""Tempered, adaptive importance sampling.

Each round draws from a proposal, weights the draws by the posterior, and refits the proposal to weights that
are flattened just enough to be usable. The draws that are kept are independent, so their weights give the
evidence, its error and the effective sample, with no chain to diagnose.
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


class Sample(NamedTuple):
    z: Array  # [parameter, draw], equally weighted and in random order
    log_evidence: float
    error: float
    effective: float


def _effective(log_weights: Array) -> float:
    weights = np.exp(log_weights - log_weights.max())
    return float(weights.sum() ** 2 / (weights @ weights))


def _flattened(log_weights: Array, least: float) -> Array:
    """The weights, raised to about the highest power, up to 1, at which `least` draws are effective."""
    log_weights = log_weights - log_weights.max()
    if _effective(log_weights) >= least:
        return np.exp(log_weights)
    low, high = -24.0, 0.0
    for _ in range(7):
        middle = (low + high) / 2
        low, high = (
            (middle, high) if _effective(2**middle * log_weights) >= least else (low, middle)
        )
    return np.exp(2**low * log_weights)


def sample(
    log_joint: Callable[[Array], Array], start: Array, draws: int, rng: np.random.Generator
) -> Sample | None:
    """Draws from `log_joint`, a function of [parameter, draw], found by setting out from the draws `start`.

    None if it is zero wherever that leads.
    """
    pilot, start = _PILOT * max(len(start), 4), start.astype(np.float32)
    proposal = Proposal.fitted(start, np.ones_like(start[:1]), bend=False)

    def weighted(count: int) -> tuple[Array, Array, Array]:
        z, log_density, owners = proposal.sample(count, rng)
        return z, log_joint(z) - log_density, owners

    for turn in range(_ROUNDS):
        z, log_weights, owners = weighted(pilot)
        if log_weights.max() == -np.inf:
            return None
        weights, rate = _flattened(log_weights, pilot * _USABLE), _effective(log_weights) / pilot
        # One component until the posterior is in reach, and then a last round to shape several.
        shaped = len(owners) > 1
        if not shaped and rate > _USABLE / 2:
            owners = quadrants(z, weights)
        proposal = Proposal.fitted(z, owners * weights, bend=turn > 0 or len(owners) > 1)
        if shaped:
            break

    kept: list[Array] = []
    log_weights, effective = log_weights[:0], 0.0
    while effective < draws and len(log_weights) < _MOST * draws:
        if kept:
            latest = log_weights[-z.shape[1] :]
            proposal = Proposal.fitted(z, owners * _flattened(latest, len(latest) * _USABLE))
        z, latest, owners = weighted(int(np.clip(1.1 * (draws - effective) / rate, pilot, _BATCH)))
        kept.append(z)
        log_weights = np.concatenate([log_weights, latest])
        effective = _effective(log_weights)
        rate = effective / len(log_weights)

    peak = float(log_weights.max())
    edges = np.cumsum(np.exp(log_weights - peak), dtype=float)
    chosen = np.searchsorted(edges, (rng.random() + np.arange(draws)) * (edges[-1] / draws))
    error = np.sqrt(max(1 / effective - 1 / len(edges), 0))
    return Sample(
        np.hstack(kept)[:, rng.permutation(chosen)],
        peak + log(edges[-1] / len(edges)),
        error,
        effective,
    )
