"""The three-day design of Collins et al.: 17 schedules of 20 presentations, then two tests."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rbitlab.aliases import Params, Rng
from rbitlab.errors import require
from rbitlab.memory.checks import generator, require_count, require_seconds
from rbitlab.memory.model import Model
from rbitlab.study.schedule import Schedule
from rbitlab.study.simulation import simulate

DAY = 86_400
DEADLINE = 6.0
_HOURS = [0, 4, 6, 10, 12]  # sessions at 9:00, 13:00, 15:00, 19:00 and 21:00
STARTS = [day * DAY + hour * 3600 for day in (0, 1) for hour in _HOURS] + [2 * DAY]

# Their Table 1: presentations in each session.
_ONE_DAY = {
    "Level": [4, 4, 4, 4, 4],
    "Massed early": [20, 0, 0, 0, 0],
    "Massed late": [0, 0, 0, 0, 20],
    "Taper": [6, 5, 4, 3, 2],
    "Ramp": [2, 3, 4, 5, 6],
    "Short two": [0, 10, 0, 10, 0],
    "Short three": [0, 5, 10, 5, 0],
}
_BOTH_DAYS = {
    "Long ten": [2, 2, 2, 2, 2],
    "Long two": [0, 0, 10, 0, 0],
    "Long four": [0, 5, 0, 5, 0],
}
SCHEDULES = {
    **{f"{name}, day 1": [*day, *[0] * 5, 2] for name, day in _ONE_DAY.items()},
    **{f"{name}, day 2": [*[0] * 5, *day, 2] for name, day in _ONE_DAY.items()},
    **{name: [*day, *day, 2] for name, day in _BOTH_DAYS.items()},
}


def collins_design(items: int = 3, trial_time: float = 5, rng: Rng = 0) -> Schedule:
    """The 17 `SCHEDULES` as one participant's trials, shuffled within each session.

    Parameters
    ----------
    items : int
        The items on each schedule. They are numbered one schedule after the other.
    trial_time : float
        The seconds that a trial lasts.
    rng : int or numpy.random.Generator, optional
        A seed or a generator.

    Returns
    -------
    Schedule
        Each block is a session.

    Examples
    --------
    >>> collins_design().items
    51
    """
    require_count("items", items, most=100)
    require_seconds(trial_time=trial_time)
    rng = generator(rng)
    counts = np.repeat(list(SCHEDULES.values()), items, axis=0)  # [item, session]
    sessions = [rng.permutation(np.repeat(np.arange(len(counts)), column)) for column in counts.T]
    sizes = list(map(len, sessions))
    require(
        trial_time > 0 and (np.array(sizes[:-1]) * trial_time <= np.diff(STARTS)).all(),
        "Give a positive trial_time, short enough for each session to end before the next begins.",
    )
    time = np.concatenate(
        [start + trial_time * np.arange(n) for start, n in zip(STARTS, sizes, strict=True)]
    )
    block = np.repeat(np.arange(len(sizes)), sizes)
    return Schedule(np.concatenate(sessions), time, np.ones(len(time), bool), block, trial_time)


def simulate_collins(
    model: Model,
    params: Params,
    items: int = 3,
    rng: Rng = None,
    *,
    participants: int | pd.DataFrame = 1,
    spread: Mapping[str, float] | None = None,
    condition: str | None = None,
    item_spread: Mapping[str, float] | None = None,
    item_rng: Rng = None,
    chance: float = 0.0,
) -> pd.DataFrame:
    """Simulate the experiment of Collins et al.

    Parameters
    ----------
    model : Model
    params : dict
        Each parameter by name, on its natural scale.
    items : int
        The items on each of the 17 schedules.
    rng : int or numpy.random.Generator, optional
        A seed or a generator.
    participants, spread, condition, item_spread, item_rng, chance
        As for `rb.simulate`.

    Returns
    -------
    DataFrame
        A trial table with the further columns `schedule`, `day` and `presentation`, counted from 1.

    Examples
    --------
    >>> import rbitlab as rb
    >>> trials = simulate_collins(rb.PPE, rb.PPE.defaults, items=1, rng=1)
    >>> len(trials.query("day == 3"))
    34
    """
    rng = generator(rng)
    design = collins_design(items, rng=rng)
    trials = simulate(
        model,
        params,
        design,
        participants,
        spread,
        condition,
        rng,
        item_spread=item_spread,
        item_rng=item_rng,
        chance=chance,
    )
    return trials.assign(
        schedule=np.array(list(SCHEDULES))[pd.factorize(trials["item"], sort=True)[0] // items],
        day=(trials["time_s"] // DAY).astype(int) + 1,
        presentation=trials.groupby(["participant", "item"]).cumcount() + 1,
    )
