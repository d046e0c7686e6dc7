"""The recall that a model expects on a study's trials, with its derivatives."""

import numpy as np

from rbitlab.aliases import Array
from rbitlab.memory.formula import Jet
from rbitlab.memory.history import History, Traces
from rbitlab.memory.model import Model
from rbitlab.study.trials import Table

_MOST_TALLIES = 2_000_000


def recall_jet(model: Model, jet: Jet, trials: Array) -> Array:
    """[recall, then its derivative by each parameter; condition; ...the shape of `trials`]"""
    eta, *slopes, _ = np.broadcast_arrays(*jet, trials)
    return np.array([model.link.recall(eta), *(model.link.slope(eta) * np.array(slopes))])


class _EveryTally(History):
    """Tests that each follow `turn` others, as [successes so far, test]."""

    def __init__(self, traces: Traces, rows: Array, turn: int) -> None:
        super().__init__(traces, np.tile(rows, (turn + 1, 1)))
        successes = np.arange(turn + 1.0)[:, None]
        self.tallies = {"successes": successes, "failures": turn - successes}

    def feature(self, name: str) -> Array:
        return self.tallies[name] if name in self.tallies else super().feature(name)


def recall_over_outcomes(model: Model, theta: list[Array], table: Table) -> Array:
    """Mean recall and its derivatives, over the tallies that each condition would itself have run up.

    With the observed tallies instead, the part of an effect that works through earlier successes would be lost.
    """
    traces, rows = table.traces, table.history.rows
    turn, trace = (
        traces.earlier(traces.scored)[rows],
        np.unique(traces.trace[rows], return_inverse=True)[1],
    )
    # A large study is stood in for by every nth item.
    chosen = trace % (1 + (turn + 1).sum() * len(theta[0]) // _MOST_TALLIES) == 0
    rows, turn, trace = rows[chosen], turn[chosen], trace[chosen]
    alive, total = trace[turn == 0], np.zeros((1 + len(theta), len(theta[0])))
    chance = np.zeros((*total.shape, 1, len(alive)))
    chance[0] = 1
    for n in range(turn.max() + 1):
        history = _EveryTally(traces, rows[turn == n], n)
        recall = recall_jet(
            model,
            model.formula.bind(history)([x[:, None, None] for x in theta], 1)[0],
            history.rows,
        )
        chance, alive = chance[..., np.isin(alive, trace[turn == n])], trace[turn == n]
        success = chance * recall[0]
        success[1:] += chance[0] * recall[1:]
        total += success.sum((2, 3))
        none = np.zeros_like(success[:, :, :1])
        chance = np.concatenate([chance - success, none], 2) + np.concatenate([none, success], 2)
    return total / len(rows)
