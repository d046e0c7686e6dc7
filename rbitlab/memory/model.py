"""A memory model: one SymPy expression, from which everything else is derived."""

import reprlib
from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property, lru_cache
from math import inf
from typing import Any

import numpy as np
import sympy as sp

from rbitlab.aliases import Array, Params, Theta
from rbitlab.errors import require
from rbitlab.memory import symbols
from rbitlab.memory.checks import as_numbers, is_number, require_flags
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
    """A memory model, declared by its recall probability.

    Parameters
    ----------
    name : str
    recall : sympy.Expr
        `survival(hazard)` or `logistic(predictor)`, in Params and `rbitlab.memory.symbols`.
    meaning : str
        A few words, for labels.
    rt : sympy.Expr, optional
        The mean response time in seconds. Its own parameters appear only in `with_rt()`.

    Attributes
    ----------
    params : tuple of Param
        In the order in which they were made.
    names : list of str
        Their names.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab.memory.symbols import dt, survival
    >>> half_life = rb.Param("half_life", 60, (0, float("inf")))
    >>> model = rb.Model("Halving", survival(0.693 * dt / half_life))
    >>> model.predict(model.defaults, [0, 60, 180]).round(2)
    array([0.5 , 0.25])
    """

    def __init__(
        self, name: str, recall: sp.Expr, meaning: str = "", rt: sp.Expr | None = None
    ) -> None:
        require(isinstance(name, str), 'Give a model its name first: rb.Model("Mine", recall).')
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

        Parameters
        ----------
        family : {"gamma", "lognormal", "weibull"}
            The distribution of a time about its mean.
        deadline : float, optional
            Seconds after which a trial ends as a failure.
        failures : bool
            Whether wrong answers' times count, as in Collins et al. By default they do not, as
            giving up is not retrieval.
        accuracy : bool
            If false, the times are fitted alone.

        Returns
        -------
        Model
            With the parameters of the mean time, and one for its scatter.

        Examples
        --------
        >>> import rbitlab as rb
        >>> rb.PA.with_rt(deadline=6)
        P&A(a, c, s, tau, F, K)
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
            deadline is None or (is_number(deadline) and deadline > 0),
            "deadline must be a positive number of seconds, or None.",
        )
        require_flags(failures=failures, accuracy=accuracy)
        timed = copy(self.base)
        timed.timing = Timing(FAMILIES[family], deadline or inf, bool(failures), bool(accuracy))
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
        """The place of the parameter with this `name`."""
        require(
            isinstance(name, str) and name in self.names,
            f"{self.name} has no parameter {name!r}. Use {', '.join(self.names)}.",
        )
        return self.names.index(name)

    @property
    def defaults(self) -> dict[str, float]:
        """Each parameter's default, by name."""
        return {param.name: param.default for param in self.params}

    @property
    def varying(self) -> list[str]:
        """The parameters that differ between people and conditions: those marked, or the first."""
        return [param.name for param in self.params if param.varies] or self.names[:1]

    @cached_property
    def uses_outcomes(self) -> bool:
        """Whether earlier successes and failures change the predictions."""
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

    def require_accuracy_alone(self) -> None:
        """Refuse a model with response times, for a method that would ignore them."""
        require(
            not self.has_times,
            "This works on accuracy alone. Give it the model itself, without .with_rt().",
        )

    @property
    def formula(self) -> Formula:
        """The predictor, for methods that leave response times out."""
        self.require_accuracy_alone()
        return self.joint

    @property
    def latex(self) -> str:
        """The recall probability as an equation."""
        shown = self.recall.written_out() if isinstance(self.recall, survival) else self.recall
        if np.ndim(self.chance) == 0 and self.chance:
            shown = sp.Float(self.chance, 3) + sp.Float(1 - self.chance, 3) * shown
        return "p = " + sp.latex(shown, symbol_names=symbols.LATEX_NAMES, ln_notation=True)

    def to_fitting(self, params: Params) -> list[Any]:
        """Parameters by name on the natural scale, as a list on the fitting scale."""
        require(
            hasattr(params, "keys"),  # a dict, or a row of a table
            f"Give {self.name}'s parameters by name, such as {self.defaults}.",
        )
        params = dict(params)
        for name in params:
            self.index(name)
        missing = [name for name in self.names if name not in params]
        require(
            not missing,
            f"{self.name} also needs a value for {', '.join(missing)}: {self.defaults}, say.",
        )
        return [param.to_fitting(param.checked(params[param.name])) for param in self.params]

    def one_point(self, params: Params) -> Array:
        """As `to_fitting`, where each parameter must be a single number."""
        theta = self.to_fitting(params)
        require(
            not any(np.ndim(x) for x in theta),
            f"Give one number for each parameter, such as {self.defaults}.",
        )
        return np.array(theta)

    def spread_of(self, spread: Mapping[str, float] | None, name: str = "spread") -> Array:
        """Standard deviations by parameter name, as one for each parameter: 0 where none is given.

        `name` is the argument that an error should blame.
        """
        require(
            spread is None or isinstance(spread, Mapping),
            f"Give {name} as standard deviations by parameter, such as "
            f"{{{self.varying[0]!r}: 0.3}}, not {spread!r}.",
        )
        sds = np.zeros(len(self.params))
        for param, sd in (spread or {}).items():
            require(
                is_number(sd) and 0 <= sd < inf,
                f"The {name} of {param} is a standard deviation: give 0 or more.",
            )
            sds[self.index(param)] = sd
        return sds

    def same_as(self, other: "Model") -> bool:
        """Whether both have one declaration and the same parameters, whatever their chance."""
        return self.recall == other.recall and self.params == other.params

    def to_natural(self, theta: Theta) -> dict[str, Any]:
        """A list on the fitting scale, as parameters by name on the natural scale."""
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
        """The recall probability of one item at each exposure after the first.

        Parameters
        ----------
        params : dict
            Each parameter by name, on its natural scale.
        times : list of float
            The exposures, in seconds, from earliest to latest.
        outcomes : list of 0 or 1, optional
            One for each exposure after the first, for a model that counts them. By default, all 1.

        Returns
        -------
        array

        Examples
        --------
        >>> import rbitlab as rb
        >>> rb.EF.predict({"alpha": 0.01, "beta": 0.5}, [0, 100, 200]).round(2)
        array([0.37, 0.61])
        """
        return self.curve(params, times, None, outcomes)

    def curve(
        self,
        params: Params,
        times: Sequence[float],
        at: Any,
        outcomes: Sequence[float] | None = None,
    ) -> Array:
        """The recall probability of one item at any moments.

        Parameters
        ----------
        params, times, outcomes
            As for `predict`.
        at : list of float
            The moments, in seconds. Asking does not count as an exposure.

        Returns
        -------
        array
            NaN until the first exposure has passed.

        Examples
        --------
        >>> import rbitlab as rb
        >>> rb.EF.curve({"alpha": 0.01, "beta": 0.5}, [0, 100], at=[50, 150]).round(2)
        array([0.61, 0.78])
        """
        message = "times must be a list of seconds, from earliest to latest."
        shown = as_numbers(times, message)
        require(shown.ndim == 1 and len(shown) and np.isfinite(shown).all(), message)
        require((np.diff(shown) >= 0).all(), message)
        message = "Give one outcome for each exposure after the first: 1 or 0."
        results = np.ones(len(shown) - 1) if outcomes is None else as_numbers(outcomes, message)
        require(results.shape == (len(shown) - 1,), message)
        probes = as_numbers([] if at is None else at, "at must be a list of seconds.").ravel()
        # Probes come first, so that one at the moment of an exposure sees the memory before it.
        time = np.concatenate([probes, shown])
        outcome = np.concatenate([np.full(len(probes) + 1, np.nan), results])
        order = np.argsort(time, kind="stable")
        traces = Traces.of_one_item(time[order], outcome[order], order >= len(probes))
        rows = np.flatnonzero(traces.depth > 0)
        recall = np.full(len(time), np.nan)
        theta = list(self.one_point(params))
        if len(rows):
            recall[order[rows]] = self.probability(theta, traces.history(rows))
        return recall[1:] if at is None else recall[: len(probes)]


def checked_model(model: Any, chance: float = 0.0) -> Model:
    """The `model` argument of a public function, with its `chance` argument applied."""
    require(
        isinstance(model, Model),
        f"Give a model first, such as rb.EF or one from rb.Model, not {reprlib.repr(model)}.",
    )
    require(
        is_number(chance),
        f"Give chance as one number here, such as 0.25 for four choices, not {chance!r}.",
    )
    return model.with_chance(chance) if chance else model
