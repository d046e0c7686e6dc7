import numpy as np
import pandas as pd
import pytest

import rbitlab as rb
from rbitlab import plots
from rbitlab.logs.study import Study
from rbitlab.report.study import understood
from rbitlab.study.samples import bodyloci
from rbitlab.study.simulation import draw_people


def study_of(trials, **options):
    return Study.read([("log.csv", trials.to_csv(index=False).encode())], **options)


@pytest.fixture
def within():
    """Six simulated people in two conditions, one after the other. Two of them begin with B."""
    people = draw_people(rb.EF, 6, rng=0)
    parts = []
    for name, pause in {"A": 40, "B": 580}.items():
        part = rb.simulate(rb.EF, rb.EF.defaults, rb.Schedule.blocks(4, 5, [pause] * 2), people)
        second = part["participant"].isin(["p1", "p2"]) == (name == "A")
        parts.append(part.assign(condition=name, time_s=part["time_s"] + 2000 * second))
    return pd.concat(parts, ignore_index=True)


def test_the_facts_of_a_study_within_participants(within):
    facts = understood(study_of(within)).facts
    assert facts["Design"].startswith("Within participants. The same 6 people are in both")
    assert facts["Order"] == "4 began with 'A', 2 began with 'B'."
    assert facts["Delays"] == "'A': 1 min; 'B': 10 min."
    assert facts["Tests"].startswith("96, typically 2 of each item")
    assert (facts["Feedback"], facts["Left out"]) == ("Not stated in the log.", "No rows.")


def test_the_facts_follow_the_options(within):
    options = {"columns": {"participant": ["condition", "participant"]}, "drop": {"item": "item1"}}
    facts = understood(study_of(within, refresh_on_failure=True, **options)).facts
    assert facts["Design"] == "Between participants, in groups of 6, 6."
    assert "Order" not in facts and facts["Left out"].startswith("36 rows")
    assert facts["Feedback"].startswith("A failed test showed the answer")


def test_a_log_that_names_nobody_is_said_to_be_one_persons():
    log = pd.DataFrame({"item": [*"aba"], "time_s": [0, 5, 60], "correct": [None, None, 1]})
    facts = understood(study_of(log)).facts
    assert "all trials were taken as one person's" in facts["People"]
    assert facts["Items"].startswith("1: 'a'. 1 more had no test.")
    assert understood(study_of(log.assign(participant="p1"))).facts["People"] == "1: 'p1'."


def test_names_stay_text(within):
    markup = understood(study_of(within.replace({"A": "<b>", "p1": "<i>"}))).html()
    assert "&lt;b&gt;" in markup and "<b>" not in markup and "<i>" not in markup


def test_the_figures_show_one_persons_trials_and_each_conditions_delays(within):
    view = plots.Design().update(study_of(within))
    own = within[within["participant"] == "p1"]
    assert sorted(view.timeline.marks["scatter"]["x"]) == sorted(own["time_s"])
    assert [set(line) for line in view.delays.marks["multi_line"]["xs"]] == [{60}, {600}]


def test_a_night_is_shortened_and_the_axis_says_so():
    study = Study.simulated("BodyLoci", bodyloci)
    view = plots.Design().update(study)
    places = np.sort(view.timeline.marks["scatter"]["x"])
    assert np.diff(places).max() == pytest.approx(places[-1] / 5)
    assert "1 day" in view.timeline.x.ticks.values() and "shortened" in view.timeline.x.label
    assert "In truth" in study.about and ">>>" not in study.about
