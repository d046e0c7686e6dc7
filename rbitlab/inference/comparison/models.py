"""The memory models of a comparison. They are fitted only once something needs them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rbitlab.aliases import Progress
from rbitlab.inference.comparison import misfit
from rbitlab.inference.comparison.adequacy import (
    Adequacy,
    by_timing,
    not_ruled_out,
    rank_allowing_for_guessing,
)
from rbitlab.inference.comparison.evidence import Guards
from rbitlab.inference.setting import Setting
from rbitlab.memory.model import Model
from rbitlab.study.design import trial_numbers
from rbitlab.study.trials import Table


def _are_tested_alike(table: Table) -> bool:
    """Whether tests made up the same share of the earlier trials in all conditions.

    If not, counting answers would put what a trial holds down to the schedule.
    """
    condition, _ = table.codes("condition")
    tests = np.bincount(condition, table.traces.earlier(table.traces.scored)[table.tests])
    after_the_first = np.bincount(condition, trial_numbers(table) - 1)
    return bool(np.ptp(tests / np.maximum(after_the_first, 1)) < 0.1)


@dataclass(eq=False)
class Models:
    """`given` is a model that the user forces. The `rivals` then only serve to check it."""

    setting: Setting
    given: Model | None
    rivals: Sequence[Model]
    progress: Progress = None

    @cached_property
    def adequacy(self) -> Adequacy:
        setting = self.setting
        # Feedback that only some conditions seem to lack is part of their technique.
        if not set(setting.no_feedback) >= set(setting.table.codes("condition")[1]):
            setting = replace(setting, no_feedback={})
        adequacy = rank_allowing_for_guessing(setting, self.given, self.rivals, self.progress)
        self.progress = None
        return adequacy

    @cached_property
    def guards(self) -> Guards:
        """The models that allow for the schedule: the given one, or all that are not ruled out.

        A model that counts answers can lead just by learning what each person finds hard. So the
        best of those that go by timing alone are always among the guards, and come first.
        """
        adequacy = self.adequacy
        if self.given:
            candidates = [adequacy.subject]
        else:
            candidates = not_ruled_out(by_timing(adequacy.candidates))
            if _are_tested_alike(self.setting.table):
                candidates += [each for each in adequacy.plausible if each not in candidates]
        return Guards([each.fit for each in candidates], misfit.curves(adequacy.best.table))

    @property
    def described(self) -> Setting:
        """For estimating parameters: with any floor that was found, and all that lack feedback."""
        ranked = self.adequacy.subject.fit.setting
        return replace(ranked, no_feedback=self.setting.no_feedback or ranked.no_feedback)
