"""Studies to try the analysis on: two with real people's data, and simulated ones."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from rbitlab.memory.catalog import EF, PPE
from rbitlab.study.schedule import Schedule
from rbitlab.study.simulation import draw_people, simulate

_DATA = Path(__file__).parent / "data"
_SEED = 1
_SPREAD = {"alpha": 0.3, "beta": 0.15}


def hopper() -> pd.DataFrame:
    """Real data: 83 people learn word pairs, and then restudy them, are quizzed, or do neither.

    The final test comes at once or after about 27 minutes, as the column `retention` says. This is
    experiment LB4L2 by William Hopper, University of Massachusetts Amherst (wjhopper/FAM, CC0).

    Returns
    -------
    DataFrame
        A trial table, with the further columns `retention` and `phase`.

    Examples
    --------
    >>> trials = hopper()
    >>> trials["participant"].nunique(), sorted(set(trials["condition"]))
    (83, ['control', 'quiz', 'restudy'])
    """
    return pd.read_csv(_DATA / "hopper.csv.xz")


def omni() -> pd.DataFrame:
    """Real data: 190 people study 45 Lithuanian words five times, and are tested on each once.

    The conditions are groups with delays from 17 minutes to 7 days, and group E has one person.
    The data are from the NYU Computation and Cognition Lab (NYUCCL/omni_releases, MIT licence).

    Returns
    -------
    DataFrame
        A trial table.

    Examples
    --------
    >>> omni()["participant"].nunique()
    190
    """
    return pd.read_csv(_DATA / "omni.csv.xz")


def _groups(
    arms: dict[str, tuple[float, Schedule]], beta: float, within: bool = False, seed: int = _SEED
) -> pd.DataFrame:
    """24 people in each arm, which has its own log10 alpha and schedule."""
    rng = np.random.default_rng(seed)
    tables = []
    everyone = draw_people(EF, 24, _SPREAD, "p", rng)
    for name, (log_alpha, schedule) in arms.items():
        people = everyone if within else draw_people(EF, 24, _SPREAD, name[0].lower(), rng)
        tables.append(
            simulate(EF, {"alpha": 10**log_alpha, "beta": beta}, schedule, people, None, name, rng)
        )
    return pd.concat(tables, ignore_index=True).assign(origin="simulated")


def bodyloci(seconds: float = 10, rng: int = _SEED) -> pd.DataFrame:
    """A simulated replica of the BodyLoci study (Gori et al., Appendix A), at an exaggerated pace.

    In truth both techniques are remembered equally well. But BodyLoci is slower, so its tests come
    later, and the first test differs through pace alone. A gesture here takes 10 s, against 4 s in
    a marking menu. At the real study's 5 s, the gap would be too small to see with 24 people.

    Parameters
    ----------
    seconds : float
        How long a BodyLoci gesture takes.
    rng : int
        The seed.

    Returns
    -------
    DataFrame
        A trial table.

    Examples
    --------
    >>> sorted(set(bodyloci()["condition"]))
    ['BodyLoci', 'Marking menu']
    """
    pauses = [30, 30, 30, 30, 30, 86_400, 30, 30]
    tests = [1, 3, 5, 6, 8]
    paces = {"BodyLoci": seconds + 8, "Marking menu": 4 + 8}  # with 8 s between trials
    arms = {
        name: (-2.5, Schedule.blocks(20, pace, pauses, tests, refresh_on_failure=False))
        for name, pace in paces.items()
    }
    return _groups(arms, 0.77, within=True, seed=rng)


def three_techniques() -> pd.DataFrame:
    """A simulated study in which the best technique is also the slowest.

    In truth gestures are remembered best, and hotkeys and menus equally well. But gestures take
    longest to perform, so they are tested after the longest delays.

    Returns
    -------
    DataFrame
        A trial table.

    Examples
    --------
    >>> sorted(set(three_techniques()["condition"]))
    ['Gestures', 'Hotkeys', 'Menus']
    """
    truths = {"Gestures": (-2.9, 10), "Hotkeys": (-2.5, 4), "Menus": (-2.5, 7)}
    pauses = [10, 200, 200, 600, 600]
    tests = [1, 3, 5]
    arms = {
        name: (level, Schedule.blocks(30, pace, pauses, tests))
        for name, (level, pace) in truths.items()
    }
    return _groups(arms, 0.5)


def separate_delays() -> pd.DataFrame:
    """Two simulated groups with one memory, tested within minutes or after hours."""
    gaps = {"Soon": 300, "Late": 10_800}
    return _groups(
        {name: (-4, Schedule.blocks(20, 5, [gap] * 3)) for name, gap in gaps.items()}, 0.5
    )


def response_times() -> pd.DataFrame:
    """One condition simulated from PPE over two days, with a response time for each answer."""
    schedule = Schedule.blocks(15, 5, [0, 60, 600, 30, 86_400, 0, 300])
    model = PPE.with_rt()
    trials = simulate(
        model, model.defaults, schedule, 16, {"b": 0.01, "tau": 0.05, "F": 0.2}, rng=_SEED
    )
    return trials.assign(origin="simulated")


SAMPLES: dict[str, Callable[[], pd.DataFrame]] = {
    "BodyLoci replica": bodyloci,
    "Three techniques": three_techniques,
    "Delays that do not overlap": separate_delays,
    "Response times": response_times,
    "Real: quiz or restudy (Hopper)": hopper,
    "Real: words after a delay (NYU)": omni,
}
# Whose data each real sample holds. The other samples are simulated.
CREDITS: dict[Callable[[], pd.DataFrame], str] = {
    hopper: "experiment LB4L2 by William Hopper, University of Massachusetts Amherst "
    "(wjhopper/FAM, CC0)",
    omni: "the NYU Computation and Cognition Lab (NYUCCL/omni_releases, MIT licence)",
}
