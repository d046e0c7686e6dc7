"""A planned study: its file, its trial lists, and its paragraph for a preregistration."""

import io
import zipfile
from dataclasses import dataclass, replace
from importlib.resources import files

import pandas as pd

from rbitlab.planning import plan_file, preregistration, trial_lists
from rbitlab.planning.planned_study import PlannedStudy
from rbitlab.planning.stimuli import read_stimuli
from rbitlab.text import Printable


@dataclass(frozen=True, eq=False, repr=False)
class Plan(PlannedStudy, Printable):
    """A study of two or more techniques, and what was assumed in planning it.

    The result of `power` makes one with all its own assumptions: see `Power.plan`.

    Parameters
    ----------
    schedule : Schedule
        What a participant does with each technique.
    model : str
        The model's name.
    conditions : dict
        Each technique's parameters, by the technique's name.
    participants : int
        The number for each technique.
    spread, item_spread : dict
        The SDs between people, and between items, on each parameter's fitting scale.
    within : bool
        Whether the same people use every technique.
    correlation, item_correlation : float
        Of a person's, and of an item's, departures from the population with two techniques.
    power, target : float
        The predicted power, and the power that was wanted.
    chance : float, list or dict
        The probability of a right guess: with all techniques, or with each in order or by name.
    own_schedules : dict
        By name, the schedule of any technique that does not follow `schedule`.
    tests : "last", optional
        Whether each item's final test alone is the outcome.
    shuffle : bool
        Whether each participant meets the items of each block in an order of their own.
    seed : int
        Fixes those orders, and who gets which technique.
    stimuli : list of (str, str)
        Each item's cue and answer. `with_stimuli` reads them from a file.
    solved : bool
        Whether `participants` was found from `target`, and not given.
    points : list of float
        Each later technique's lead in recall, if the effect was given in that way.
    rivals : list of dict
        The other models that were planned on: each `model`, `params`, `spread` and `item_spread`.
    source : str
        Where the parameters' values come from.
    limits : dict
        The arguments with which `optimize_schedule` made the schedule.

    Examples
    --------
    >>> import rbitlab as rb
    >>> techniques = {"A": {"alpha": 0.01, "beta": 0.4}, "B": {"alpha": 0.02, "beta": 0.4}}
    >>> plan = rb.Plan(rb.Schedule.blocks(10, 5, [60]), "EF", techniques, 24)
    >>> plan.participants_in_all
    48
    """

    @classmethod
    def from_json(cls, text: str | bytes) -> "Plan":
        """Open a plan file. Nothing in it is run, and unknown keys are ignored.

        Parameters
        ----------
        text : str or bytes
            The file's content.

        Returns
        -------
        Plan

        Examples
        --------
        >>> import rbitlab as rb
        >>> plan = rb.Plan(rb.Schedule.blocks(10, 5, [60]), "EF", {"A": {}, "B": {}}, 24)
        >>> rb.Plan.from_json(plan.to_json()).model
        'EF'
        """
        return cls(**plan_file.read_fields(text))

    def to_json(self) -> str:
        """The plan file, which the pages and `from_json` open.

        Returns
        -------
        str

        Examples
        --------
        >>> import json
        >>> import rbitlab as rb
        >>> plan = rb.Plan(rb.Schedule.blocks(10, 5, [60]), "EF", {"A": {}, "B": {}}, 24)
        >>> json.loads(plan.to_json())["format"]
        'rbitlab plan'
        """
        return plan_file.write(self)

    def with_stimuli(self, content: str | bytes) -> "Plan":
        """The same plan with your own cues and answers, which the items take in order.

        Parameters
        ----------
        content : str or bytes
            Of a file with two columns, parted by commas, semicolons or tabs.

        Returns
        -------
        Plan

        Examples
        --------
        >>> import rbitlab as rb
        >>> plan = rb.Plan(rb.Schedule.blocks(2, 5, [60]), "EF", {"A": {}, "B": {}}, 24)
        >>> plan.with_stimuli("cue,answer\\nmbwa,dog\\npaka,cat").stimuli
        [('mbwa', 'dog'), ('paka', 'cat')]
        """
        return replace(self, stimuli=read_stimuli(content))

    def trials(self, participant: int | None = None) -> pd.DataFrame:
        """Trials in the order in which they are run. A `wait` comes before its trial.

        Parameters
        ----------
        participant : int, optional
            Whose trials, from 1. Without it, those of `schedule` in their planned order.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> import rbitlab as rb
        >>> schedule = rb.Schedule.blocks(10, 5, [60])
        >>> plan = rb.Plan(schedule, "EF", {"A": {}, "B": {}}, 24, within=True)
        >>> [plan.trials(participant)["condition"].unique().tolist() for participant in (1, 2)]
        [['A', 'B'], ['B', 'A']]
        """
        if participant is None:
            return trial_lists.planned_order(self.schedule)
        return trial_lists.of_participant(self, participant)

    def trial_list(self, participant: int | None = None) -> str:
        """`trials` as CSV: a PsychoPy loop's conditions file, or jsPsych's timeline variables.

        Parameters
        ----------
        participant : int, optional
            As for `trials`.

        Returns
        -------
        str

        Examples
        --------
        >>> import rbitlab as rb
        >>> plan = rb.Plan(rb.Schedule.blocks(10, 5, [60]), "EF", {"A": {}, "B": {}}, 24)
        >>> plan.trial_list()[:27]
        'trial_number,session_number'
        """
        return trial_lists.as_csv(self.trials(participant))

    def to_zip(self) -> bytes:
        """All that running the study takes: everyone's lists, a jsPsych page, and the plan.

        Returns
        -------
        bytes
            The content of a ZIP file.

        Examples
        --------
        >>> import rbitlab as rb
        >>> plan = rb.Plan(rb.Schedule.blocks(10, 5, [60]), "EF", {"A": {}, "B": {}}, 24)
        >>> zipfile.ZipFile(io.BytesIO(plan.to_zip())).namelist()[:4]
        ['plan.json', 'preregistration.txt', 'experiment.html', 'lists/p01.csv']
        """
        contents = {
            "plan.json": self.to_json(),
            "preregistration.txt": self.preregistration() + "\n",
            "experiment.html": (files("rbitlab.planning") / "experiment.html").read_text("utf-8"),
        }
        contents |= {f"lists/{name}": text for name, text in trial_lists.files(self)}
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in contents.items():
                archive.writestr(name, text)
        return packed.getvalue()

    def preregistration(self) -> str:
        """A paragraph that states the design, the analysis and the assumptions.

        Returns
        -------
        str

        Examples
        --------
        >>> import rbitlab as rb
        >>> techniques = {"A": {"alpha": 0.01, "beta": 0.4}, "B": {"alpha": 0.02, "beta": 0.4}}
        >>> plan = rb.Plan(rb.Schedule.blocks(10, 5, [60]), "EF", techniques, 24)
        >>> print(plan.preregistration())
        We will compare recall with A and with B; 48 participants will be assigned at random, ...
        """
        return preregistration.paragraph(self)

    def headline(self) -> str:
        return self.preregistration()

    def summary(self) -> pd.DataFrame:
        return self.schedule.summary()
