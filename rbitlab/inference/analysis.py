"""The whole default analysis of a study, as the page and the command run it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Any

from rbitlab.aliases import Progress
from rbitlab.errors import InputError, require
from rbitlab.inference.comparison.adequacy import Adequacy, check_adequacy
from rbitlab.inference.comparison.result import Comparison, compare
from rbitlab.inference.comparison.verdict import Judgement
from rbitlab.inference.fitting import MAX_LEVELS, fit
from rbitlab.inference.results import Estimates, Fit
from rbitlab.logs.study import Study
from rbitlab.memory.formula import reuse_memory
from rbitlab.memory.model import Model
from rbitlab.study.trials import Table


def _fit_each_condition(model: Model, table: Table, pooled: bool) -> dict[str, Fit]:
    labels, frame = table.codes("condition")[1], table.frame
    if len(labels) == 1:
        return {str(labels[0]): fit(model, table, pooled)}
    return {str(label): fit(model, frame[frame["condition"] == label], pooled) for label in labels}


@dataclass(eq=False)
class Timing:
    """The joint fit of accuracy and response times. It is made on first use, as no verdict waits for it."""

    model: Model
    table: Table
    _outcome: Fit | str = ""
    _lock: Any = field(default_factory=Lock)

    @property
    def covariates(self) -> dict[str, str]:
        """Techniques differ in how long they take, so each condition gets its own varying parameters."""
        several = len(self.table.codes("condition")[1]) > 1
        return dict.fromkeys(self.model.varying, "condition") if several else {}

    def outcome(self) -> Fit | str:
        """The fit, or why there is none."""
        reuse_memory()
        with self._lock:
            try:
                self._outcome = self._outcome or fit(
                    self.model, self.table, covariates=self.covariates
                )
            except InputError as error:
                self._outcome = str(error)
            return self._outcome


@dataclass(frozen=True, eq=False)
class Analysis:
    """`comparison` is None with one condition or one participant. The fits are by condition."""

    study: Study
    table: Table
    model: Model
    adequacy: Adequacy
    comparison: Comparison | None
    estimates: Mapping[str, Estimates]
    timing: Timing | None
    pooled: Mapping[str, Fit] = field(default_factory=dict)

    @property
    def joint(self) -> Fit | None:
        outcome = self.timing and self.timing.outcome()
        return outcome if isinstance(outcome, Fit) else None

    @property
    def problems(self) -> list[str]:
        """Those of the estimates. The model's own are in `adequacy`."""
        if self.comparison:
            return [each for each in self.comparison.problems if each not in self.adequacy.problems]
        return problems_of(self.estimates)

    def with_pooled(self) -> "Analysis":
        """Add the paper's fit, which treats each condition's participants as one learner."""
        return replace(self, pooled=_fit_each_condition(self.model, self.table, pooled=True))


def was_tested(judgement: Judgement) -> bool:
    return judgement.p_value < 1 or judgement.advantage[1:] != (-1, 1)


def problems_of(fits: Mapping[str, Any]) -> list[str]:
    return [
        f"{label}: " * (len(fits) > 1) + problem.replace("`adequacy`", "the model check")
        for label, each in fits.items()
        for problem in each.problems
    ]


def _timing(adequacy: Adequacy) -> Timing | None:
    """The chosen model if it declares a response time, or else the best predictor among those that do."""
    subject = adequacy.subject
    timed = [candidate for candidate in adequacy.candidates if candidate.model.rt is not None]
    if not timed or "rt_s" not in subject.table.frame or subject.table.column("rt_s").isna().all():
        return None
    chosen = subject if subject in timed else min(timed, key=lambda candidate: candidate.log_loss)
    return Timing(chosen.model.with_rt(), subject.table)


def _estimates(comparison: Comparison) -> dict[str, Estimates]:
    """A parameter that rests on its prior alone is marked as held, so that no number is shown for it."""
    lost = {
        problem.parameter for problem in comparison.problems if problem.kind == "not identified"
    }
    return {
        label: replace(part, held=tuple(n for n in part.names if {n, f"{n} in {label}"} & lost))
        for label, part in comparison.estimates.items()
    }


def analyze(study: Study, model: Model | None = None, progress: Progress = None) -> Analysis:
    """Choose a model by fit unless one is given, check it, and compare the conditions if possible."""
    table = Table.of(study.reading.trials)
    people, conditions = (len(table.codes(column)[1]) for column in ("participant", "condition"))
    require(
        conditions <= MAX_LEVELS,
        f"There are {conditions} conditions, and the limit is {MAX_LEVELS}. Choose another condition column, or none.",
    )
    comparison = compare(table, model, progress=progress) if people > 1 and conditions > 1 else None
    adequacy = (
        comparison.adequacy if comparison else check_adequacy(table, model, progress=progress)
    )
    model = adequacy.subject.model
    estimates = (
        _estimates(comparison) if comparison else _fit_each_condition(model, table, pooled=False)
    )
    return Analysis(study, table, model, adequacy, comparison, estimates, _timing(adequacy))
