"""The page Plan your study: the plan that its controls give, and how a file sets them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rbitlab.aliases import Progress
from rbitlab.errors import InputError, require
from rbitlab.inference.comparison.adequacy import check_adequacy
from rbitlab.inference.fitting import fit
from rbitlab.inference.results import Fit
from rbitlab.logs import NeedsOption, read_log
from rbitlab.memory.model import Model
from rbitlab.planning.forecast import Forecast, forecast
from rbitlab.planning.optimizer import optimize_schedule
from rbitlab.planning.plan import Plan
from rbitlab.plots.planning import PlanAndTypical, Sentence
from rbitlab.study.schedule import Schedule
from rbitlab.text import duration
from rbitlab.widgets.base import script
from rbitlab.widgets.controls import Slider, Upload
from rbitlab.widgets.explorer import Explorer, explore
from rbitlab.widgets.planner.controls import (
    EDIT,
    LOADED,
    MODELS,
    OPTIMIZE,
    PRESETS,
    Buttons,
    all_controls,
    block_values,
    memory_values,
    read_blocks,
    read_memory,
)

_DOWNLOADS = {
    "trial-list.csv": lambda result: result.plan.trial_list(),
    "plan.json": lambda result: result.plan.to_json(),
    "preregistration.txt": lambda result: result.plan.preregistration() + "\n",
}
_ENOUGH_TO_SEE_SPREAD = 20  # participants in a pilot


class Planner(Explorer):
    """The page's explorer, which turns its controls into a plan and what to expect of it.

    Attributes
    ----------
    start : Explorer
        A second explorer, which takes a pilot's log or a plan file and sets the controls from it.

    Examples
    --------
    >>> from rbitlab.widgets.planner import Planner
    >>> forecast = Planner().set(items=10, fixed=True, participants=12).wait()
    >>> forecast.plan.participants, forecast.plan.schedule.items
    (12, 10)
    """

    _esm = script("bridge.js", "controls.js", "planner/page.js", "explorer.js")

    def __init__(self) -> None:
        self.pilot: Fit | None = None
        self.ruled_out: list[Model] = []
        self.loaded: Schedule | None = None
        super().__init__(self.plan, PlanAndTypical(), PRESETS, _DOWNLOADS, True, all_controls())
        files = Upload(label="A pilot's log files, or a plan.json")
        self.start = explore(self.opened, Sentence(), files=files)
        for each in (self, self.start):
            each.spec = each.spec | {"code": ""}

    def plan(self, progress: Progress, **values: Any) -> Iterator[Forecast]:
        """The study: ever better forecasts for the `values` of all the controls."""
        model = values["model"]
        first, second, spread = read_memory(model, values)
        if values["mode"] == LOADED and self.loaded:
            schedule = self.loaded
        elif values["mode"] == EDIT:
            schedule = read_blocks(values)
        else:
            schedule = self._optimize(values, progress)
        forecasts = forecast(
            model,
            {values["first"].strip(): first, values["second"].strip(): second},
            schedule,
            participants=values["participants"] if values["fixed"] else None,
            spread=spread,
            within=values["within"],
            correlation=values["correlation"],
            target=values["target"],
            chance=values["chance"],
            progress=progress,
        )
        for result in forecasts:
            yield result._replace(cautions=tuple(self._cautions(model, schedule)))

    def _optimize(self, values: dict[str, Any], progress: Progress) -> Schedule:
        model = values["model"]
        first, second, spread = read_memory(model, values)
        starts = [3600 * values["apart"] * session for session in range(values["sessions"])]
        schedule = optimize_schedule(
            model,
            first,
            items=values["items"],
            exposures=values["exposures"],
            trial_time=values["trial_time"],
            refresh_on_failure=values["feedback"],
            sessions=[(start, values["length"]) for start in starts],
            min_gap=values["min_gap"],
            min_recall=values["min_recall"],
            frequencies=values["frequencies"],
            versus=second if values["apart_goal"] and second != first else None,
            spread=spread,
            chance=values["chance"],
            uncertainty=self.pilot if self.pilot and self.pilot.model is model else None,
            progress=progress,
        )
        # Editing then starts from this schedule, unless the user has begun to edit meanwhile.
        with self._lock:
            if self.values["mode"] == OPTIMIZE:
                self.values |= block_values(schedule)
        return schedule

    def _cautions(self, model: Model, schedule: Schedule) -> Iterator[str]:
        if self.pilot and model in self.ruled_out:
            yield f"The pilot rules {model.name} out. Plan on {self.pilot.model.name}, not on this."
        if not block_values(schedule):
            yield (
                "The items do not come in plain blocks here, so editing will not start from this "
                "schedule."
            )
        if not self.pilot:
            return
        longest = self.pilot.table.history.feature("dt").max()
        if schedule.traces().history().feature("dt").max() > 3 * longest:
            yield (
                f"The pilot's delays end at {duration(longest)}. Recall after longer ones is a "
                "guess."
            )

    def opened(self, files: list[tuple[str, bytes]], progress: Progress) -> list[str] | None:
        """The study of `start`: set the controls from the files, and say what was done."""
        self.pilot = None
        if not files:
            return None
        name, content = files[0]
        if b'"rbitlab plan"' in content or name.lower() == "plan.json":
            require(len(files) == 1, "Choose either one plan file, or a pilot's logs.")
            return self._open_plan(Plan.from_json(content))
        return self._open_pilot(files, progress)

    def _open_pilot(self, files: list[tuple[str, bytes]], progress: Progress) -> list[str]:
        try:
            reading = read_log(files)
        except InputError as error:
            cause = error.cause if isinstance(error, NeedsOption) else error
            raise InputError(
                f"{cause} The page Analyze your study can settle that, and gives a tidy table to "
                "bring here."
            ) from None
        adequacy = check_adequacy(reading.trials, progress=progress)
        pilot = fit(adequacy.best.model, reading.trials)
        kinds = {problem.kind for problem in pilot.problems}
        require(
            kinds.isdisjoint({"not converged", "worse than a constant"}),
            "No memory model fits this pilot well enough to plan on, so the guesses below are "
            "unchanged. A pilot needs repeated tests of each item, at several delays.",
        )
        self.pilot = pilot
        self.ruled_out = [
            each.model for each in adequacy.candidates if each not in adequacy.plausible
        ]
        self._adopt(memory_values(pilot.model, pilot.params, pilot.spread))
        notes = [*reading.notes(), *adequacy.problems, *pilot.problems]
        if len(pilot.participants) < _ENOUGH_TO_SEE_SPREAD:
            notes.append(
                "So few participants say little about how people differ. Try larger SDs too, "
                "under Memory."
            )
        return [
            f"{reading.headline()} {adequacy.headline()} The plan below now takes that fit for the "
            "first technique. The second's difference from it is yours to set, under Memory: "
            "choose the smallest that would matter.",
            *dict.fromkeys(notes),
        ]

    def _open_plan(self, plan: Plan) -> list[str]:
        require(
            plan.model in MODELS,
            f"This page knows {', '.join(MODELS)}, but not {plan.model}. Use rb.Plan.from_json.",
        )
        chance, other_chance = plan.chances.values()
        require(
            chance == other_chance,
            "This page plans with one chance of a right guess for both techniques, and this plan "
            "has two. Use rb.Plan.from_json and rb.power.",
        )
        model = MODELS[plan.model]
        (first_name, first), (second_name, second) = plan.conditions.items()
        for params in (first, second):
            model.to_fitting(params)  # refuses values that are missing or out of bounds
        spread = dict.fromkeys(model.names, 0.0) | dict(plan.spread)
        schedule = self.loaded = plan.schedule
        self.offer(mode=Buttons([EDIT, OPTIMIZE, LOADED], label="Schedule"))
        design = {
            "mode": LOADED,
            "items": schedule.items,
            "trial_time": schedule.trial_time,
            "feedback": schedule.refresh_on_failure,
            "chance": chance,
            "first": first_name,
            "second": second_name,
            "within": plan.within,
            "correlation": plan.correlation,
            "fixed": True,
            "participants": plan.participants,
        }
        self._adopt(design | memory_values(model, first, spread, second) | block_values(schedule))
        return [f"The plan is loaded below: {schedule.headline()}"]

    def _adopt(self, values: dict[str, Any]) -> None:
        """Set the controls, and stretch any slider that does not reach its value."""
        for name, value in values.items():
            control = self.controls[name]
            if isinstance(control, Slider) and not control.low <= value <= control.high:
                low, high = min(value, control.low), max(value, control.high)
                self.offer(**{name: replace(control, low=low, high=high)})
        self.set(**values)
