"""Fits to two public data sets, to plan on where there is no pilot.

Each is `rb.fit(model, trials, chance=0)` as a plan takes a fit, to three digits. EF is in neither,
as it predicts both worse than a constant does.
"""

from rbitlab.memory.catalog import ACTR, PA, PPE, Practice, Weibull
from rbitlab.planning.guesses import Guess, Preset

VOCABULARY = Preset(
    "the SlimStampen sample data (University of Groningen): 17 learners in one sitting",
    [
        Guess(
            Weibull,
            {"alpha": 0.167, "beta": 0.145, "gamma": 0.325},
            {"alpha": 0.337, "beta": 0.204},
            {"alpha": 0.339},
        ),
        Guess(ACTR, {"d": 0.691, "s": 1.4, "tau": -2.67}, {"d": 0.38, "tau": 0.146}, {"tau": 1.43}),
        Guess(
            Practice,
            {"alpha": 0.138, "a": 0.694, "b": -0.0213, "gamma": 0.383},
            {"alpha": 0.298, "a": 0.603},
            {"alpha": 0.277},
        ),
        Guess(
            PA,
            {"a": 0.357, "c": 0.651, "s": 0.757, "tau": -1.43},
            {"a": 0.239, "tau": 0.468},
            {"tau": 0.818},
        ),
        Guess(
            PPE,
            {"a": -0.82, "b": 0.0615, "m": 0.0934, "s": 0.0954, "tau": 0.662},
            {"b": 0.0272, "tau": 0.0727},
            {"tau": 0.105},
        ),
    ],
)

TERMS = Preset(
    "Pavlik and Eglington's LKT data: 478 learners of statistics terms over several days",
    [
        Guess(
            Weibull,
            {"alpha": 0.281, "beta": 0.0855, "gamma": 0.125},
            {"alpha": 0.258, "beta": 0.0571},
            {"alpha": 0.187},
        ),
        Guess(
            ACTR, {"d": 0.335, "s": 1.35, "tau": -1.81}, {"d": 0.101, "tau": 0.917}, {"tau": 0.794}
        ),
        Guess(
            Practice,
            {"alpha": 0.293, "a": 0.527, "b": -0.14, "gamma": 0.126},
            {"alpha": 0.211, "a": 0.154},
            {"alpha": 0.155},
        ),
        Guess(
            PA,
            {"a": 0.0142, "c": 0.454, "s": 0.198, "tau": -0.073},
            {"a": 0.00981, "tau": 0.152},
            {"tau": 0.115},
        ),
        Guess(
            PPE,
            {"a": -0.577, "b": 0.0413, "m": 0.0106, "s": 0.136, "tau": 0.742},
            {"b": 0.0136, "tau": 0.087},
            {"tau": 0.0806},
        ),
    ],
)
