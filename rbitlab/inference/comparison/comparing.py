"""Compare the conditions of a study."""

from collections.abc import Sequence

import pandas as pd

from rbitlab.aliases import Progress
from rbitlab.errors import require
from rbitlab.inference.comparison.adequacy import checked_models, condition_shifts
from rbitlab.inference.comparison.design import Design, with_shared_tests
from rbitlab.inference.comparison.models import Models
from rbitlab.inference.comparison.result import Comparison, SecondFactor
from rbitlab.inference.covariates import MAX_LEVELS, Covariate, levels_of, names_in, steps
from rbitlab.inference.setting import Setting
from rbitlab.memory.catalog import CATALOG
from rbitlab.memory.model import Model
from rbitlab.study.chance import Chance, chance_by_trial
from rbitlab.study.design import Tests, counting
from rbitlab.study.trials import Table

MOST_LEVELS_OF_BY = 6
_ALREADY_MODELLED = ("participant", "condition", "item", "correct")


def compare(
    trials: pd.DataFrame | Table,
    model: Model | None = None,
    *,
    tests: Tests = None,
    covariates: str | Sequence[str] = (),
    by: str | None = None,
    chance: Chance | None = None,
    rivals: Sequence[Model] = CATALOG,
    progress: Progress = None,
) -> Comparison:
    """Did recall differ between the conditions, and did it once their schedules are allowed for?

    Conditions may be between, within or partly within participants. Each pair is compared on the
    tests that it shares, allowing for participants, items and the order of conditions.

    Parameters
    ----------
    trials : DataFrame
        A trial table with a `condition` column.
    model : Model, optional
        Allow for the schedule by this model alone. By default, a difference must hold under every
        one of the rivals that the data do not rule out.
    tests : "last", str, list of str, or mask, optional
        The tests that count: each item's last, those of some values of the `phase` column, or
        those on the rows where a mask is true. The others stay in the items' histories.
    covariates : str or list of str
        Columns to adjust for, such as "age".
    by : str, optional
        The column of a second factor. The result then has the effect at each of its levels, and
        the interaction.
    chance : float, str or dict, optional
        The probability of a right guess: a number, the name of a column, or one by condition.
    rivals : list of Model
    progress : callable, optional
        Called with the share of the models that have been fitted.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab.study.samples import three_techniques
    >>> result = rb.compare(three_techniques())
    >>> result.verdict, result.ranking[0]
    ('differ', 'Gestures')
    >>> list(result.as_run.columns)
    ['advantage', 'low', 'high', 'p_value', 'verdict']
    """
    rivals = checked_models(model, rivals)
    if chance is None and model and model.chance:
        chance = model.chance
    every_test = Table.of(trials)
    table = counting(every_test, tests)
    _check_conditions(every_test, table)
    table = with_shared_tests(table)

    columns = names_in("covariates", () if covariates is None else covariates)
    require(by is None or isinstance(by, str), f"by takes the name of one column, not {by!r}.")
    for column in [*columns, by]:
        require(
            column not in _ALREADY_MODELLED,
            f"The comparison already has {column!r} in its model. Leave it out.",
        )
    shifts = [
        shift
        for column in dict.fromkeys(columns)
        if column != by
        for shift in Covariate.of(table, column).shifts(table)
    ]
    second_factor = None
    if by is not None:
        second_factor = SecondFactor(by, *levels_of(table, by))
        require(
            len(second_factor.levels) <= MOST_LEVELS_OF_BY,
            f"A second factor can have {MOST_LEVELS_OF_BY} levels, and {by!r} has more. "
            "Group them, or give it as a covariate.",
        )
        shifts += steps(*second_factor)

    guessed = 0.0 if chance is None else chance_by_trial(table, chance)
    design = Design(table, shifts, guessed)
    setting = Setting.of(table, chance, [*condition_shifts(table), *design.adjustments], every_test)
    models = Models(setting, model, rivals, progress)
    if progress:  # whoever watches the progress wants the slow part done now
        _ = models.adequacy
    return Comparison(design, models, second_factor)


def _check_conditions(every_test: Table, table: Table) -> None:
    conditions = every_test.codes("condition")[1]
    require(
        len(conditions) > 1,
        "Comparing takes a 'condition' column with two or more scored conditions. "
        "For one, use rb.fit.",
    )
    require(
        len(conditions) <= MAX_LEVELS,
        f"There are {len(conditions)} conditions, and the limit is {MAX_LEVELS}. "
        "Check the 'condition' column.",
    )
    counted = table.codes("condition")[1]
    require(
        len(counted) > 1,
        f"Only {counted[0]} has any of the chosen tests. Choose tests that two conditions share.",
    )
