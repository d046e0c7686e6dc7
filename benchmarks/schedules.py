"""How good the optimizer's schedules are, and the CPU time that finding them takes.

python benchmarks/schedules.py [alone | rivals]
"""

import sys
from time import process_time

import numpy as np

import rbitlab as rb
from rbitlab.planning.forecast import typical_like
from rbitlab.planning.presets import TERMS, VOCABULARY

CASES = [
    *((rb.EF, {"items": 1, "duration": seconds, "min_gap": 30}) for seconds in (1800, 3600, 9485)),
    (rb.EF, {"items": 15, "duration": 3600}),
    (rb.EF, {"items": 15, "duration": 3600, "min_recall": 0.5}),
    (rb.EF, {"items": 150, "duration": 36_000}),
    *(
        (model, {"items": 15, "duration": 3600})
        for model in (rb.Weibull, rb.ACTR, rb.Practice, rb.PA, rb.PPE)
    ),
]
THREE_DAYS = {"sessions": [(86_400 * day, 900) for day in range(3)], "every_session": True}
WITH_RIVALS = {
    "VOCABULARY, 30 min": (VOCABULARY, {"items": 15, "exposures": 8, "duration": 1800}),
    "TERMS, three days": (TERMS, {"items": 15, "exposures": 6, **THREE_DAYS}),
}


def alone():
    """Under one model, for identical people, as in Gori et al."""
    for model, limits in CASES:
        # A first call imports and compiles.
        rb.optimize_schedule(model, model.defaults, exposures=2, duration=60)
        start = process_time()
        best = rb.optimize_schedule(model, model.defaults, exposures=10, spread={}, **limits)
        seconds = process_time() - start
        ours, typical = (
            rb.information(model, model.defaults, s).total for s in (best, typical_like(best))
        )
        print(
            f"{model.name} {limits}: {ours / typical:.3f} times the two-day schedule, "
            f"in {seconds:.2f} s"
        )


def information_per_parameter(guess, schedule):
    """It grows in step with the participants. Its log is averaged over people and items."""
    model = guess.model
    sds = np.hypot(model.spread_of(guess.spread), model.spread_of(guess.item_spread))
    steps = np.diag(sds)[sds > 0]
    points = model.one_point(guess.params) + np.sqrt(len(steps)) * np.vstack([steps, -steps])
    matrices = [rb.information(model, model.to_natural(x), schedule).matrix() for x in points]
    return np.exp(np.linalg.slogdet(matrices)[1].mean() / len(sds))


def power_kept(preset, model, own_best, robust):
    """At the size that gives the own best schedule 80% power, for a 10-point lead there."""
    options = {"rivals": [], "runs": 2000, "rng": 0}
    best = rb.power(model, preset, None, own_best, points=10, **options)
    versus = best.plan().conditions["B"]
    other = rb.power(model, preset, versus, robust, best.participants, sizes=[], **options)
    return other.power / best.power


def rivals():
    """What a schedule for all of a preset's models keeps of each model's own best."""
    for name, (preset, limits) in WITH_RIVALS.items():
        for goal in ("parameters", "power"):
            study = limits | {"min_gap": 30, "points": 10, "goal": goal}
            start = process_time()
            robust = rb.optimize_schedule(rb.Weibull, preset, **study)
            seconds = process_time() - start
            kept = []
            for guess in preset.guesses:
                own = rb.optimize_schedule(guess.model, preset, rivals=[], **study)
                if goal == "power":
                    share = power_kept(preset, guess.model, own, robust)
                else:
                    share = information_per_parameter(guess, robust)
                    share /= information_per_parameter(guess, own)
                kept.append(f"{guess.model.name} {share:.0%}")
            print(f"{name}, {goal}: {', '.join(kept)}; in {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    for part in (alone, rivals):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
