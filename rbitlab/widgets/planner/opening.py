"""The controls' values that a pilot's log, or a plan file, stands for."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from rbitlab.aliases import Progress
from rbitlab.errors import InputError, require
from rbitlab.inference.comparison.adequacy import check_adequacy
from rbitlab.inference.fitting import fit
from rbitlab.logs import NeedsOption, read_log
from rbitlab.memory.model import Model
from rbitlab.planning.design import Design
from rbitlab.planning.guesses import Guess, guess_of_fit, guess_of_rival
from rbitlab.planning.pilot import chance_or_pilots, pilot_schedule
from rbitlab.planning.plan import Plan
from rbitlab.planning.scenario import Scenario
from rbitlab.widgets.planner.controls import LOADED, TECHNIQUES
from rbitlab.widgets.planner.memory import MODELS, PARAMETERS, POINTS, gap_values, guess_values
from rbitlab.widgets.planner.schedules import block_values, limit_values

_ENOUGH_TO_SEE_SPREAD = 20  # participants in a pilot
_ON_ANALYZE = "say so on the page Analyze your study, and bring its trials.csv here"


class Pilot(NamedTuple):
    """What the page keeps of a pilot. `guesses` has the best model's first."""

    guesses: list[Guess]
    ruled_out: list[Model]
    longest_delay: float
    chance: float
    account: list[str]


def _with_usual_spreads(guess: Guess, design: Design) -> Guess:
    """A pilot of one person, or of one item, cannot show how those differ."""
    scenario = Scenario.of_first_technique(guess, design)
    return replace(guess, spread=scenario.spread, item_spread=scenario.item_spread, covariance=None)


def read_pilot(files: list[tuple[str, bytes]], progress: Progress) -> Pilot:
    try:
        reading = read_log(files)
    except InputError as error:
        cause = error.cause if isinstance(error, NeedsOption) else error
        raise InputError(
            f"{cause} The page Analyze your study can settle that, and gives a tidy table to "
            "bring here."
        ) from None
    adequacy = check_adequacy(reading.trials, progress=progress)
    best = fit(adequacy.best.model, reading.trials)
    kinds = {problem.kind for problem in best.problems}
    require(
        kinds.isdisjoint({"not converged", "worse than a constant"}),
        "No memory model fits this pilot well enough to plan on, so the guesses below are "
        "unchanged. A pilot needs repeated tests of each item, at several delays.",
    )
    as_run = Design([pilot_schedule(best)], [0.0])
    guesses = [guess_of_fit(best), *(guess_of_rival(each.fit) for each in adequacy.plausible[1:])]
    notes = [*reading.notes(lambda _: _ON_ANALYZE), *adequacy.problems, *best.problems]
    if len(best.participants) < _ENOUGH_TO_SEE_SPREAD:
        notes.append(
            "So few participants say little about how people differ. Try larger SDs too, "
            "under Memory."
        )
    chance = chance_or_pilots(None, best, best.model)
    if chance:
        notes.append(
            f"“Chance of a right guess” is now {chance:.2f}, under Tests and stimuli, so the "
            "exported tests offer choices. Set it to 0 if answers will be typed."
        )
    opening = (
        f"{reading.headline()} {adequacy.headline()} The fits of the models that are not ruled out "
        "were copied to the controls under Memory. The second technique's lead is yours to set: "
        "choose the smallest that would matter."
    )
    return Pilot(
        [_with_usual_spreads(guess, as_run) for guess in guesses],
        [each.model for each in adequacy.candidates if each not in adequacy.plausible],
        float(best.table.history.feature("dt").max()),
        chance,
        [opening, *dict.fromkeys(notes)],
    )


def _stored_guess(stored: Mapping[str, Any], source: str = "") -> Guess:
    name = stored["model"]
    require(
        name in MODELS,
        f"This page knows {', '.join(MODELS)}, but not {name}. Use rb.Plan.from_json.",
    )
    MODELS[name].to_fitting(stored["params"])  # refuses values that are missing or out of bounds
    return Guess(
        MODELS[name], stored["params"], stored["spread"], stored["item_spread"], None, source
    )


def _effect_values(plan: Plan) -> dict[str, Any]:
    if plan.points:
        leads = {
            f"points_{which}": x for which, x in zip(TECHNIQUES[1:], plan.points, strict=False)
        }
        return {"effect": POINTS, "techniques": len(plan.conditions), **leads}
    require(
        len(plan.conditions) == 2,
        "This page takes a third technique by its lead in points, and this plan gives its "
        "parameters. Use rb.Plan.from_json and rb.power.",
    )
    first, second = plan.conditions.values()
    MODELS[plan.model].to_fitting(second)
    return {"effect": PARAMETERS, **gap_values(MODELS[plan.model], first, second)}


def plan_values(plan: Plan) -> dict[str, Any]:
    """For every control that the plan determines. Its limits are in `limit_values`."""
    main = vars(plan) | {"params": next(iter(plan.conditions.values()))}
    guesses = [_stored_guess(main, plan.source), *map(_stored_guess, plan.rivals)]
    require(
        len(plan.conditions) <= len(TECHNIQUES),
        f"This page plans up to {len(TECHNIQUES)} techniques. Use rb.Plan.from_json and rb.power.",
    )
    require(
        len(set(plan.chances.values())) == 1,
        "This page plans with one chance of a right guess for all techniques, and this plan has "
        "several. Use rb.Plan.from_json and rb.power.",
    )
    paces = [schedule.trial_time for schedule in plan.schedules.values()]
    values = {
        "mode": LOADED,
        "items": plan.schedule.items,
        "trial_time": paces[0],
        "paces": len(set(paces)) > 1,
        "feedback": plan.schedule.refresh_on_failure,
        "chance": next(iter(plan.chances.values())),
        "tests": plan.tests,
        "fixed": not plan.solved,
    }
    same = (
        "within",
        "correlation",
        "item_correlation",
        "shuffle",
        "seed",
        "target",
        "participants",
    )
    values |= {name: getattr(plan, name) for name in same}
    values |= dict(zip(TECHNIQUES, plan.conditions, strict=False))
    values |= {
        f"trial_time_{which}": x for which, x in zip(TECHNIQUES[1:], paces[1:], strict=False)
    }
    return values | guess_values(guesses) | _effect_values(plan) | block_values(plan.schedule)


def plan_limits(plan: Plan) -> dict[str, Any]:
    return limit_values(plan.limits, len(plan.conditions) if plan.within else 1)
