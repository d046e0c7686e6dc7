"""The models that come with rbitlab. Times are in seconds."""

from math import inf

from sympy import E, Max, Rational, exp, log

from rbitlab.memory.checks import require_flags
from rbitlab.memory.model import Model
from rbitlab.memory.param import Param
from rbitlab.memory.priors import LogNormal, Normal, Uniform
from rbitlab.memory.symbols import (
    Past,
    age,
    dt,
    failures,
    k,
    lag,
    logistic,
    rest,
    successes,
    survival,
    then,
)

POSITIVE = (0, inf)

alpha = Param(
    "alpha",
    0.01,
    POSITIVE,
    decades=True,
    slider=(1e-5, 0.1),
    varies=True,
    meaning="forgetting rate",
)
# Below zero, repetition speeds forgetting. Real data can say so, and a bound at zero would hide it.
beta = Param(
    "beta", 0.4, (-inf, 1), slider=(0, 0.95), varies=True, meaning="gain from each repetition"
)
success_gain = Param("a", 1.0, slider=(0, 4), varies=True, meaning="gain from successes")
failure_gain = Param("b", 0.5, slider=(-1, 3), meaning="gain from failures")
gamma = Param("gamma", 0.5, slider=(0, 1.5), meaning="how sharply delay matters")

# Gori et al., Eq. 1, with k = 0 at the first attempt to recall.
EF = Model("EF", survival(alpha * (1 - beta) ** k * dt), "exponential forgetting")
Weibull = Model(
    "Weibull", survival(alpha * (1 - beta) ** k * dt**gamma), "forgetting that slows with time"
)
Practice = Model(
    "Practice",
    survival(
        alpha * (1 + successes) ** -success_gain * (1 + failures) ** -failure_gain * dt**gamma
    ),
    "successes and failures teach differently",
)


def _act_r() -> Model:
    """Gori et al., Eq. 6."""
    d = Param("d", 0.5, slider=(0, 1.5), varies=True, meaning="decay")
    s = Param("s", 0.255, POSITIVE, slider=(0.05, 1.5), meaning="noise")
    tau = Param("tau", -0.704, slider=(-5, 2), varies=True, meaning="retrieval threshold")
    activation = log(Past(age**-d))
    return Model("ACT-R", logistic((activation - tau) / s), "every exposure leaves a fading trace")


def _time_scale(median: float) -> Param:
    prior = LogNormal(median, 0.7)
    return Param(
        "F", median, POSITIVE, slider=(0.2, 30), varies=True, meaning="time scale", prior=prior
    )


def pavlik_anderson(intercept: bool = False, slow_rest: bool = False) -> Model:
    """Pavlik and Anderson's model, as in Collins et al., Eq. 7 to 10.

    The base term is left out, as tau, c and F absorb it. `rb.PA` is the form without options.

    Parameters
    ----------
    intercept : bool
        Whether to add `t0` seconds to every response time.
    slow_rest : bool
        Whether the time between sessions counts `h` times.

    Returns
    -------
    Model

    Examples
    --------
    >>> import rbitlab as rb
    >>> rb.pavlik_anderson(slow_rest=True)
    P&A + h(a, c, s, tau, h)
    """
    require_flags(intercept=intercept, slow_rest=slow_rest)
    a = Param("a", 0.177, slider=(0, 1), varies=True, meaning="least decay", prior=Uniform(0, 0.6))
    c = Param(
        "c",
        0.217,
        slider=(0, 1),
        meaning="extra decay after massed practice",
        prior=Uniform(0, 0.6),
    )
    s = Param("s", 0.255, POSITIVE, slider=(0.05, 1.5), meaning="noise", prior=Uniform(0.05, 1))
    tau = Param(
        "tau",
        -0.704,
        slider=(-5, 2),
        varies=True,
        meaning="retrieval threshold",
        prior=Normal(-0.7, 1),
    )
    h = Param("h", 0.025, POSITIVE, slider=(0.002, 1), meaning="pace of time between sessions")
    t0 = Param("t0", 0.5, POSITIVE, slider=(0.1, 5), meaning="time to read and type")
    name = "P&A"
    if intercept:
        name += " + t0"
    if slow_rest:
        name += " + h"
    effective_age = age - rest + h * rest if slow_rest else age
    activation = log(Past(effective_age ** -(a + c * then)))
    return Model(
        name,
        logistic((activation - tau) / s),
        "traces laid on a fresh memory fade faster",
        rt=_time_scale(1.5) * exp(-activation) + (t0 if intercept else 0),
    )


def _ppe() -> Model:
    """Collins et al., Eq. 1 to 6 and 12, with learning rate 0.1 and recency weight 0.6."""
    a = Param("a", 0.5, (-1, inf), slider=(-0.5, 3), meaning="prior knowledge", prior=Uniform(0, 1))
    b = Param("b", 0.04, slider=(0, 0.3), varies=True, meaning="least decay", prior=Uniform(0, 0.2))
    m = Param(
        "m",
        0.08,
        slider=(0, 0.3),
        meaning="extra decay after massed practice",
        prior=Uniform(0, 0.2),
    )
    s = Param("s", 0.1, POSITIVE, slider=(0.02, 0.5), meaning="noise", prior=Uniform(0.02, 0.2))
    tau = Param(
        "tau",
        0.7,
        slider=(0, 1.5),
        varies=True,
        meaning="retrieval threshold",
        prior=Uniform(0.4, 1.2),
    )
    F = _time_scale(6)
    f = Param(
        "f", 1.5, slider=(0, 4), meaning="how much strength speeds the answer", prior=Uniform(0, 3)
    )

    elapsed = Past(age ** Rational(2, 5)) / Past(age ** Rational(-3, 5))
    stability = Past(1 / log(lag + E)) / Max(k, 1)
    strength = (a + k + 1) ** Rational(1, 10) * elapsed ** -(b + m * stability)
    return Model(
        "PPE",
        logistic((strength - tau) / s),
        "the Predictive Performance Equation",
        rt=F * exp(-f * strength),
    )


ACTR = _act_r()
PA = pavlik_anderson()
PPE = _ppe()

# From the simplest up: where the data cannot choose, the earlier one is preferred.
CATALOG = (EF, Weibull, ACTR, Practice, PA, PPE)
