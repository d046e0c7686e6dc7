"""What else could make two conditions differ: their schedules, a model that misfits, or their items."""

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.comparison.candidate import Candidate
from rbitlab.inference.mixed import by_cluster
from rbitlab.inference.newton import positive_part
from rbitlab.inference.sandwich import Evidence
from rbitlab.memory.history import MIN_DELAY
from rbitlab.study.trials import Table

_MOST_CURVES = 40
_SMOOTHNESS = (
    1.5,
    0.7,
    1.5,
)  # the misfit's length scales, in logs of delay, repetitions and spacing


def _log_gaps(table: Table) -> Array:
    """For every trial, the log time since its item's last one. Unlike dt, it does not depend on the answers."""
    traces = table.traces
    gaps = np.log(np.maximum(np.diff(traces.time, prepend=0), MIN_DELAY))
    return np.where(traces.first < np.arange(len(gaps)), gaps, 0)


def same_schedule(table: Table, pair: tuple[int, int]) -> bool:
    """Whether the two conditions' tests, matched by repetition, have pasts that agree within 5% on average."""
    traces, rows, gaps = table.traces, table.history.rows, _log_gaps(table)
    number, sides = rows - traces.first[rows], [table.codes("condition")[0] == c for c in pair]
    skipped = ~traces.exposure & ~(traces.scored & (traces.outcome == 0))
    pasts = [gaps[rows], gaps[rows - 1], traces.earlier(gaps)[rows] / number]
    pasts += [traces.earlier(kind)[rows] for kind in (traces.scored, skipped)]
    ranks = (np.arange(499) + 0.5) / 499
    for past in pasts:
        first, second = (
            np.quantile((1e4 * number + past)[side], ranks, method="nearest") for side in sides
        )
        if np.minimum(np.abs(first - second), 1).mean() >= 0.05:
            return False
    feedback = [traces.exposure[rows[side & (table.correct == 0)]] for side in sides]
    return bool(np.ptp([shown.mean() for shown in feedback if len(shown)] or [0]) < 0.05)


def delay_ranges(table: Table, pair: tuple[int, int]) -> Array:
    """[condition, low or high]: the delays, in seconds, that hold the middle 95% of each one's tests."""
    delay, condition = _log_gaps(table)[table.history.rows], table.codes("condition")[0]
    return np.exp([np.quantile(delay[condition == c], [0.025, 0.975]) for c in pair])


def misfit_curves(table: Table) -> Array:
    """[curve, trial]: smooth functions of delay, repetitions and earlier spacing, which no model need follow.

    They are the leading factors of a Gaussian kernel, found by pivoted Cholesky.
    """
    traces, rows = table.traces, table.history.rows
    depth, delay = traces.depth[rows], traces.delay[rows]
    spacing = (traces.time[rows] - traces.time[traces.first[rows]] - delay) / np.maximum(
        depth - 1, 1
    )
    points = (
        np.log([delay, depth, np.where(depth > 1, spacing.clip(1), delay)])
        / np.array(_SMOOTHNESS)[:, None]
    )
    curves, left = np.zeros((_MOST_CURVES, len(rows))), np.ones(len(rows))
    for n in range(_MOST_CURVES):
        # Aim at a poorly covered trial, but not at the most outlying one.
        pivot = np.argpartition(left, rank := int(0.95 * len(rows)))[rank]
        if left[pivot] < 1e-3:
            return curves[:n]
        kernel = np.exp(-np.square(points - points[:, [pivot]]).sum(0) / 2)
        curves[n] = (kernel - curves[:n, pivot] @ curves[:n]) / np.sqrt(left[pivot])
        left -= curves[n] ** 2
    return curves


def _as_linear_model(candidate: Candidate, *extra: Array) -> tuple[Array, Array, Array, Array]:
    """Near the fit, by trial: the weights, the weighted residuals, the columns of the coefficients and of
    `extra`, and those columns less what each unit's own parameters absorb."""
    mixed, (eta, columns, own), correct = (
        candidate.mixed,
        candidate.at_modes,
        candidate.table.correct,
    )
    unit, columns = mixed.unit[candidate.place], np.vstack([columns, *extra])
    _, residual, weight = candidate.model.link.terms(eta, correct, 1 - correct)
    starts = np.flatnonzero(np.diff(unit, prepend=-1))
    overlap = np.array([np.add.reduceat(columns * (z * weight), starts, -1) for z in own])
    absorbed = np.einsum("ujk,kcu->jcu", mixed.units.uncertainty, overlap)
    net = columns - sum(part[:, unit] * z for z, part in zip(own, absorbed, strict=True))
    return weight, residual + weight * (own * mixed.units.mode.T[:, unit]).sum(0), columns, net


def allowing_for_misfit(candidate: Candidate, curves: Array) -> Evidence:
    """The evidence if the model is wrong, in the same way in all conditions, by as much as its residuals suggest.

    The misfit is a Gaussian process (Kennedy and O'Hagan, 2001) whose size is estimated. A model that fits
    loses nothing. One that does not can no longer blame the technique for what the schedule did.
    """
    plain, count = candidate.evidence, len(candidate.mixed.x)
    weight, residual, columns, net = _as_linear_model(candidate, curves)
    cuts = np.flatnonzero(np.diff(candidate.table.codes("participant")[0])) + 1
    information = np.array(
        [
            a @ b.T
            for a, b in zip(
                np.split(net * weight, cuts, 1), np.split(columns, cuts, 1), strict=True
            )
        ]
    )
    information = (information + information.mT) / 2
    score = np.add.reduceat(net * residual, np.append(0, cuts), -1).T
    total, slope = information.sum(0), score.sum(0)
    slope[:count] -= plain.prior * (plain.x - candidate.mixed.likelihood.center)

    def marginal(size: float) -> tuple[float, Array, Array]:
        prior = np.append(plain.prior, np.full(len(curves), size**-2.0))
        curvature = total + np.diag(prior)
        step = np.linalg.solve(curvature, slope)
        return step @ slope + np.log(prior).sum() - np.linalg.slogdet(curvature)[1], step, prior

    _, step, prior = max(map(marginal, np.geomspace(0.005, 5, 25)), key=lambda option: option[0])
    return Evidence(
        np.pad(plain.x, (0, len(curves))) + step, score - information @ step, information, prior
    )


def item_counts_if_different(table: Table, pair: tuple[int, int]) -> list[int]:
    """Each condition's number of items, if over a tenth of the trials are of items that only one has."""
    (item, labels), condition = table.codes("item"), table.codes("condition")[0]
    counts = np.array([np.bincount(item[condition == c], minlength=len(labels)) for c in pair])
    return (
        (counts > 0).sum(1).tolist() if counts[:, ~counts.all(0)].sum() > 0.1 * counts.sum() else []
    )


def item_covariance(candidate: Candidate) -> Array:
    """What drawing other items would add to the coefficients' covariance, by two-way clustering."""
    table, whitener = candidate.table, candidate.evidence.whitener
    _, residual, _, net = _as_linear_model(candidate)
    (item, labels), person = table.codes("item"), table.codes("participant")[0]
    cell = np.unique(person * len(labels) + item, return_inverse=True)[1]
    by_item, by_cell = (
        by_cluster((whitener @ net * residual).T, cluster) for cluster in (item, cell)
    )
    correction = len(labels) / max(len(labels) - len(candidate.slots), 1)
    return (
        whitener.T
        @ positive_part(correction * by_item.T @ by_item - by_cell.T @ by_cell)
        @ whitener
    )
