"""The boundary between SymPy and NumPy: expressions in, values and their derivatives out.

A *jet* is a list: the value, the first derivatives by each parameter on its fitting scale, and
then (at order 2) the second derivatives of the upper triangle, row by row. Entries are not
broadcast, so a constant stays a number.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import combinations_with_replacement
from math import prod
from typing import Any

import numpy as np
import sympy as sp

from rbitlab.aliases import Array, Theta
from rbitlab.memory.history import History
from rbitlab.memory.param import Param
from rbitlab.memory.symbols import Past, then

Jet = list[Any]
# A sum that feeds on itself can overflow at sub-second gaps. Recall is 1 long before this.
_CEILING = 1e12
_LARGE_BLOCK = 4_000_000  # doubles: just under the 32 MiB up to which glibc adapts


def orders(indices: Sequence[int], order: int) -> list[tuple[int, ...]]:
    """Which parameters each entry of a jet is differentiated by."""
    return [by for n in range(order + 1) for by in combinations_with_replacement(indices, n)]


def reuse_memory() -> None:
    """Have the allocator keep freed arrays for reuse, which halves the time of a batched job.

    glibc asks the system afresh for every block above a threshold, and raises that threshold to
    the size of the largest such block that was freed. So allocate a large one, and drop it.
    """
    np.empty(_LARGE_BLOCK)


def compiled(arguments: Any, expressions: list[sp.Expr]) -> Callable[..., list[Any]]:
    """A NumPy function of the `arguments`, which computes shared subexpressions once."""
    # Only these functions pay for importing SciPy.
    special = any(e.has(sp.gamma, sp.loggamma, sp.polygamma, sp.erf, sp.erfc) for e in expressions)
    modules = ["scipy", "numpy"] if special else [{"reduce": reduce}, np]
    return sp.lambdify(arguments, expressions, modules, cse=True, docstring_limit=0)


class _Program:
    """Expressions in parameters `x`, data, and `inner` quantities that depend on some of `x`.

    What does not depend on the parameters is split off, to be computed once for a set of trials.
    """

    def __init__(
        self,
        expressions: Sequence[sp.Expr],
        x: dict[int, sp.Symbol],
        inner: dict[sp.Symbol, list[int]],
    ) -> None:
        self.x = x
        self.inner = inner
        self._moving = (*x.values(), *inner)
        self._constants: dict[sp.Expr, sp.Symbol] = {}
        self.expressions = [self._hoist(expression) for expression in expressions]
        self.data = sorted(
            {s for constant in self._constants for s in constant.free_symbols}, key=str
        )
        self.prepare = compiled(self.data, list(self._constants))
        # A symbol for each inner quantity, and for each of its derivatives.
        self._slots = {
            (u, by): sp.Symbol(f"{u}_{'_'.join(map(str, by))}") if by else u
            for u, indices in inner.items()
            for by in orders(indices, 2)
        }
        self._compiled: dict[int, Callable[..., list[Any]]] = {}

    def _hoist(self, e: sp.Expr) -> sp.Expr:
        """`e`, with each largest part that is free of the parameters replaced by a symbol."""
        if not e.has(*self._moving) and isinstance(e, sp.Expr):
            if e.is_number:
                return e
            return self._constants.setdefault(e, sp.Symbol(f"c{len(self._constants)}", real=True))
        if e.is_Pow and not e.exp.is_number:
            # As exp(power * log(base)), the log of the data is taken only once.
            may_be_zero = e.base.is_nonnegative and not e.base.is_positive
            base = sp.Max(e.base, 1e-300) if may_be_zero else e.base
            return sp.exp(self._hoist(e.exp * sp.log(base)))
        if e.is_Add or e.is_Mul:
            fixed, moving = e.as_independent(*self._moving, as_Add=e.is_Add)
            return e.func(self._hoist(fixed), *map(self._hoist, e.func.make_args(moving)))
        return e.func(*map(self._hoist, e.args)) if e.args else e

    def _derive(self, e: sp.Expr, i: int) -> sp.Expr:
        """The chain rule, through the inner quantities."""
        return e.diff(self.x[i]) + sum(
            e.diff(slot) * self._slots[u, tuple(sorted((*by, i)))]
            for (u, by), slot in self._slots.items()
            if i in self.inner[u] and e.has(slot)
        )

    def symbolic(self, order: int) -> list[sp.Expr]:
        """The entries of every expression's jet, one jet after the other."""
        entries: list[sp.Expr] = []
        for expression in self.expressions:
            jet: dict[tuple[int, ...], sp.Expr] = {}
            for by in orders(list(self.x), order):
                if by:
                    derivative = self._derive(jet[by[:-1]], by[-1])
                    jet[by] = derivative.replace(sp.DiracDelta, lambda *_: 0)  # kinks of Max
                else:
                    jet[by] = expression
            entries += jet.values()
        return entries

    def __call__(
        self, order: int, x: Theta, inner: Sequence[Any], constants: Sequence[Any]
    ) -> list[Any]:
        if order not in self._compiled:
            slots = [slot for (_, by), slot in self._slots.items() if len(by) <= order]
            arguments = [*self.x.values(), *slots, *self._constants.values()]
            self._compiled[order] = compiled(arguments, self.symbolic(order))
        return self._compiled[order](*x, *inner, *constants)


class _Sum:
    """One `Past`, bound to trials.

    It walks up the levels, so that `then` is known when it is needed. The sums are kept in that
    order, which makes each level a slice and saves scattering its results.
    """

    def __init__(self, term: _Program, history: History) -> None:
        self.term = term
        self.shape = history.shape
        rows = history.rows.ravel()
        recursive = bool(term.inner)
        needed, trial = history.ancestry() if recursive else (rows, np.arange(len(rows)))
        by_depth = np.argsort(history.traces.depth[needed], kind="stable")
        place = np.empty_like(by_depth)
        place[by_depth] = np.arange(len(by_depth))

        self.trial = trial[by_depth]  # whose parameters each sum takes
        self.levels = history.levels(needed[by_depth])
        self.constants = [
            term.prepare(*(history.exposure_feature(symbol.name, level) for symbol in term.data))
            for level in self.levels
        ]
        # Where the sums stand that `then` reads, and those of the trials themselves.
        self.pasts = [
            place[np.searchsorted(needed, level.past)] if recursive else None
            for level in self.levels
        ]
        self.wanted = place[np.searchsorted(needed, rows)] if recursive else place

    def _by_sum(self, value: Any) -> Array:
        """A parameter as [..., 1, sum], or as [..., 1, 1] where all trials share it."""
        value = np.asarray(value)
        batch = value.shape[: -len(self.shape)]
        if value.size == prod(batch):
            return value.reshape(*batch, 1, 1)
        by_trial = np.broadcast_to(value, batch + self.shape).reshape(*batch, 1, -1)
        return by_trial.take(self.trial, -1)

    def __call__(self, theta: Theta, order: int) -> Array:
        """[entry of the jet, ..., trial]"""
        x = [self._by_sum(theta[i]) for i in self.term.x]
        batch = np.broadcast_shapes(*(value.shape[:-2] for value in x))
        sums = np.zeros((len(orders(list(self.term.x), order)), *batch, len(self.trial)))
        for level, constants, past in zip(self.levels, self.constants, self.pasts, strict=True):
            own = [value if value.shape[-1] == 1 else value[..., level.places] for value in x]
            earlier = () if past is None else list(sums.take(past, -1))
            totals = sums[..., level.places]
            for total, term in zip(totals, self.term(order, own, earlier, constants), strict=True):
                differs_by_exposure = np.shape(term)[-2:-1] == level.past.shape[:1]
                if not differs_by_exposure:
                    term = term + np.zeros(level.past.shape)
                total[...] = term.sum(-2)
            if past is not None and not totals[0].max() < _CEILING:
                overflowed = ~(totals[0] < _CEILING)
                totals[:, overflowed] = 0
                totals[0, overflowed] = _CEILING
        return sums.take(self.wanted, -1).reshape(*sums.shape[:-1], *self.shape)

    @cached_property
    def _columns(self) -> list[list[Array]]:
        return [[_column(constant) for constant in constants] for constants in self.constants]

    def at_draws(self, theta: Array) -> Array:
        """[trial, draw], from parameters [parameter, draw] that all trials share."""
        x = [theta[i] for i in self.term.x]
        sums = np.zeros((len(self.trial), theta.shape[1]), theta.dtype)
        for level, constants, past in zip(self.levels, self._columns, self.pasts, strict=True):
            (terms,) = self.term(0, x, () if past is None else [sums[past]], constants)
            total = terms.sum(0) if terms.ndim == 3 else len(level.past) * terms
            sums[level.places] = total if past is None else np.fmin(total, _CEILING)
        return sums[self.wanted]


def _column(values: Array) -> Array:
    return np.asarray(values, np.float32)[..., None]


class Formula:
    """Expressions in `params`, compiled on first use."""

    def __init__(self, expressions: Sequence[sp.Expr], params: Sequence[Param]) -> None:
        self._declaration = (expressions, params)
        x = {i: sp.Symbol(f"x{i}", real=True) for i in range(len(params))}
        rescaled = {param: param.in_terms_of(x[i]) for i, param in enumerate(params)}
        pasts = sorted({past for e in expressions for past in e.atoms(Past)}, key=str)
        names = {past: sp.Symbol(f"S{n}", positive=True) for n, past in enumerate(pasts)}
        self.terms: dict[sp.Symbol, _Program] = {}
        for past, name in names.items():
            used = {i: x[i] for i, param in enumerate(params) if past.has(param)}
            inner = {then: list(used)} if past.has(then) else {}
            self.terms[name] = _Program([past.args[0].xreplace(rescaled)], used, inner)
        outer = [sp.expand_log(e.xreplace(names).xreplace(rescaled)) for e in expressions]
        self.outer = _Program(
            outer, x, {name: list(term.x) for name, term in self.terms.items() if term.x}
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Formula, self._declaration  # compiled code cannot be pickled

    @cached_property
    def linear(self) -> bool:
        """Whether the first derivatives are free of the parameters, and so are computed once."""
        x = list(self.outer.x.values())
        return not self.outer.inner and not any(
            e.diff(v).has(*x) for e in self.outer.expressions for v in x
        )

    def _constants(self, history: History) -> list[Array]:
        with np.errstate(all="ignore"):
            data = [
                _Sum(self.terms[s], history)((), 0)[0]
                if s in self.terms
                else history.feature(s.name)
                for s in self.outer.data
            ]
            return self.outer.prepare(*data)

    def bind_draws(
        self, history: History, parts: Iterable[Array]
    ) -> Iterator[Callable[[Array], list[Any]]]:
        """For each part of the trials, a function from [parameter, draw] to values [trial, draw].

        With draws along the last axis, NumPy's inner loops are long. It keeps the draws' precision.
        """
        constants = [_column(constant) for constant in self._constants(history)]

        def bound(part: Array) -> Callable[[Array], list[Any]]:
            own = [constant[part] for constant in constants]
            moving = [_Sum(self.terms[name], history.take(part)) for name in self.outer.inner]
            return lambda theta: self.outer(
                0, list(theta), [total.at_draws(theta) for total in moving], own
            )

        return map(bound, parts)

    def bind(self, history: History) -> Callable[[Theta, int], list[Jet]]:
        """A function from parameters and an order to one jet for each expression.

        Each parameter is an array, on its fitting scale, that broadcasts against `history.shape`.
        Leading axes are a batch. Overflow gives a non-finite value, for the caller to back off.
        """
        outer = self.outer
        constants = self._constants(history)
        moving = [_Sum(self.terms[name], history) for name in outer.inner]

        def evaluate(theta: Theta, order: int) -> list[Jet]:
            with np.errstate(all="ignore"):
                sums = [entry for total in moving for entry in total(theta, order)]
                entries = outer(order, theta, sums, constants)
            size = len(entries) // len(outer.expressions)
            return [entries[start : start + size] for start in range(0, len(entries), size)]

        return evaluate
