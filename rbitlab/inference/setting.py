"""All that a fit takes as given besides its model: the tests, guessing, feedback and covariates."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.covariates import Shift
from rbitlab.inference.results import Problem
from rbitlab.study.chance import Chance, chance_by_trial
from rbitlab.study.feedback import conditions_without_feedback, without_feedback
from rbitlab.study.trials import Table
from rbitlab.text import listed


@dataclass(frozen=True, eq=False)
class Setting:
    """Rival models are fitted in one setting, so that only their curves differ.

    `logged` is the table as the log has it. `chance` is None while nobody has given or estimated
    it, and `chance_se` is the standard error of an estimate. `no_feedback` has the conditions whose
    failed tests seem not to have shown the answer, with their rates of recovery.
    """

    logged: Table
    chance: float | Array | None = None
    shifts: Sequence[Shift] = ()
    no_feedback: dict[Any, float] = field(default_factory=dict)
    chance_se: float = 0.0

    @classmethod
    def of(
        cls,
        table: Table,
        chance: Chance | None = None,
        shifts: Sequence[Shift] = (),
        every_test: Table | None = None,
    ) -> "Setting":
        """Where `table` counts only some tests, feedback is judged from `every_test`."""
        every_test = every_test or table
        guessed = 0.0 if chance is None else chance_by_trial(every_test, chance)
        no_feedback = conditions_without_feedback(every_test, guessed)
        return cls(
            table, None if chance is None else chance_by_trial(table, chance), shifts, no_feedback
        )

    @cached_property
    def table(self) -> Table:
        """The table that models are fitted to."""
        return without_feedback(self.logged, self.no_feedback)

    def with_floor(self, chance: float, se: float = 0.0) -> "Setting":
        return replace(self, chance=chance, chance_se=se)

    def lacking_feedback_behind(self, floor: float) -> "Setting | None":
        """Lucky guesses look like recovery. Where they hid that all lack feedback, that setting."""
        lacking = conditions_without_feedback(self.logged, floor)
        if self.no_feedback or set(lacking) != set(self.logged.codes("condition")[1]):
            return None
        return replace(self, no_feedback=lacking)

    @property
    def assumptions(self) -> list[Problem]:
        """What was read from the answers, because nobody said."""
        assumptions = []
        if self.no_feedback:
            several = len(self.logged.labelled["condition"][1]) > 1
            where = f" in {listed(map(str, self.no_feedback))}" if several else ""
            recovery = np.mean(list(self.no_feedback.values()))
            recall = "recall beyond guessing" if np.any(self.chance) else "recall"
            message = (
                f"The log does not say whether mistakes got feedback. Only {recovery:.0%} of "
                f"failed tests{where} were followed by {recall}, so the estimates take a failed "
                "test not to refresh memory. If the answer was shown, say so when the log is read."
            )
            assumptions.append(Problem(message, "no feedback"))
        if self.chance_se:
            is_clear = float(self.chance or 0) > 2 * self.chance_se
            message = (
                f"Recall {'levels' if is_clear else 'may level'} off near {self.chance:.0%} "
                f"(SE {100 * self.chance_se:.1f} points) instead of falling to zero, as when "
                "answers can be guessed, and the fit allows for that. If you know the chance of a "
                "right guess, give it: 0 if there is none."
            )
            assumptions.append(Problem(message, "guessing"))
        return assumptions
