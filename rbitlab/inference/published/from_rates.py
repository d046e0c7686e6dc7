"""A posterior from what a paper prints: its schedule, and the recall rate of each test block."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from rbitlab.aliases import Array, Progress, Rng
from rbitlab.errors import InputError, require
from rbitlab.inference.published.abc import ROUND, abc_smc, distances
from rbitlab.inference.published.replicas import Replicas
from rbitlab.inference.results import Problem
from rbitlab.memory.model import Model
from rbitlab.memory.param import Param, Scale
from rbitlab.memory.priors import Normal, Prior, Priors, hdi
from rbitlab.study.schedule import Schedule, require_count
from rbitlab.study.simulation import draw_people
from rbitlab.text import Printable

_DRAWS = 4000
_IMPLAUSIBLE = (
    0.002  # the share of the posterior's own replicas that may be further out than the paper
)


class _HalfNormal(Normal):
    def theta(self, z: Array, param: Param) -> Array:
        return -self.sd * ndtri(ndtr(-z.clip(-30, 30)) / 2)


@dataclass(frozen=True, eq=False, repr=False)
class RatesPosterior(Printable):
    """`theta` holds draws [parameter, draw] on the fitting scale, and `spreads` those of the unknown SDs.

    `replicated` is [study, block]: the rates of studies simulated from the accepted particles.
    """

    model: Model
    rates: Array
    theta: Array
    spreads: dict[str, Array]
    replicated: Array
    effective_draws: float
    problems: tuple[Problem, ...]

    @property
    def x(self) -> Array:
        return self.theta.mean(1)

    @property
    def x_covariance(self) -> Array:
        return np.atleast_2d(np.cov(self.theta))

    @property
    def params(self) -> dict[str, float]:
        """Posterior medians, on the natural scale. Where people differ, of the median participant."""
        return {
            p.name: float(p.to_natural(np.median(x)))
            for p, x in zip(self.model.params, self.theta, strict=True)
        }

    def draws(self, scale: Scale = "natural") -> pd.DataFrame:
        return pd.DataFrame(
            {
                p.name: p.rescale(x, scale)[0]
                for p, x in zip(self.model.params, self.theta, strict=True)
            }
        )

    def summary(self, level: float = 0.95, scale: Scale = "natural") -> pd.DataFrame:
        """Medians, and intervals of highest density on the fitting scale."""
        points = np.column_stack([np.median(self.theta, 1), hdi(self.theta, level)])
        rows = [p.rescale(x, scale)[0] for p, x in zip(self.model.params, points, strict=True)]
        index = pd.Index(self.model.names, name="parameter")
        return pd.DataFrame(
            [[x, *sorted(ends)] for x, *ends in rows], index, ["estimate", "low", "high"]
        )

    def headline(self) -> str:
        draws = f"{self.effective_draws:,.0f} effective draws"
        return f"{self.model.name} fitted to the recall rates of {len(self.rates)} test blocks; {draws}."

    def notes(self) -> list[str]:
        template = "SD of {} between participants, on the fitting scale: {:.3f} ({:.3f} to {:.3f})."
        spreads = [
            template.format(name, np.median(sd), *hdi(sd)) for name, sd in self.spreads.items()
        ]
        return [*spreads, *self.problems]


def _proportions(name: str, values: Any, count: int) -> Array:
    try:
        numbers = np.atleast_1d(np.asarray(values, float))
    except (TypeError, ValueError):
        raise InputError(
            f"Give the {name} as proportions in a list, such as [0.45, 0.72]."
        ) from None
    require(
        numbers.shape == (count,),
        f"The schedule has {count} test blocks, so give {count} {name} in order, not {numbers.size}.",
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
    message = "{} rests mostly on its prior: these rates say little about it. It takes more tests, at other delays."
    return [
        Problem(message.format(name), "not identified", name)
        for name, sd in zip(model.names, z.std(0), strict=False)
        if sd > 0.6
    ]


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
    progress: Progress = None,
) -> RatesPosterior:
    """Infer a model's parameters from the mean recall of each test block (Gori et al., section 6.2).

    `spread` is the SD between participants on the fitting scale: unknown by default, `{}` if all are alike.
    `sds`, each block's SD of participants' rates, tell about an unknown one. Rates count as rounded to
    `decimals`, by default as few as they show, and at least two.
    """
    require(
        isinstance(model, Model) and isinstance(schedule, Schedule),
        "Give a model, the rates, then a Schedule: rb.fit_rates(rb.EF, [0.4, 0.7], schedule, 24).",
    )
    require_count("participants", participants, 1 if sds is None else 2)
    draw_people(model, 1, spread, rng=0)  # refuses a spread that makes no sense
    rng, count = np.random.default_rng(rng), len(model.params)
    known = np.array([(spread or {}).get(name, 0.0) for name in model.names], float)
    unknown = [model[name] for name in model.varying] if spread is None and participants > 1 else []
    declared = Priors.of(model.params, priors)
    prior = Priors(
        [*model.params, *unknown], [*declared.each, *(_HalfNormal(0, p.width / 8) for p in unknown)]
    )
    people = participants if unknown or known.any() or sds is not None else 1
    replicas = Replicas(model, schedule, people)
    observed = _proportions("rates", rates, len(replicas.blocks))
    if decimals is None:
        decimals = next(
            (n for n in range(2, 9) if np.allclose(observed, observed.round(n), 0, 1e-12)), 9
        )
    require_count("decimals", decimals, most=15)
    edge = np.maximum(0.3 / (participants * replicas.sizes), 0.25 * 10.0**-decimals)

    def summarize(mean: Array, sd: Array) -> Array:
        """On the link's scale, where rates are nearly linear in the parameters."""
        linked = model.link.inverse(mean.round(decimals).clip(edge, 1 - edge))
        return linked if sds is None else np.hstack([linked, np.log(sd + 0.02)])

    printed_sds = (
        np.zeros_like(observed) if sds is None else _proportions("SDs", sds, len(observed))
    )
    target = summarize(observed[None], printed_sds[None])

    def replicate(z: Array) -> tuple[Array, Array]:
        """For each particle, a study's rates and how far its summary is from the paper's."""
        theta, sd = np.array(prior.theta(z.T)), np.tile(known[:, None], len(z))
        sd[[model.index(p.name) for p in unknown]] = theta[count:]
        mean, scatter = replicas.rates(theta[:count], sd, participants // people, rng)
        return mean, summarize(mean, scatter) - target

    report, problems = progress or (lambda fraction: None), []
    particles = abc_smc(lambda z: replicate(z)[1], prior, rng, report)
    replicated, offsets = replicate(rng.choice(particles.nearest, ROUND, p=particles.weights))
    miss = offsets.mean(0)
    if np.mean(distances(offsets - miss, offsets) >= distances(miss[None], offsets)) < _IMPLAUSIBLE:
        # No parameters give these rates. Treating the miss as noise widens the posterior to match.
        slack = np.sqrt(miss @ miss / max(len(miss) - count, 1))
        particles = abc_smc(lambda z: rng.normal(replicate(z)[1], slack), prior, rng, report)
        message = (
            f"{model.name} cannot produce these rates on this schedule, so the intervals are widened by "
            "its miss, and its parameters mean little. Check the schedule, or try another model."
        )
        problems.append(Problem(message, "poor fit"))
    z = rng.choice(particles.adjusted, _DRAWS, p=particles.weights)
    theta = np.array(prior.theta(z.T))
    spreads = {param.name: sd for param, sd in zip(unknown, theta[count:], strict=True)}
    effective, problems = 1 / (particles.weights**2).sum(), problems + _uninformed(model, z)
    return RatesPosterior(
        model, observed, theta[:count], spreads, replicated, effective, tuple(problems)
    )
