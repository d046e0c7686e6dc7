"""The page Plan your study: the plan that its controls give, and how a file sets them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from rbitlab.aliases import Progress
from rbitlab.errors import InputError, require
from rbitlab.planning.design import Design
from rbitlab.planning.forecast import Forecast, first_forecast, forecasts
from rbitlab.planning.guesses import Guess
from rbitlab.planning.optimizer import Optimizer
from rbitlab.planning.plan import Plan
from rbitlab.planning.sample_size import Question
from rbitlab.planning.scenario import Effect
from rbitlab.planning.stimuli import read_stimuli
from rbitlab.plots.planning import Prospects, Sentence
from rbitlab.study.schedule import Schedule
from rbitlab.text import duration
from rbitlab.widgets.base import script
from rbitlab.widgets.controls import Upload
from rbitlab.widgets.explorer import Explorer, explore
from rbitlab.widgets.planner import schedules
from rbitlab.widgets.planner.controls import (
    EDIT,
    EDITION,
    LOADED,
    LONGEST_LINKED,
    OPTIMIZE,
    PRESETS,
    all_controls,
    first_defaults,
    with_labels,
)
from rbitlab.widgets.planner.memory import POINTS, guess_values, read_guesses, read_second_technique
from rbitlab.widgets.planner.opening import Pilot, plan_limits, plan_values, read_pilot
from rbitlab.widgets.planner.schedules import Schedules
from rbitlab.widgets.runner import Report

Values = dict[str, Any]


def _plan_of(result: Forecast) -> Plan:
    require(
        result.power.given or result.power.needed["compare"],
        "No sample size gives the power wanted, so there is no plan to save. Change the study, or "
        "tick “Fix the sample size”.",
    )
    return result.plan


_DOWNLOADS: dict[str, Callable[[Forecast], str | bytes]] = {
    "study.zip": lambda result: _plan_of(result).to_zip(),
    "plan.json": lambda result: _plan_of(result).to_json(),
    "preregistration.txt": lambda result: _plan_of(result).preregistration() + "\n",
}


def _read_effect(values: Values) -> Effect:
    if values["effect"] == POINTS:
        return Effect(points=[values[f"points_{own}"] for own in schedules.techniques(values)[1:]])
    return Effect(versus=[read_second_technique(values)])


def _read_design(values: Values, each: Sequence[Schedule]) -> Design:
    count = len(schedules.techniques(values))
    each = [*each, *[each[0]] * count][:count]  # a loaded plan may have had fewer techniques
    names = ("within", "correlation", "item_correlation", "tests", "shuffle")
    return Design(each, [values["chance"]] * count, **{name: values[name] for name in names})


def _search(optimizer: Optimizer, progress: Progress) -> Iterator[Schedule]:
    yield optimizer.best(np.random.default_rng(0), progress)


class Planner(Explorer):
    """The page's explorer, which turns its controls into a plan and what to expect of it.

    Attributes
    ----------
    start : Explorer
        A second explorer, which takes a pilot's log or a plan file and sets the controls from it.
    runs : int
        The studies of each size that are simulated for the exact power.

    Examples
    --------
    >>> from rbitlab.widgets.planner import Planner
    >>> forecast = Planner().set(items=10, fixed=True, participants=60).wait()
    >>> forecast.plan.participants, forecast.plan.schedule.items
    (60, 10)
    """

    _esm = script("bridge.js", "controls.js", "planner/page.js", "explorer.js")
    runs = Question.runs

    def __init__(self) -> None:
        self.pilot: Pilot | None = None
        self._loaded_stimuli: Sequence[Sequence[str]] = ()
        self._too_long_to_link = ""  # a loaded plan's schedules
        self._latest_search: tuple[str, Schedule] | None = None
        super().__init__(self.plan, Prospects(), PRESETS, _DOWNLOADS, True, all_controls())
        self.values |= EDITION
        self._publish()
        files = Upload(label="A pilot's log files, or a plan.json")
        self.start = explore(self.opened, Sentence(), files=files)
        for each in (self, self.start):
            each.spec = each.spec | {"code": ""}

    def on_set(self, values: Values, opening: bool = False) -> list[str]:
        if opening and values and "edition" not in values:
            values = first_defaults() | values
        return super().on_set(values, opening)

    def plan(self, progress: Report, **values: Any) -> Iterator[Forecast]:
        """The study: ever better forecasts for the `values` of all the controls."""
        try:
            for result, found in self._forecasts(values, progress):
                yield self._completed(result, found, values)
        except InputError as error:
            raise InputError(with_labels(str(error))) from None

    def _forecasts(self, values: Values, progress: Report) -> Iterator[tuple[Forecast, Schedules]]:
        guesses, effect = read_guesses(values), _read_effect(values)
        names = [values[which].strip() for which in schedules.techniques(values)]
        participants = values["participants"] if values["fixed"] else None
        question = Question(participants, values["target"], self.runs)

        def at_once(found: Schedules) -> tuple[Forecast, Schedules]:
            design = _read_design(values, found.each)
            return first_forecast(
                guesses[0], effect, design, question, names, values["seed"]
            ), found

        if values["mode"] == OPTIMIZE:
            optimizer = self._optimizer(values, guesses, effect)
            if not (schedule := self._found_by(optimizer)):
                # The search proper may meet a limit that its first guesses miss.
                with suppress(InputError):
                    rough = replace(optimizer, guesses=guesses[:1]).rough()
                    yield at_once(schedules.optimized(rough, values, ()))
                (schedule,) = self._shared(_search, progress, optimizer=optimizer)
                self._latest_search = repr(optimizer), schedule
            found = schedules.optimized(schedule, values, optimizer.unused_sessions(schedule))
            # Editing then starts from this schedule, unless the user has begun to edit meanwhile.
            with self._lock:
                if self.values["mode"] == OPTIMIZE:
                    self.values |= schedules.block_values(schedule)
        elif values["mode"] == EDIT:
            found = schedules.typed_in(values)
        else:
            found = Schedules.from_text(values["stored"] or self._too_long_to_link)
        yield at_once(found)
        design = _read_design(values, found.each)
        study = {"guesses": guesses, "effect": effect, "design": design, "question": question}
        for result in self._shared(forecasts, progress, **study, names=names, seed=values["seed"]):
            yield result, found

    def _shared(
        self, compute: Callable[..., Iterator[Any]], progress: Report, **arguments: Any
    ) -> Iterator[Any]:
        """What `compute` yields, or only the last of that if another visitor's page has it.

        The whole study cannot be shared, as it also sets this page's controls.
        """
        with self._slot_of_this_run(compute, arguments, progress) as (slot, report):
            if slot.filled:
                yield slot.result
                return
            for result in compute(**arguments, progress=report):
                slot.result = result
                yield result

    @staticmethod
    def _optimizer(values: Values, guesses: list[Guess], effect: Effect) -> Optimizer:
        for_power = values["apart_goal"] and effect.changes(guesses[0].params)
        limits = schedules.read_limits(values)
        return Optimizer(limits, guesses, effect, for_power, values["chance"], values["tests"])

    def _found_by(self, optimizer: Optimizer) -> Schedule | None:
        """Most controls leave the search as it was, and then it need not run again."""
        if self._latest_search and self._latest_search[0] == repr(optimizer):
            return self._latest_search[1]
        return None

    def _completed(self, result: Forecast, found: Schedules, values: Values) -> Forecast:
        """With the limits, the stimuli and the cautions, which only the page knows."""
        plan = replace(result.plan, limits=found.limits)
        cautions = [*found.remarks, *self._cautions(result, values)]
        try:
            files = values["stimuli"]
            plan = replace(
                plan, stimuli=read_stimuli(files[0][1]) if files else self._loaded_stimuli
            )
        except InputError as error:
            cautions.append(f"The lists do not have your stimuli. {error}")
        if plan.stimuli:
            cue, answer = plan.stimuli[0]
            cautions.append(
                f"The lists have your first {plan.items_in_all} stimuli, from “{cue}” and its "
                f"answer “{answer}”. The plan file holds them, and a link does not."
            )
        return result._replace(plan=plan, cautions=tuple(map(with_labels, cautions)))

    def _cautions(self, result: Forecast, values: Values) -> Iterator[str]:
        model, tests = min(result.recall.items(), key=lambda each: each[1]["recall"].min())
        lowest = tests.loc[tests["recall"].idxmin()]
        if lowest["recall"] < values["min_recall"] - 1e-9:
            yield (
                f"Under {model}, recall with {lowest['technique']} falls to {lowest['recall']:.0%} "
                f"in block {lowest['block']}, below your “Lowest recall”. Shorten the delay before "
                "it, or press Optimize."
            )
        if values["mode"] == LOADED and not values["stored"]:
            yield "This schedule is too long for a link. To share it, send the plan file."
        slowest = max(result.plan.schedules.values(), key=lambda own: own.trial_time)
        if not schedules.block_values(slowest):
            yield (
                "The items do not come in plain blocks here, so editing will not start from this "
                "schedule."
            )
        if self.pilot:
            yield from self._about_the_pilot(self.pilot, result.plan)

    @staticmethod
    def _about_the_pilot(pilot: Pilot, plan: Plan) -> Iterator[str]:
        best = pilot.guesses[0]
        if plan.model in [model.name for model in pilot.ruled_out]:
            yield f"The pilot rules {plan.model} out. Plan on {best.model.name}, not on this."
        first = next(iter(plan.conditions.values()))
        if not any(guess.params == first for guess in pilot.guesses):
            yield "This plan no longer uses the pilot's fit. For that, choose its files again."
        elif plan.schedule.traces().history().feature("dt").max() > 3 * pilot.longest_delay:
            yield (
                f"The pilot's delays end at {duration(pilot.longest_delay)}. Recall after longer "
                "ones is a guess."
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
        pilot = self.pilot = read_pilot(files, progress)
        self.set(**guess_values(pilot.guesses), chance=pilot.chance)
        return pilot.account

    def _open_plan(self, plan: Plan) -> list[str]:
        values = self._cleaned(plan_values(plan))
        for name, limit in plan_limits(plan).items():
            with suppress(InputError):  # the plan keeps a limit that its control cannot show
                values[name] = self.controls[name].clean(limit)
        stored = Schedules(list(plan.schedules.values()), plan.limits).as_text()
        is_short = len(stored) <= LONGEST_LINKED
        self._too_long_to_link = "" if is_short else stored
        self._loaded_stimuli = plan.stimuli
        self.set(**values, stored=stored if is_short else "", stimuli=[])
        return [f"The plan was copied to the controls below: {plan.schedule.headline()}"]
