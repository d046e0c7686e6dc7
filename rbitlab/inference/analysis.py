"""The whole default analysis of a study, as the page and the command run it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Any

from rbitlab.aliases import Progress
from rbitlab.errors import InputError, require
from rbitlab.inference.comparison.adequacy import Adequacy, check_adequacy
from rbitlab.inference.comparison.comparing import compare
from rbitlab.inference.comparison.result import Comparison
from rbitlab.inference.covariates import MAX_LEVELS
from rbitlab.inference.fitting import fit
from rbitlab.inference.results import Estimates, Fit
from rbitlab.inference.setting import Setting
from rbitlab.logs.study import Study
from rbitlab.memory.model import Model
from rbitlab.study.chance import Chance
from rbitlab.study.design import Tests, counting
from rbitlab.study.trials import Table


@dataclass(eq=False)
class JointFit:
    """The fit of accuracy and response times. It is made on first use: no verdict waits for it."""

    model: Model
    table: Table
    chance: Chance
    _outcome: Fit | str = ""
    _lock: Any = field(default_factory=Lock)

    @property
    def covariates(self) -> dict[str, str]:
        """Techniques differ in how long they take, so each gets its own varying parameters."""
        several = len(self.table.codes("condition")[1]) > 1
        return dict.fromkeys(self.model.varying, "condition") if several else {}

    def outcome(self) -> Fit | str:
        """The fit, or why there is none."""
        with self._lock:
            if not self._outcome:
                try:
                    self._outcome = fit(
                        self.model, self.table, covariates=self.covariates, chance=self.chance
                    )
                except InputError as error:
                    self._outcome = str(error)
            return self._outcome


@dataclass(frozen=True, eq=False)
class Analysis:
    """`comparison` is None with one condition or one participant. The fits are by condition.

    `table` counts the chosen tests, and `choices` has the keywords of `compare` that were given.
    """

    study: Study
    table: Table
    choices: Mapping[str, Any]
    adequacy: Adequacy
    comparison: Comparison | None
    estimates: Mapping[str, Estimates]
    timing: JointFit | None
    pooled: Mapping[str, Fit] = field(default_factory=dict)

    @property
    def model(self) -> Model:
        return self.adequacy.subject.model

    @property
    def setting(self) -> Setting:
        """What the estimates assume of guessing and feedback."""
        if self.comparison:
            return self.comparison.models.described
        return self.adequacy.subject.fit.setting

    @property
    def joint(self) -> Fit | None:
        outcome = self.timing and self.timing.outcome()
        return outcome if isinstance(outcome, Fit) else None

    @property
    def problems(self) -> list[str]:
        """Those of the estimates. The model's own are in `adequacy`."""
        if self.comparison:
            return list(self.comparison.by_condition.problems)
        return problems_of(self.estimates)

    def with_pooled(self) -> "Analysis":
        """Add the paper's fit, which treats each condition's participants as one learner."""
        chance = self.choices.get("chance")
        return replace(self, pooled=_fit_each_condition(self.model, self.table, chance, True))


def problems_of(fits: Mapping[str, Any]) -> list[str]:
    """Those of several fits, each named by its condition. Assumptions are reported elsewhere."""
    return [
        f"{label}: {problem}" if len(fits) > 1 else problem
        for label, each in fits.items()
        for problem in each.problems
        if problem.kind not in ("no feedback", "guessing")
    ]


def _fit_each_condition(
    model: Model, table: Table, chance: Chance | None, pooled: bool
) -> dict[str, Fit]:
    parts = table.by_condition()
    return {label: fit(model, part, pooled, chance=chance) for label, part in parts.items()}


def _joint_fit(adequacy: Adequacy, table: Table, chance: Chance) -> JointFit | None:
    """Of the chosen model if it declares a response time, or else the best of those that do."""
    timed = [candidate for candidate in adequacy.candidates if candidate.model.rt is not None]
    if not timed or "rt_s" not in table.frame or table.column("rt_s").isna().all():
        return None
    chosen = adequacy.subject
    if chosen not in timed:
        chosen = min(timed, key=lambda candidate: candidate.log_loss)
    return JointFit(chosen.model.with_rt(), table, chance)


def _estimates(comparison: Comparison) -> dict[str, Estimates]:
    """A parameter that rests on its prior is marked as held, so that no number is shown for it."""
    return {
        label: replace(part, held=comparison.by_condition.unidentified(label))
        for label, part in comparison.estimates.items()
    }


def analyze(
    study: Study,
    model: Model | None = None,
    progress: Progress = None,
    *,
    tests: Tests = None,
    covariates: Sequence[str] = (),
    by: str | None = None,
    chance: Chance | None = None,
) -> Analysis:
    """Choose a model by fit unless one is given, check it, and compare the conditions if possible.

    Parameters
    ----------
    study : Study
        As from `Study.read(files)`.
    model, progress, tests, covariates, by, chance
        As for `compare`.

    Returns
    -------
    Analysis
        For the functions of `rbitlab.report`.

    Examples
    --------
    >>> from rbitlab.study.samples import three_techniques
    >>> analyze(Study.simulated("Three techniques", three_techniques)).comparison.verdict
    'differ'
    """
    given = {"tests": tests, "covariates": covariates or None, "by": by, "chance": chance}
    choices: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    every_test = study.table
    table = counting(every_test, tests)
    people, conditions = (len(table.codes(name)[1]) for name in ("participant", "condition"))
    require(
        conditions <= MAX_LEVELS,
        f"There are {conditions} conditions, and the limit is {MAX_LEVELS}. "
        "Choose another condition column, or none.",
    )
    comparison = None
    if people > 1 and conditions > 1:
        comparison = compare(every_test, model, progress=progress, **choices)
        adequacy = comparison.adequacy
    else:
        require(
            not covariates and by is None,
            "Covariates and a second factor belong to a comparison, which takes two conditions "
            "and several participants. Leave them out.",
        )
        adequacy = check_adequacy(table, model, progress=progress, chance=chance)

    if chance is None:
        # Every fit of one analysis allows for the same floor, or for none.
        chance = float(adequacy.subject.fit.setting.chance or 0)
    if comparison:
        estimates: Mapping[str, Estimates] = _estimates(comparison)
    else:
        estimated = adequacy.subject.fit.setting.chance_se > 0
        chosen = adequacy.subject.model
        estimates = _fit_each_condition(chosen, table, None if estimated else chance, False)
    timing = _joint_fit(adequacy, table, chance)
    return Analysis(study, table, choices, adequacy, comparison, estimates, timing)
