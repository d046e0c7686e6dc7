"""How informative the optimizer's schedules are, and the CPU time that finding them takes."""

from time import process_time

import rbitlab as rb
from rbitlab.planning.forecast import typical_like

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

if __name__ == "__main__":
    for model, limits in CASES:
        # A first call imports and compiles.
        rb.optimize_schedule(model, model.defaults, exposures=2, duration=60)
        start = process_time()
        best = rb.optimize_schedule(model, model.defaults, exposures=10, **limits)
        seconds = process_time() - start
        ours, typical = (
            rb.information(model, model.defaults, s).total for s in (best, typical_like(best))
        )
        print(
            f"{model.name} {limits}: {ours / typical:.3f} times the two-day schedule, "
            f"in {seconds:.2f} s"
        )
