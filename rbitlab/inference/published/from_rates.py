"""A posterior from what a paper prints: its schedule, and the recall rate of each test block."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from rbitlab.aliases import Array, Progress, Rng
from rbitlab.errors import require
from rbitlab.inference.published.abc import FULL, QUICK, abc_smc, distances
from rbitlab.inference.published.replicas import MOST_PEOPLE, Replicas
from rbitlab.inference.results import Problem
from rbitlab.memory.checks import (
    as_numbers,
    generator,
    require_count,
    require_flags,
    require_progress,
)
from rbitlab.memory.model import Model, checked_model
from rbitlab.memory.param import Param, Scale
from rbitlab.memory.priors import Normal, Prior, Priors, hdi
from rbitlab.study.schedule import Schedule
from rbitlab.text import Printable

_DRAWS = 4000
# Rates are implausible if a smaller share of the posterior's own replicas lies further out.
_IMPLAUSIBLE = 0.002


class _HalfNormal(Normal):
    """The prior of an unknown SD between participants."""

    def theta(self, z: Array, param: Param) -> Array:
        return -self.sd * ndtri(ndtr(-z.clip(-30, 30)) / 2)


@dataclass(frozen=True, eq=False, repr=False)
class RatesPosterior(Printable):
    """What `fit_rates` returns.

    `theta` holds draws [parameter, draw] on the fitting scale, and `spreads` those of the unknown
    SDs. `replicated` is [study, block]: the rates of studies simulated from the accepted particles.
    `open_ends` names the ends ("low", "high") of each parameter's interval that only the prior
    would set, because every rate is at the ceiling or the floor.
    """

    model: Model
    rates: Array
    theta: Array
    spreads: dict[str, Array]
    replicated: Array
    effective_draws: float
    problems: tuple[Problem, ...]
    open_ends: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def x(self) -> Array:
        """The posterior means, on the fitting scale."""
        return self.theta.mean(1)

    @property
    def x_covariance(self) -> Array:
        """The posterior covariance, on the fitting scale."""
        return np.atleast_2d(np.cov(self.theta))

    @property
    def params(self) -> dict[str, float]:
        """Posterior medians on the natural scale. They are the median participant's."""
        return {
            p.name: float(p.to_natural(np.median(x)))
            for p, x in zip(self.model.params, self.theta, strict=True)
        }

    def draws(self, scale: Scale = "natural") -> pd.DataFrame:
        """Draws from the posterior.

        Parameters
        ----------
        scale : {"natural", "display", "fitting"}

        Returns
        -------
        DataFrame
            A column for each parameter.

        Examples
        --------
        >>> import rbitlab as rb
        >>> schedule = rb.Schedule.blocks(20, 5, [0, 0])
        >>> fitted = rb.fit_rates(rb.EF, [0.37, 0.61], schedule, 24, spread={}, rng=1)
        >>> fitted.draws().shape
        (4000, 2)
        """
        return pd.DataFrame(
            {
                p.name: p.rescale(x, scale)[0]
                for p, x in zip(self.model.params, self.theta, strict=True)
            }
        )

    def summary(self, level: float = 0.95, scale: Scale = "natural") -> pd.DataFrame:
        """Medians, and intervals that are of highest density on the fitting scale.

        Parameters
        ----------
        level : float
            The share of the posterior that an interval holds.
        scale : {"natural", "display", "fitting"}

        Returns
        -------
        DataFrame
            An interval runs to the end of the parameter's range at each of its `open_ends`.

        Examples
        --------
        >>> import rbitlab as rb
        >>> schedule = rb.Schedule.blocks(20, 5, [0, 0])
        >>> fitted = rb.fit_rates(rb.EF, [0.37, 0.61], schedule, 24, spread={}, rng=1)
        >>> list(fitted.summary())
        ['estimate', 'low', 'high']
        """
        points = np.column_stack([np.median(self.theta, 1), hdi(self.theta, level)])
        for name, ends in self.open_ends.items():
            place = self.model.index(name)
            low, high = np.quantile(self.theta[place], [1 - level, level])
            points[place, 1] = -np.inf if "low" in ends else low
            points[place, 2] = np.inf if "high" in ends else high
        with np.errstate(invalid="ignore"):  # the slopes at infinity are not used
            rows = [p.rescale(x, scale)[0] for p, x in zip(self.model.params, points, strict=True)]
        index = pd.Index(self.model.names, name="parameter")
        return pd.DataFrame(
            [[x, *sorted(ends)] for x, *ends in rows], index, ["estimate", "low", "high"]
        )

    def headline(self) -> str:
        return (
            f"{self.model.name} fitted to the recall rates of {len(self.rates)} test blocks; "
            f"{self.effective_draws:,.0f} effective draws."
        )

    def notes(self) -> list[str]:
        template = "SD of {} between participants, on the fitting scale: {:.3f} ({:.3f} to {:.3f})."
        spreads = [
            template.format(name, np.median(sd), *hdi(sd)) for name, sd in self.spreads.items()
        ]
        return [*spreads, *self.problems]


def _proportions(name: str, values: Any, count: int) -> Array:
    message = f"Give the {name} as proportions in a list, such as [0.45, 0.72]."
    numbers = np.atleast_1d(as_numbers(values, message))
    require(
        numbers.shape == (count,),
        f"The schedule has {count} test blocks, so give {count} {name} in order, "
        f"not {numbers.size}.",
    )
    require(
        np.all((numbers >= 0) & (numbers <= 100)),
        f"The {name} must lie between 0 and 1, with none missing.",
    )
    require(
        numbers.max() <= 1,
        f"These {name} look like percentages. Give proportions, such as 0.62 for 62%.",
    )
    return numbers


def _uninformed(model: Model, z: Array) -> list[Problem]:
    """Each prior has an SD of 1 in `z`."""
    message = (
        "{} rests mostly on its prior: these rates say little about it. "
        "It takes more tests, at other delays."
    )
    return [
        Problem(message.format(name), "not identified", name)
        for name, sd in zip(model.names, z.std(0), strict=False)
        if sd > 0.6
    ]


def _open_ends(model: Model, z: Array) -> dict[str, tuple[str, ...]]:
    """For rates that are all at one extreme, from draws `z` whose priors are standard normal.

    The parameter that moved furthest could move further still, and then the others have no effect.
    """
    moved = z.mean(0)[: len(model.params)]
    furthest = np.abs(moved).argmax()
    ends: dict[str, tuple[str, ...]] = dict.fromkeys(model.names, ("low", "high"))
    ends[model.names[furthest]] = ("low",) if moved[furthest] < 0 else ("high",)
    return ends


def _unbounded(open_ends: Mapping[str, tuple[str, ...]], extreme: str) -> list[Problem]:
    problems = []
    for name, ends in open_ends.items():
        if len(ends) == 1:
            message = (
                f"Every rate is at the {extreme}, so they bound {name} on one side only, and even "
                "that limit leans on the priors. It takes a test that some pass and some fail."
            )
            problems.append(Problem(message, "one-sided", name))
        else:
            problems.append(
                Problem(f"These rates do not determine {name}.", "not identified", name)
            )
    return problems


def _decimals_shown(rates: Array) -> int:
    """As few as the rates show, but at least two."""
    return next((n for n in range(2, 9) if np.allclose(rates, rates.round(n), 0, 1e-12)), 9)


def _is_implausible(offsets: Array) -> bool:
    """Whether the observed summary, at offset zero, lies further out than nearly all replicas."""
    miss = offsets.mean(0)
    further = distances(offsets - miss, offsets) >= distances(miss[None], offsets)
    return bool(further.mean() < _IMPLAUSIBLE)


def fit_rates(
    model: Model,
    rates: Sequence[float],
    schedule: Schedule,
    participants: int,
    spread: Mapping[str, float] | None = None,
    rng: Rng = None,
    *,
    sds: Sequence[float] | None = None,
    decimals: int | None = None,
    priors: Mapping[str, Prior] | None = None,
    chance: float = 0.0,
    quick: bool = False,
    progress: Progress = None,
) -> RatesPosterior:
    """Infer a model's parameters from each test block's mean recall (Gori et al., Section 6.2).

    Parameters
    ----------
    model : Model
    rates : list of float
        The share of correct answers in each test block, in order, right guesses included.
    schedule : Schedule
    participants : int
    spread : dict, optional
        The SD between participants by parameter, on its fitting scale. By default it is unknown.
        Give `{}` if all are alike.
    rng : int or numpy.random.Generator, optional
        A seed or a generator.
    sds : list of float, optional
        Each block's SD of participants' rates, which tell about an unknown spread.
    decimals : int, optional
        What the rates were rounded to. By default, as few as they show, and at least two.
    priors : dict, optional
        Priors from `rbitlab.memory.priors` by parameter, in place of the declared ones.
    chance : float
        The probability of a right guess: 0.25 for four choices.
    quick : bool
        Give a rough answer, from about a fifth of the simulations.
    progress : callable, optional
        Called with the share of the work that is done. It cancels the work by raising.

    Returns
    -------
    RatesPosterior
        With `params`, `summary()`, `draws()` and `problems`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> schedule = rb.Schedule.blocks(20, 5, [0, 0])
    >>> fitted = rb.fit_rates(rb.EF, [0.37, 0.61], schedule, 24, spread={}, rng=1)
    >>> round(fitted.params["alpha"], 2)
    0.01
    """
    require(
        isinstance(model, Model) and isinstance(schedule, Schedule),
        "Give a model, the rates, then a Schedule: rb.fit_rates(rb.EF, [0.4, 0.7], schedule, 24).",
    )
    require_count("participants", participants, 1 if sds is None else 2)
    require_progress(progress)
    require_flags(quick=quick)
    model = checked_model(model, chance)
    rng = generator(rng)
    count = len(model.params)
    known = model.spread_of(spread)
    # The parameters whose SD between participants is to be inferred too.
    unknown = [model[name] for name in model.varying] if spread is None and participants > 1 else []
    declared = Priors.of(model.params, priors)
    prior = Priors(
        [*model.params, *unknown], [*declared.each, *(_HalfNormal(0, p.width / 8) for p in unknown)]
    )
    # Where all participants are alike, one simulated person stands for them.
    people = participants if unknown or known.any() or sds is not None else 1
    if sds is None:  # printed SDs include each person's own luck, so they need everyone
        people = min(people, MOST_PEOPLE)
    replicas = Replicas(model, schedule, people)
    observed = _proportions("rates", rates, len(replicas.blocks))
    if decimals is None:
        decimals = _decimals_shown(observed)
    require_count("decimals", decimals, most=15)
    edge = np.maximum(0.3 / (participants * replicas.sizes), 0.25 * 10.0**-decimals)
    link = model.with_chance(0).link  # a rate can fall under the chance, where no inverse exists

    def summarize(mean: Array, sd: Array) -> Array:
        """On the link's scale, where rates are nearly linear in the parameters."""
        linked = link.inverse(mean.round(decimals).clip(edge, 1 - edge))
        return linked if sds is None else np.hstack([linked, np.log(sd + 0.02)])

    printed_sds = (
        np.zeros_like(observed) if sds is None else _proportions("SDs", sds, len(observed))
    )
    target = summarize(observed[None], printed_sds[None])

    def replicate(z: Array) -> tuple[Array, Array]:
        """For each particle, a study's rates and how far its summary is from the paper's."""
        theta = np.array(prior.theta(z.T))
        sd = np.tile(known[:, None], len(z))
        sd[[model.index(p.name) for p in unknown]] = theta[count:]
        mean, scatter = replicas.rates(theta[:count], sd, participants, rng)
        return mean, summarize(mean, scatter) - target

    report = progress or (lambda share: None)
    effort, problems = QUICK if quick else FULL, []
    particles = abc_smc(lambda z: replicate(z)[1], prior, rng, report, effort)
    likely = rng.choice(particles.nearest, effort.simulations, p=particles.weights)
    replicated, offsets = replicate(likely)
    if _is_implausible(offsets):
        # No parameters give these rates. Treating the miss as noise widens the posterior to match.
        miss = offsets.mean(0)
        slack = np.sqrt(miss @ miss / max(len(miss) - count, 1))
        particles = abc_smc(
            lambda z: rng.normal(replicate(z)[1], slack), prior, rng, report, effort
        )
        message = (
            f"{model.name} cannot produce these rates on this schedule, so the intervals are "
            "widened by its miss, and its parameters mean little. Check the schedule, or try "
            "another model."
        )
        problems.append(Problem(message, "poor fit"))
    z = rng.choice(particles.adjusted, _DRAWS, p=particles.weights)
    theta = np.array(prior.theta(z.T))
    spreads = {param.name: sd for param, sd in zip(unknown, theta[count:], strict=True)}
    effective = 1 / (particles.weights**2).sum()
    open_ends = {}
    if observed.min() == 1 or observed.max() <= chance:
        open_ends = _open_ends(model, z)
        problems += _unbounded(open_ends, "ceiling" if observed.min() == 1 else "floor")
    else:
        problems += _uninformed(model, z)
    return RatesPosterior(
        model, observed, theta[:count], spreads, replicated, effective, tuple(problems), open_ends
    )
