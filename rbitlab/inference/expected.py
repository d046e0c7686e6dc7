"""The recall that a model expects on a study's trials, with its derivatives."""

import numpy as np

from rbitlab.aliases import Array
from rbitlab.memory.formula import Jet
from rbitlab.memory.history import History, Traces
from rbitlab.memory.model import Model
from rbitlab.study.paths import by_successes, outcome_paths
from rbitlab.study.trials import Table

_MOST_TALLIES = 2_000_000


def recall_jet(model: Model, jet: Jet, trials: Array) -> Array:
    """Recall and its slopes, from the predictor's jet of order 1.

    The axes are [recall, then its derivative by each parameter; any batch; those of `trials`].
    """
    eta, *slopes, _ = np.broadcast_arrays(*jet, trials)
    return np.array([model.link.recall(eta), *(model.link.slope(eta) * np.array(slopes))])


class _AfterOutcomes(History):
    """The tests in `rows` as [path, test], with the tallies of `outcomes` [path, earlier test]."""

    def __init__(self, traces: Traces, rows: Array, outcomes: Array) -> None:
        super().__init__(traces, np.tile(rows, (len(outcomes), 1)))
        successes = outcomes.sum(1, float, keepdims=True)
        self.tallies = {"successes": successes, "failures": outcomes.shape[1] - successes}

    def feature(self, name: str) -> Array:
        return self.tallies[name] if name in self.tallies else super().feature(name)


def recall_over_outcomes(model: Model, theta: list[Array], table: Table) -> Array:
    """Mean recall and its derivatives, over the tallies that each condition would itself run up.

    With the observed tallies instead, the part of an effect that works through earlier successes
    would be lost. Each of `theta` has a value for each condition, and the result is
    [recall, then its derivative by each parameter; condition].
    """
    traces = table.traces
    rows = table.history.rows
    conditions = len(theta[0])
    turn = traces.earlier(traces.scored)[rows]
    _, item = np.unique(traces.trace[rows], return_inverse=True)
    # A large study is stood in for by every nth item.
    chosen = item % (1 + (turn + 1).sum() * conditions // _MOST_TALLIES) == 0
    rows, turn, item = rows[chosen], turn[chosen], item[chosen]

    by_condition = [x[:, None, None] for x in theta]
    total = np.zeros((1 + len(theta), conditions))
    tested = item[turn == 0]
    # Probabilities with their derivatives: [entry of the jet, condition, branch or path, item].
    branches = np.zeros((*total.shape, 1, len(tested)))
    branches[0] = 1
    for n, paths in enumerate(outcome_paths(turn.max() + 1, by_successes)):
        now = turn == n
        if now.sum() < len(tested):
            branches = branches.compress(np.isin(tested, item[now]), axis=3)
            tested = item[now]
        reached = paths.matrix @ branches
        history = _AfterOutcomes(traces, rows[now], paths.outcomes)
        (jet,) = model.formula.bind(history)(by_condition, 1)
        recall = recall_jet(model, jet, history.rows)
        success = reached * recall[0]
        success[1:] += reached[0] * recall[1:]  # the product rule
        total += success.sum((2, 3))
        reached -= success  # which leaves the failures
        branches = np.concatenate([success, reached], axis=2)
    return total / len(rows)
