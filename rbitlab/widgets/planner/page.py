"""The page Plan your study: its controls, and how a pilot or a plan file sets them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rbitlab.aliases import Params, Progress
from rbitlab.errors import InputError, require
from rbitlab.inference.comparison.adequacy import check_adequacy
from rbitlab.inference.fitting import fit
from rbitlab.inference.results import Fit
from rbitlab.logs import read_log
from rbitlab.memory.catalog import CATALOG
from rbitlab.memory.model import Model
from rbitlab.memory.param import Param
from rbitlab.planning.forecast import Forecast, forecast
from rbitlab.planning.optimizer import optimize_schedule
from rbitlab.planning.plan import Plan
from rbitlab.plots.planning import PlanAndTypical, Sentence
from rbitlab.study.schedule import Schedule
from rbitlab.text import duration
from rbitlab.widgets.base import script
from rbitlab.widgets.controls import Choice, Control, Slider, Text, Toggle, Upload
from rbitlab.widgets.explorer import Explorer, explore

MODELS = {model.name: model for model in CATALOG}
EDIT, OPTIMIZE, LOADED = "Edit the schedule", "Optimize", "From the plan file"
_PRESETS: dict[str, dict[str, Any]] = {
    "Commands, in one sitting": {},
    "Words, over three days": {
        **{"model": "Weibull", "Weibull_alpha": 0.1, "Weibull_beta": 0.25, "Weibull_gamma": 0.2},
        **{"mode": OPTIMIZE, "items": 20, "exposures": 6, "sessions": 3, "length": 900},
    },
}
_DOWNLOADS = {
    "trial-list.csv": lambda result: result.plan.trial_list(),
    "plan.json": lambda result: result.plan.to_json(),
    "preregistration.txt": lambda result: result.plan.preregistration() + "\n",
}


class Buttons(Choice):
    """A choice that is pressed."""


def _shown(param: Param, value: float) -> float:
    return float(np.log10(value) if param.decades else value)


def _parameter_controls(model: Model) -> Iterator[tuple[str, Slider]]:
    """Each parameter for the first technique, its change for the second, and its SD between people."""
    for param in model.params:
        key, varies = f"{model.name}_{param.name}", param.name in model.varying
        place: Any = {
            "when": {"model": [model.name]},
            "group": "Memory: the model and your guesses",
        }
        low, high = map(float, param.slider)
        reach = (_shown(param, high) - _shown(param, low)) / 4
        yield (
            key,
            Slider(
                low,
                high,
                log=param.decades,
                default=param.default,
                label=f"{param.letter} {param.meaning}",
                **place,
            ),
        )
        gap = float(f"{reach / 5:.1g}") * (param.name == model.varying[0])
        yield (
            f"{key}_gap",
            Slider(-reach, reach, default=gap, label=f"{param.label}, second minus first", **place),
        )
        spread = float(f"{param.width / 25:.1g}") * varies
        scale = (
            param.label
            if param.decades or not np.isfinite(param.bounds).any()
            else f"{param.letter} (log scale)"
        )
        yield (
            f"{key}_sd",
            Slider(
                0.0,
                round(param.width / 4, 2),
                default=spread,
                label=f"SD of {scale} between people",
                **place,
            ),
        )


def _controls() -> dict[str, Control]:
    own: Any = {"when": {"mode": [EDIT, OPTIMIZE]}}
    limit: Any = {"when": {"mode": [OPTIMIZE]}}
    people: Any = {"group": "Participants and power"}
    goals = {"Telling the techniques apart": True, "Estimating the parameters": False}
    return {
        "mode": Buttons([EDIT, OPTIMIZE], label="Schedule"),
        "items": Slider(1, 100, default=15, **own),
        "trial_time": Slider(1, 30, 0.5, default=5.0, unit="s", **own),
        "starts": Text(
            default="0, 100, 200, 300, 400, 500, 600, 700",
            label="Blocks start at (seconds)",
            when={"mode": [EDIT]},
        ),
        "exposures": Slider(2, 30, default=8, label="Exposures of each item", **limit),
        "sessions": Slider(1, 10, default=1, **limit),
        "length": Slider(
            60, 14_400, default=1800, log=True, unit="s", label="Longest session", **limit
        ),
        "apart": Slider(
            1,
            168,
            default=24,
            unit="h",
            label="Sessions start every",
            when={"mode": [OPTIMIZE], "sessions": [*range(2, 11)]},
        ),
        "min_gap": Slider(0, 600, default=30, unit="s", label="Least gap (min_gap)", **limit),
        "min_recall": Slider(
            0, 0.95, 0.05, default=0.2, label="Lowest recall (min_recall)", **limit
        ),
        "frequencies": Choice(
            {"Uniform": "uniform", "Zipf": "zipf"}, label="Item frequencies", **limit
        ),
        "apart_goal": Choice(goals, label="Best for", **limit),
        "feedback": Toggle(default=True, label="Tests show the answer", **own),
        "model": Choice(MODELS, group="Memory: the model and your guesses"),
        "first": Text(default="A", max_length=80, label="Name of the first technique", **people),
        "second": Text(default="B", max_length=80, label="Name of the second technique", **people),
        "within": Choice(
            {"Between participants": False, "Within participants": True}, label="Design", **people
        ),
        "correlation": Slider(
            0.0,
            1.0,
            0.05,
            default=0.5,
            label="A person's correlation across techniques",
            when={"within": ["Within participants"]},
            **people,
        ),
        "target": Slider(0.5, 0.99, 0.01, default=0.8, label="Power wanted", **people),
        "fixed": Toggle(label="Fix the sample size", **people),
        "participants": Slider(
            3,
            1024,
            default=24,
            log=True,
            label="Participants for each technique",
            when={"fixed": [True]},
            **people,
        ),
        **{name: control for model in CATALOG for name, control in _parameter_controls(model)},
    }


class Planner(Explorer):
    """The plan's explorer. `start` is a second one, which takes a pilot's log or a plan file."""

    _esm = script("bridge.js", "controls.js", "planner/page.js", "explorer.js")

    def __init__(self) -> None:
        self.pilot: Fit | None = None
        self.ruled_out: list[Model] = []
        self.loaded: Schedule | None = None
        super().__init__(self.plan, PlanAndTypical(), _PRESETS, _DOWNLOADS, True, _controls())
        files = Upload(label="A pilot's log files, or a plan.json")
        self.start = explore(self.opened, Sentence(), files=files)
        for each in (self, self.start):
            each.spec = each.spec | {"code": ""}

    def plan(self, progress: Progress, **now: Any) -> Iterator[Forecast]:
        model, first, second = now["model"], {}, {}
        spread: dict[str, float] = {}
        for param in model.params:
            value, gap, sd = (
                now[f"{model.name}_{param.name}{part}"] for part in ("", "_gap", "_sd")
            )
            first[param.name], second[param.name] = (
                value,
                value * 10**gap if param.decades else value + gap,
            )
            spread |= {param.name: sd} if sd else {}
        schedule = self._schedule(now, first, second, spread, progress)
        study = {name: now[name] for name in ("within", "correlation", "target")}
        conditions, count = (
            {now["first"].strip(): first, now["second"].strip(): second},
            now["fixed"] * now["participants"],
        )
        for result in forecast(
            model,
            conditions,
            schedule,
            participants=count or None,
            spread=spread,
            progress=progress,
            **study,
        ):
            yield result._replace(cautions=tuple(self._cautions(model, schedule)))

    def _schedule(
        self, now: dict[str, Any], first: Params, second: Params, spread: Params, progress: Progress
    ) -> Schedule:
        shared = {
            "items": now["items"],
            "trial_time": now["trial_time"],
            "refresh_on_failure": now["feedback"],
        }
        if now["mode"] == LOADED and self.loaded:
            return self.loaded
        if now["mode"] == EDIT:
            try:
                starts = [
                    float(word)
                    for word in now["starts"].replace(",", " ").replace(";", " ").split()
                ]
            except ValueError:
                raise InputError(
                    "Give the blocks' starts as seconds with commas between: 0, 100, 86400."
                ) from None
            require(len(starts) <= 30, "This page takes up to 30 blocks. Remove some.")
            length, gaps = now["items"] * now["trial_time"], np.diff(starts)
            require(
                not any((gaps >= 0) & (gaps < length - 1e-6)),
                f"A block takes {length:g} s, so these would overlap. Space them more, or press Optimize.",
            )
            return Schedule.from_times(starts, **shared)
        schedule = optimize_schedule(
            now["model"],
            first,
            sessions=[(3600 * now["apart"] * n, now["length"]) for n in range(now["sessions"])],
            versus=second if now["apart_goal"] and second != first else None,
            spread=spread,
            uncertainty=self.pilot if self.pilot and self.pilot.model is now["model"] else None,
            progress=progress,
            **{name: now[name] for name in ("exposures", "min_gap", "min_recall", "frequencies")}
            | shared,
        )
        with self._lock:
            if self.values["mode"] == OPTIMIZE:
                self.values |= _as_blocks(schedule)
        return schedule

    def _cautions(self, model: Model, schedule: Schedule) -> Iterator[str]:
        if self.pilot and model in self.ruled_out:
            yield f"The pilot rules {model.name} out. Plan on {self.pilot.model.name}, not on this."
        if not _as_blocks(schedule):
            yield "The items do not come in plain blocks here, so editing will not start from this schedule."
        longest = self.pilot.table.history.feature("dt").max() if self.pilot else np.inf
        if schedule.traces().history().feature("dt").max() > 3 * longest:
            yield f"The pilot's delays end at {duration(longest)}. Recall after longer ones is a guess."

    def opened(self, files: list[tuple[str, bytes]], progress: Progress) -> list[str] | None:
        self.pilot = None
        if not files:
            return None
        name, content = files[0]
        if b'"rbitlab plan"' in content or name.lower() == "plan.json":
            require(len(files) == 1, "Choose either one plan file, or a pilot's logs.")
            return self._open_plan(Plan.from_json(content))
        try:
            reading = read_log(files)
        except InputError as error:
            remedy = (
                "The page Analyze your study can settle that, and gives a tidy table to bring here."
            )
            raise InputError(f"{error} {remedy}") from None
        adequacy = check_adequacy(reading.trials, progress=progress)
        pilot = fit(adequacy.best.model, reading.trials)
        require(
            not {"not converged", "worse than a constant"}
            & {problem.kind for problem in pilot.problems},
            "No memory model fits this pilot well enough to plan on, so the guesses below are unchanged. "
            "A pilot needs repeated tests of each item, at several delays.",
        )
        self.pilot = pilot
        self.ruled_out = [
            each.model for each in adequacy.candidates if each not in adequacy.plausible
        ]
        self._adopt(_memory(pilot.model, pilot.params, pilot.spread))
        few = "So few participants say little about how people differ. Try larger SDs too, under Memory."
        notes = [
            *reading.notes(),
            *adequacy.problems,
            *pilot.problems,
            *[few] * (len(pilot.participants) < 20),
        ]
        return [
            f"{reading.headline()} {adequacy.headline()} The plan below now takes that fit for the first "
            "technique. The second's difference from it is yours to set, under Memory: choose the smallest "
            "that would matter.",
            *dict.fromkeys(notes),
        ]

    def _open_plan(self, plan: Plan) -> list[str]:
        require(
            plan.model in MODELS,
            f"This page knows {', '.join(MODELS)}, but not {plan.model}. Use rb.Plan.from_json.",
        )
        model, (first, second) = MODELS[plan.model], plan.conditions.values()
        for params in (first, second):
            model.to_fitting(params)
        values = _memory(model, first, dict.fromkeys(model.names, 0.0) | dict(plan.spread))
        for param in model.params:
            values[f"{model.name}_{param.name}_gap"] = _shown(param, second[param.name]) - _shown(
                param, first[param.name]
            )
        values |= dict(zip(("first", "second"), plan.conditions, strict=True))
        values |= {name: getattr(plan, name) for name in ("within", "correlation", "participants")}
        self.loaded = schedule = plan.schedule
        self.offer(mode=Buttons([EDIT, OPTIMIZE, LOADED], label="Schedule"))
        pace = {
            "items": schedule.items,
            "trial_time": schedule.trial_time,
            "feedback": schedule.refresh_on_failure,
        }
        self._adopt(values | pace | _as_blocks(schedule) | {"mode": LOADED, "fixed": True})
        return [f"The plan is loaded below: {schedule.headline()}"]

    def _adopt(self, values: dict[str, Any]) -> None:
        """Set the controls, and stretch any slider that does not reach its value."""
        for name, value in values.items():
            control = self.controls[name]
            if isinstance(control, Slider) and not control.low <= value <= control.high:
                self.offer(
                    **{
                        name: replace(
                            control, low=min(value, control.low), high=max(value, control.high)
                        )
                    }
                )
        self.set(**values)


def _memory(model: Model, params: Params, spread: Params) -> dict[str, Any]:
    values = {**params, **{f"{name}_sd": spread[name] for name in model.names if name in spread}}
    return {"model": model.name} | {f"{model.name}_{name}": value for name, value in values.items()}


def _as_blocks(schedule: Schedule) -> dict[str, str]:
    """The editable form of a schedule, if it is plain blocks."""
    starts = schedule.time[:: schedule.items]
    plain = len(schedule.time) == len(starts) * schedule.items and len(starts) <= 30
    if plain and (schedule.item.reshape(len(starts), -1) == np.arange(schedule.items)).all():
        return {"starts": ", ".join(f"{start:.10g}" for start in starts)}
    return {}
