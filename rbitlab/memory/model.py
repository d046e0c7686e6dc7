"""A memory model: one SymPy expression, from which everything else is derived."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property, lru_cache
from math import inf
from numbers import Real
from typing import Any

import numpy as np
import sympy as sp

from rbitlab.aliases import Array, Params, Theta
from rbitlab.errors import require
from rbitlab.memory import symbols
from rbitlab.memory.formula import Formula
from rbitlab.memory.guessing import Guessing, checked_chance
from rbitlab.memory.history import History, Traces
from rbitlab.memory.links import logistic, survival
from rbitlab.memory.param import Param
from rbitlab.memory.response_times.families import FAMILIES
from rbitlab.memory.response_times.timing import Timing

# Each call of `with_rt` makes a new model, which should not have to compile its formula again.
_timed_formula = lru_cache(32)(Formula)


def _check_symbols(expression: sp.Expr) -> None:
    pasts = expression.atoms(symbols.Past)
    outside = expression.xreplace(dict.fromkeys(pasts, symbols.dt))
    places = [(outside, symbols.TRIAL_SYMBOLS, "Outside Past")]
    places += [(past.args[0], symbols.EXPOSURE_SYMBOLS, "Inside Past") for past in pasts]
    for part, allowed, where in places:
        require(
            not part.has(symbols.Past),
            "A Past cannot hold another. Use `then` for its own earlier value.",
        )
        unknown = sorted(
            str(s) for s in part.free_symbols - set(allowed) if not isinstance(s, Param)
        )
        require(
            not unknown,
            f"{where}, a model may use its Params and {', '.join(map(str, allowed))}, but not "
            f"{', '.join(unknown)}. Declare parameters with rb.Param, and import the rest from "
            "rbitlab.memory.symbols.",
        )


class Model:
    """A recall probability, `survival(hazard)` or `logistic(predictor)`, in Params and the history's symbols.

    The parameters keep the order in which they were made. `rt` is the mean response time in seconds; its own
    parameters appear only in `with_rt()`.
    """

    def __init__(
        self, name: str, recall: sp.Expr, meaning: str = "", rt: sp.Expr | None = None
    ) -> None:
        require(
            isinstance(recall, survival | logistic),
            "Write a model's recall probability as survival(hazard) or logistic(predictor).",
        )
        require(
            rt is None or isinstance(rt, sp.Expr),
            "Write the mean response time in Params: F * exp(-A).",
        )
        self.name = name
        self.recall = recall
        self.meaning = meaning
        self.rt = rt
        self.link: Any = type(recall)
        self.chance: Any = 0.0
        self.timing: Timing | None = None
        self.base = self  # the model without its times
        self._declare([recall])

    def _declare(self, expressions: Sequence[sp.Expr], *last: Param) -> None:
        params = []
        for expression in expressions:
            _check_symbols(expression)
            params += sorted(expression.atoms(Param), key=lambda param: param.serial)
        self.params: tuple[Param, ...] = tuple(dict.fromkeys([*params, *last]))
        self.names = [param.name for param in self.params]
        require(self.params, "A model needs at least one rb.Param.")
        require(
            len(set(self.names)) == len(self.names), f"Give each Param its own name: {self.names}."
        )

    def with_rt(
        self,
        family: str = "gamma",
        deadline: float | None = None,
        failures: bool = False,
        accuracy: bool = True,
    ) -> "Model":
        """This model with its response times, for `simulate`, `fit` and `posterior`.

        `family` is "gamma", "lognormal" or "weibull". A trial that reaches the `deadline` ends as a failure.
        Only correct answers' times count, as giving up is not retrieval; Collins et al. count `failures` too.
        Without `accuracy`, the times are fitted alone.
        """
        require(
            self.rt is not None,
            f"{self.name} declares no response time. "
            "Use PPE or PA, or declare a model with rt=its mean.",
        )
        require(
            isinstance(family, str) and family in FAMILIES,
            f"family must be one of {', '.join(FAMILIES)}, not {family!r}.",
        )
        require(
            deadline is None or (isinstance(deadline, Real) and deadline > 0),
            "deadline must be a positive number of seconds, or None.",
        )
        timed = copy(self.base)
        timed.timing = Timing(FAMILIES[family], deadline or inf, failures, accuracy)
        predictor = self.recall.predictor() if accuracy else sp.S.Zero
        timed._declare([predictor, self.rt], timed.timing.family.scatter)
        vars(timed).pop("joint", None)
        return timed

    def with_chance(self, chance: float | Array) -> "Model":
        """This model for tests on which whoever does not recall the answer may guess it.

        Parameters
        ----------
        chance : float
            The probability of a right guess: 0.25 for four choices. It replaces any earlier one.

        Returns
        -------
        Model
            Its probability of a correct answer is `chance + (1 - chance) * recall`.

        Examples
        --------
        >>> import rbitlab as rb
        >>> rb.EF.with_chance(0.25).predict(rb.EF.defaults, [0, 86_400])
        array([0.25])
        """
        changed = copy(self)
        changed.chance = checked_chance(chance)
        changed.link = type(self.recall)
        if np.any(changed.chance):
            changed.link = Guessing(changed.link, changed.chance)
        changed.base = self.base.with_chance(chance) if self.has_times else changed
        vars(changed)["joint"] = self.joint
        return changed

    @property
    def has_times(self) -> bool:
        """Whether the model describes response times, as one from `with_rt` does."""
        return self.timing is not None

    @property
    def observes(self) -> str:
        """The measures that the model describes, in words."""
        return self.timing.observes if self.timing else "accuracy"

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(self.names)})"

    def _repr_latex_(self) -> str:
        return f"${self.latex}$"

    def __getitem__(self, name: str) -> Param:
        return self.params[self.index(name)]

    def index(self, name: str) -> int:
        require(
            name in self.names,
            f"{self.name} has no parameter {name!r}. Use {', '.join(self.names)}.",
        )
        return self.names.index(name)

    @property
    def defaults(self) -> dict[str, float]:
        return {param.name: param.default for param in self.params}

    @property
    def varying(self) -> list[str]:
        """The parameters that differ between people and conditions: those so marked, or else the first."""
        return [param.name for param in self.params if param.varies] or self.names[:1]

    @cached_property
    def uses_outcomes(self) -> bool:
        return sp.Tuple(self.recall, self.rt or 0).has(symbols.successes, symbols.failures)

    @cached_property
    def joint(self) -> Formula:
        """All the model's expressions: the predictor, then any time's location and shape."""
        if not self.timing:
            return Formula([self.recall.predictor()], self.params)
        family = self.timing.family
        predictor = self.recall.predictor() if self.timing.accuracy else sp.S.Zero
        location = sp.log(self.rt) + family.offset
        return _timed_formula((predictor, location, family.shape), self.params)

    @property
    def formula(self) -> Formula:
        """The predictor, for methods that leave response times out."""
        require(
            not self.has_times,
            "This works on accuracy alone. Give it the model itself, without .with_rt().",
        )
        return self.joint

    @property
    def latex(self) -> str:
        shown = self.recall.written_out() if isinstance(self.recall, survival) else self.recall
        if np.ndim(self.chance) == 0 and self.chance:
            shown = sp.Float(self.chance, 3) + sp.Float(1 - self.chance, 3) * shown
        return "p = " + sp.latex(shown, symbol_names=symbols.LATEX_NAMES, ln_notation=True)

    def to_fitting(self, params: Params) -> list[Any]:
        """Parameters by name on the natural scale, as a list on the fitting scale."""
        for name in params:
            self.index(name)
        missing = [name for name in self.names if name not in params]
        require(
            not missing,
            f"{self.name} also needs a value for {', '.join(missing)}: {self.defaults}, say.",
        )
        return [param.to_fitting(param.checked(params[param.name])) for param in self.params]

    def to_natural(self, theta: Theta) -> dict[str, Any]:
        return {
            param.name: param.to_natural(x) for param, x in zip(self.params, theta, strict=True)
        }

    def values(self, theta: Theta, history: History) -> list[Array]:
        """The `joint` expressions on each trial. `theta` broadcasts against the trials."""
        return [jet[0] + np.zeros(history.shape) for jet in self.joint.bind(history)(theta, 0)]

    def recall_from(self, values: Sequence[Array]) -> Array:
        """The probability of a correct answer, before any deadline, from those `values`."""
        recall = self.link.recall(values[0])
        return self.timing.recall_in_time(recall, values) if self.timing else recall

    def probability(self, theta: Theta, history: History) -> Array:
        """The same on each trial, from parameters on the fitting scale."""
        return self.recall_from(self.values(theta, history))

    def respond(
        self, values: Sequence[Array], uniform: Array, rng: np.random.Generator
    ) -> dict[str, Array]:
        """Simulated `correct`, and any `rt_s`, from `values` and a `uniform` draw for each trial.

        A trial that reaches the deadline fails.
        """
        correct = uniform < self.link.recall(values[0])
        if not self.timing:
            return {"correct": correct}
        rt = self.timing.draw(values, rng)
        return {"correct": correct & (rt < self.timing.deadline), "rt_s": rt}

    def predict(
        self, params: Params, times: Sequence[float], outcomes: Sequence[float] | None = None
    ) -> Array:
        """The recall probability at each exposure after the first.

        `outcomes`, one for each of those, matter to a model that counts successes; by default all succeed.
        """
        return self.curve(params, times, None, outcomes)

    def curve(
        self,
        params: Params,
        times: Sequence[float],
        at: Any,
        outcomes: Sequence[float] | None = None,
    ) -> Array:
        """Recall at the moments `at`, given exposures at `times`; NaN until the first has passed."""
        shown = np.asarray(times, float)
        require(
            shown.ndim == 1
            and len(shown)
            and np.isfinite(shown).all()
            and (np.diff(shown) >= 0).all(),
            "times must be a list of seconds, from earliest to latest.",
        )
        results = np.ones(len(shown) - 1) if outcomes is None else np.asarray(outcomes, float)
        require(
            results.shape == (len(shown) - 1,),
            "Give one outcome for each exposure after the first.",
        )
        probes = np.asarray([] if at is None else at, float).ravel()
        # Probes come first, so that one at the moment of an exposure sees the memory before it.
        time = np.concatenate([probes, shown])
        outcome = np.concatenate([np.full(len(probes) + 1, np.nan), results])
        order = np.argsort(time, kind="stable")
        traces = Traces.of_one_item(time[order], outcome[order], order >= len(probes))
        rows = np.flatnonzero(traces.depth > 0)
        recall = np.full(len(time), np.nan)
        theta = self.to_fitting(params)
        if len(rows):
            recall[order[rows]] = self.probability(theta, traces.history(rows))
        return recall[1:] if at is None else recall[: len(probes)]
