import json

import nbformat
import pytest

import rbitlab as rb
from rbitlab.serving.pages import NOTEBOOKS
from rbitlab.study.writing import to_csv


@pytest.fixture(scope="module")
def page():
    namespace = {"__name__": "experiment"}
    for cell in nbformat.read(NOTEBOOKS / "experiment.ipynb", 4).cells:
        if cell.cell_type == "code":
            exec(cell.source, namespace)
    return namespace["experiment"], namespace["results"]


def plan_file(items, trial_time, within):
    schedule = rb.Schedule.blocks(items, trial_time, pauses=[0])
    return (
        rb.Plan(schedule, "EF", {"a": {}, "b": {}}, participants=2, within=within)
        .to_json()
        .encode()
    )


def test_the_default_takes_eight_minutes(page):
    design = page[0].spec["design"]
    assert (design["length"], design["trial_ms"], len(design["commands"])) == ("8 min", 4000, 20)


@pytest.mark.parametrize(("within", "commands"), [(False, 300), (True, 600)])
def test_a_large_plan_gets_distinct_commands(page, within, commands):
    assert len(set(page[0].on_plan(plan_file(300, 2, within))["commands"])) == commands


@pytest.mark.parametrize(
    ("items", "trial_time", "message"), [(400, 2, "800 commands"), (5, 0.5, "1 s or more")]
)
def test_a_plan_that_nobody_could_play_is_refused(page, items, trial_time, message):
    with pytest.raises(rb.InputError, match=message):
        page[0].on_plan(plan_file(items, trial_time, within=True))


@pytest.mark.parametrize("pauses", [[0], [0, 0, 0]])
@pytest.mark.parametrize("outcome", [0, 1])
def test_results_show_for_someone_who_is_always_right_or_always_wrong(page, outcome, pauses):
    experiment, results = page
    trials = rb.simulate(
        rb.EF, rb.EF.defaults, rb.Schedule.blocks(10, 4, pauses), condition="Quick", rng=0
    )
    trials = trials.assign(correct=trials["correct"] * 0 + outcome, exposure=True)
    experiment.on_trials(to_csv(trials).encode())
    assert results.wait()["tests"]["Quick"]["delay"].tolist() == [40] * len(pauses)
    tests = 10 * len(pauses)
    assert (
        f"you recalled {outcome * tests} of {tests} at a mean delay of 40 s"
        in results.shown["sentence"]
    )
    assert "e-0" not in results.shown["sentence"]
    assert json.dumps(results.shown, allow_nan=False)
    notes = results.shown["notes"]
    assert sum("too alike to measure your memory" in note for note in notes) == 1
    assert not [word for word in ("Firth", "likelihood", "maximum", "`") if word in str(notes)]
